// The periods of the site's calendar, each as [startS, endS].

import { midnight, monthStart, wallClock } from '../clock.js'

export const [HOUR_S, DAY_S] = [3600, 86_400]
export const UNITS_S = { minute: 60, hour: HOUR_S, day: DAY_S, week: 7 * DAY_S, month: 30 * DAY_S, year: 365 * DAY_S }

/** Monday is 0. */
export const weekday = (timeS) => (new Date(`${wallClock(timeS)}Z`).getUTCDay() + 6) % 7

/** The one of `UNITS_S` that holds a time. */
export function around(unit, timeS) {
  const [, month, , , minute, second] = wallClock(timeS).split(/\D/).map(Number)
  const bound = {
    minute: (on) => Math.floor(timeS) - second + on * 60,
    hour: (on) => Math.floor(timeS) - minute * 60 - second + on * HOUR_S,
    day: (on) => midnight(timeS, on),
    week: (on) => midnight(timeS, on * 7 - weekday(timeS)),
    month: (on) => monthStart(timeS, on),
    year: (on) => monthStart(timeS, on * 12 + 1 - month),
  }[unit]
  return [bound(0), bound(1)]
}

/** The unit that a period is exactly one of, if any. */
export const unitOf = (startS, endS) => Object.keys(UNITS_S).find((unit) => `${around(unit, startS)}` === `${[startS, endS]}`)
