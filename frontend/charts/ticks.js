// A time axis on the site's clock and in the page's language. uPlot's own is English, and leans on the browser's zone.

import { format, fromWallClock, seconds, stamp, wallClock } from '../clock.js'

const [HOUR_S, DAY_S, MONTH_S] = [3600, 86_400, 30 * 86_400]
const MONDAY_S = 4 * DAY_S // the first of 1970
const EDGE_PX = 20 // a label nearer the right edge would be cut
const times = (unitS, ...counts) => counts.map((count) => count * unitS)
const STEPS_S = [
  ...[1, 60].flatMap((unitS) => times(unitS, 1, 2, 5, 10, 15, 30)),
  ...times(HOUR_S, 1, 2, 3, 6, 12),
  ...times(DAY_S, 1, 2, 7, 14),
  ...times(MONTH_S, 1, 2, 3, 6, 12, 24, 60, 120),
]

const wallS = (timeS) => seconds(`${wallClock(timeS)}Z`)
const realS = (clockS) => fromWallClock(stamp(clockS).slice(0, 19))

function ticks(startS, endS, stepS) {
  let tick
  if (stepS >= MONTH_S) {
    tick = (index) => realS(Date.UTC(wallClock(startS).slice(0, 4), (index * stepS) / MONTH_S) / 1000)
  } else {
    const pastS = (wallS(startS) - MONDAY_S) % stepS
    // Short steps run through a change of the clocks; long ones stay on round hours.
    tick = (index) => (stepS <= HOUR_S ? Math.floor(startS) - pastS + index * stepS : realS(wallS(startS) - pastS + index * stepS))
  }
  const found = []
  for (let index = 0, timeS; (timeS = tick(index)) <= endS; index++) if (timeS >= startS) found.push(timeS)
  return found
}

/** Each has a second line where the day, or the year, changes. */
function labels(timesS, stepS) {
  const day = { day: 'numeric', month: 'short' }
  let forms = [{ timeStyle: stepS < 60 ? 'medium' : 'short' }, { weekday: 'short', ...day }]
  if (stepS >= DAY_S) forms = [stepS >= MONTH_S ? { month: 'short' } : day, { year: 'numeric' }]
  const lines = timesS.map((timeS) => forms.map((form) => format(timeS, form)))
  return lines.map(([first, second], index) => (second === lines[index - 1]?.[1] ? first : `${first}\n${second}`))
}

/** With `labelled` false, only its grid, for a chart that stands on another. */
export const timeAxis = (labelled = true) => ({
  size: labelled ? 42 : 0,
  space: 64,
  incrs: STEPS_S,
  splits: (plot, axis, startS, endS, stepS) => ticks(startS, endS, stepS),
  values: (plot, timesS, axis, space, stepS) => {
    const fits = (timeS) => plot.valToPos(timeS, 'x') < plot.valToPos(plot.scales.x.max, 'x') - EDGE_PX
    return labelled ? labels(timesS.filter(fits), stepS) : []
  },
})
