// A period against what the place usually does at those hours.

import { stepAt } from '../charts/time.js'
import { format, wallClock } from '../clock.js'
import { number } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { DAY_S, HOUR_S } from './periods.js'
import { page } from './sensor.js'

export const MAX_USUAL_S = 8 * DAY_S

/** For each step of a history, the index of its hour in `usual`. */
const hoursOf = (history, usual) => history.start_s.map((startS, index) => stepAt(usual, (startS + history.end_s[index]) / 2))

/** The usual band as columns of a history. */
export function usualColumns(history, usual) {
  const hours = hoursOf(history, usual)
  return Object.fromEntries(['low', 'high'].map((end) => [`usual_${end}_db`, hours.map((hour) => usual?.[`${end}_db`][hour] ?? null)]))
}

/** Energy means of both, over the time that was measured and has a usual level, so that gaps favour neither. */
function means(steps) {
  const measuredS = steps.reduce((sum, step) => sum + step.measuredS, 0)
  const mean = (key) => 10 * Math.log10(steps.reduce((sum, step) => sum + step.measuredS * 10 ** (step[key] / 10), 0) / measuredS)
  const [levelDb, lowDb, medianDb, highDb] = ['levelDb', 'lowDb', 'medianDb', 'highDb'].map(mean)
  return { levelDb, lowDb, highDb, differenceDb: levelDb - medianDb }
}

/** The period's comparison and its hour that is furthest above the usual band, or null with nothing to compare. */
export function compare(history, usual) {
  const steps = hoursOf(history, usual)
    .map((hour, index) => ({
      hour,
      measuredS: history.coverage[index] * (history.end_s[index] - history.start_s[index]),
      levelDb: history.laeq_db[index],
      ...{ lowDb: usual.low_db[hour], medianDb: usual.median_db[hour], highDb: usual.high_db[hour] },
    }))
    .filter(({ levelDb, medianDb, measuredS }) => Number.isFinite(levelDb) && Number.isFinite(medianDb) && measuredS)
  if (!steps.length) return null
  const hours = [...new Set(steps.map(({ hour }) => hour))].map((hour) => ({
    ...means(steps.filter((step) => step.hour === hour)),
    ...{ startS: usual.start_s[hour], endS: usual.end_s[hour], days: usual.days[hour] },
  }))
  const excess = ({ levelDb, highDb }) => levelDb - highDb
  const worst = hours.reduce((most, hour) => (excess(hour) > excess(most) ? hour : most))
  const standsOut = hours.length > 1 && excess(worst) > 0 && worst.differenceDb >= 3 // less is hardly heard
  return { ...means(steps), days: Math.min(...hours.map(({ days }) => days)), worst: standsOut ? worst : null }
}

const partOfDay = (timeS) => page.parts_of_day[Number(wallClock(timeS).slice(11, 13))]

/** Such as "the usual Tuesday night". A night goes by the day on which the middle of the period falls. */
function usualTime(startS, endS) {
  const [first, weekday, last] = [startS, (startS + endS) / 2, endS - 1].map((timeS) => format(timeS, { weekday: 'long' }))
  const hoursS = Array.from({ length: Math.ceil((endS - startS) / HOUR_S) }, (_, hour) => startS + hour * HOUR_S)
  const parts = new Set([...hoursS, endS - 1].map(partOfDay))
  const names = {
    day: gettext("the usual %(weekday)s daytime"),
    evening: gettext("the usual %(weekday)s evening"),
    night: gettext("the usual %(weekday)s night"),
  }
  if (parts.size === 1) return fill(names[partOfDay(startS)], { weekday })
  const isOneDay = first === last && endS - startS < 2 * DAY_S
  return isOneDay ? fill(gettext("the usual %(weekday)s"), { weekday }) : gettext("the usual level of these hours")
}

export function verdict({ differenceDb }, startS, endS) {
  const values = { difference: number(Math.abs(differenceDb)), usual: usualTime(startS, endS) }
  // Translators: %(usual)s is a phrase such as "the usual Tuesday night".
  if (Math.abs(differenceDb) < 1) return fill(gettext("Within 1 dB of %(usual)s"), values)
  return fill(differenceDb > 0 ? gettext("%(difference)s dB above %(usual)s") : gettext("%(difference)s dB below %(usual)s"), values)
}
