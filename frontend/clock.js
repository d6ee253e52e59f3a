// Times are seconds since 1970, by the server's clock, and are shown in the site's zone and the page's language.
import { locale } from './numbers.js'

let skewS = 0
let timeZone = document.documentElement.dataset.zone ?? 'UTC'
const formats = new Map() // making one costs far more than using it

export const zone = () => timeZone
export const setZone = (name) => (timeZone = name)
export const synchronise = (serverS) => (skewS = serverS - Date.now() / 1000)
export const now = () => Date.now() / 1000 + skewS
export const seconds = (stamp) => Date.parse(stamp) / 1000
export const stamp = (timeS) => new Date(timeS * 1000).toISOString()

function formatter(options, language = locale) {
  const key = JSON.stringify([language, timeZone, options])
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(language, { timeZone, ...options }))
  return formats.get(key)
}

/** With the options of `Intl.DateTimeFormat`. */
export const format = (timeS, options) => formatter(options).format(timeS * 1000)

export const hourAndMinute = (timeS) => format(timeS, { timeStyle: 'short' })
export const timeOfDay = (timeS) => format(timeS, { timeStyle: 'medium' })
export const date = (timeS) => format(timeS, { dateStyle: 'medium' })

/** With the date too, unless it is today. */
export const moment = (timeS) => (date(timeS) === date(now()) ? timeOfDay(timeS) : `${date(timeS)}, ${timeOfDay(timeS)}`)

/** A period in few words: whole days by their dates alone. */
export function span(startS, endS) {
  if (startS === midnight(startS) && endS === midnight(endS)) {
    return formatter({ dateStyle: 'medium' }).formatRange(startS * 1000, (endS - 1) * 1000)
  }
  const timeStyle = startS % 60 || endS % 60 ? 'medium' : 'short'
  return formatter({ dateStyle: 'medium', timeStyle }).formatRange(startS * 1000, endS * 1000)
}

/** Monday is 0, as in the API. */
export const weekdayName = (index, weekday = 'long') => format(Date.UTC(2024, 0, 1 + index) / 1000, { weekday, timeZone: 'UTC' })
export const hourName = (hour) => format(hour * 3600, { timeStyle: 'short', timeZone: 'UTC' })

/** As a datetime-local input holds it. */
export const wallClock = (timeS) =>
  formatter({ dateStyle: 'short', timeStyle: 'medium' }, 'sv-SE').format(timeS * 1000).replace(' ', 'T')

export function fromWallClock(text) {
  const wallS = seconds(`${text}Z`)
  const offsetAt = (timeS) => seconds(`${wallClock(timeS)}Z`) - timeS
  const [first, second] = [wallS - 86_400, wallS + 86_400].map((nearS) => wallS - offsetAt(nearS))
  // A time that the clocks show twice is its first; one that they skip moves on by the gap.
  return first + offsetAt(first) !== wallS && second + offsetAt(second) === wallS ? second : first
}

/** The start of the local day, so many days on. */
export function midnight(timeS, days = 0) {
  const dayS = seconds(`${wallClock(timeS).slice(0, 10)}T00:00Z`) + days * 86_400
  return fromWallClock(stamp(dayS).slice(0, 19))
}

/** The start of the month, so many months on. */
export function monthStart(timeS, months = 0) {
  const [year, month] = wallClock(timeS).split('-').map(Number)
  return fromWallClock(stamp(Date.UTC(year, month - 1 + months) / 1000).slice(0, 19))
}

export function length(lengthS) {
  if (lengthS < 120) return `${lengthS} s`
  return lengthS < 7200 ? `${Math.round(lengthS / 60)} min` : `${Math.round(lengthS / 3600)} h`
}
