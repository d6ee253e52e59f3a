// A time is `{ startS, endS, period, days }`, or null for live.
import { fromWallClock, midnight, monthStart, now, span, stamp, wallClock } from '../clock.js'
import { gettext } from '../words.js'
import { site } from './site.js'

const DAY_S = 86_400
const minute = () => Math.floor(now() / 60) * 60
const localDate = (timeS) => wallClock(timeS).slice(0, 10)
const atHour = (dayS, hour) => fromWallClock(`${localDate(dayS)}T${`${hour}`.padStart(2, 0)}:00`)
const lastDays = (count) => () => [midnight(now(), -count), midnight(now())]

/** The night that ends on this time's date, or so many days on. */
function nightTo(timeS, days = 0) {
  const { day, night } = site.periods
  const morningS = midnight(timeS, days)
  return [atHour(midnight(morningS, night > day ? -1 : 0), night), atHour(morningS, day)]
}

/** The last night that is over. */
const lastNight = () => nightTo(now(), now() < nightTo(now())[1] ? -1 : 0)

export const PRESETS = {
  hour: [gettext("Last hour"), () => [minute() - 3600, minute()]],
  today: [gettext("Today"), () => [midnight(now()), midnight(now(), 1)]],
  night: [gettext("Last night"), lastNight],
  yesterday: [gettext("Yesterday"), lastDays(1)],
  week: [gettext("Last 7 days"), lastDays(7)],
  weeks: [gettext("Last 28 days"), lastDays(28)],
  month: [gettext("Last month"), () => [monthStart(now(), -1), monthStart(now())]],
  year: [gettext("Last 12 months"), () => [monthStart(now(), -12), monthStart(now())]],
}
export const PERIODS = { day: gettext("Day"), evening: gettext("Evening"), night: gettext("Night") }
export const DAYS = { weekdays: gettext("Weekdays"), weekends: gettext("Weekends") }

export function preset(name) {
  const [startS, endS] = PRESETS[name][1]()
  return { startS, endS }
}

export const presetOf = (time) =>
  time && Object.keys(PRESETS).find((name) => preset(name).startS === time.startS && preset(name).endS === time.endS)

/** The period before (-1) or after (1), in whole months or local days if it is made of them. A night goes to a night. */
export function shifted(time, way) {
  const { startS, endS } = time
  if (`${nightTo(endS)}` === `${[startS, endS]}`) {
    const night = nightTo(endS, way)
    return { ...time, startS: night[0], endS: night[1] }
  }
  const days = Math.round((endS - startS) / DAY_S)
  let move = (timeS) => timeS + way * (endS - startS)
  if (startS === monthStart(startS) && endS === monthStart(endS)) move = (timeS) => monthStart(timeS, way * Math.round(days / 30.44))
  else if (startS === midnight(startS) && endS === midnight(endS)) move = (timeS) => midnight(timeS, way * days)
  return { ...time, startS: move(startS), endS: move(endS) }
}

export const describe = (time) =>
  time ? [span(time.startS, time.endS), PERIODS[time.period], DAYS[time.days]].filter(Boolean).join(' · ') : gettext("Last minute")

/** As the API and the page's address take it. */
export function parameters(time, prefix = '') {
  if (!time) return {}
  const [start, end] = [time.startS, time.endS].map((timeS) => stamp(timeS).replace('.000', ''))
  return Object.fromEntries(Object.entries({ start, end, period: time.period, days: time.days }).map(([name, value]) => [prefix + name, value]))
}

/** The local hours of the site's day, evening or night. */
export function hoursOf(period) {
  const { day, evening, night } = site.periods
  const [first, last] = { day: [day, evening], evening: [evening, night], night: [night, day] }[period]
  return Array.from({ length: (last - first + 24) % 24 }, (_, index) => (first + index) % 24)
}
