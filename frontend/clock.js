// Times are seconds since 1970, by the server's clock, and are shown in the site's zone.

let skewS = 0
let timeZone = 'UTC'

export const setZone = (name) => (timeZone = name)
export const synchronise = (serverS) => (skewS = serverS - Date.now() / 1000)
export const now = () => Date.now() / 1000 + skewS
export const seconds = (stamp) => Date.parse(stamp) / 1000
export const stamp = (timeS) => new Date(timeS * 1000).toISOString()

const format = (timeS, options) => new Date(timeS * 1000).toLocaleString('en-GB', { timeZone, ...options })

export const hourAndMinute = (timeS) => format(timeS, { timeStyle: 'short' })
export const timeOfDay = (timeS) => format(timeS, { timeStyle: 'medium' })

/** With the date too, unless it is today. */
export function moment(timeS) {
  const [date, today] = [timeS, now()].map((each) => format(each, { dateStyle: 'medium' }))
  return date === today ? timeOfDay(timeS) : `${date}, ${timeOfDay(timeS)}`
}

/** As a datetime-local input holds it. */
export const wallClock = (timeS) => new Date(timeS * 1000).toLocaleString('sv-SE', { timeZone }).replace(' ', 'T')

export function fromWallClock(text) {
  const wallS = seconds(`${text}Z`)
  const offsetAt = (timeS) => seconds(`${wallClock(timeS)}Z`) - timeS
  return wallS - offsetAt(wallS - offsetAt(wallS))
}

export const length = (lengthS) => (lengthS < 120 ? `${lengthS} s` : `${Math.round(lengthS / 60)} min`)
