// What can honestly be said of a street, which has at best a sensor nearby.
import { estimateOf } from '../map/estimates.js'
import { describe } from '../map/periods.js'
import { median } from '../map/readings.js'
import { meets, project } from '../map/shapes.js'
import { number, withUnit } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { loudness } from './plain.js'

const [BESIDE_M, NEAR_M] = [30, 150]
const VARIED_DB = 6

export function aboutNearest(nearest) {
  if (!nearest) return gettext("No sensor is within a kilometre, so nothing has been measured here.")
  const values = { name: nearest.name, distance: withUnit(Math.round(nearest.distance_m / 10) * 10, 'meter') }
  if (nearest.distance_m <= BESIDE_M) return fill(gettext("Measured here, at one point: the sensor “%(name)s”."), values)
  if (nearest.distance_m <= NEAR_M) return fill(gettext("There is no sensor here. What follows was measured %(distance)s away, at “%(name)s”."), values)
  return fill(gettext("The nearest sensor, “%(name)s”, is %(distance)s away. What follows was measured there, and this place may sound quite different."), values)
}

/** The street's own level, from its pieces in the estimate; empty where no sensor supports one. */
export async function aboutEstimate({ name, bounds: [west, south, east, north] }, time) {
  const { form, shapes, value, low, high } = await estimateOf('laeq_db', time)
  const [from, to] = [project(west, north), project(east, south)]
  const own = (index) => shapes[index].name === name && value[index] !== null && meets(shapes[index].box, [from.x, from.y, to.x, to.y])
  const pieces = form === 'streets' ? [...shapes.keys()].filter(own) : []
  if (!pieces.length) return ''
  const [levels, lows, highs] = [value, low, high].map((column) => pieces.map((index) => column[index]))
  const values = { how: loudness(median(levels)), level: number(median(levels)), low: number(median(lows)), high: number(median(highs)), period: describe(time) }
  const [least, most] = [Math.min(...levels), Math.max(...levels)]
  return [
    time
      ? fill(gettext("Estimated for this street (%(period)s): %(how)s, about %(level)s dB, and probably between %(low)s and %(high)s."), values)
      : fill(gettext("Estimated for this street right now: %(how)s, about %(level)s dB, and probably between %(low)s and %(high)s."), values),
    most - least >= VARIED_DB ? fill(gettext("Along it, the estimate runs from %(low)s to %(high)s dB."), { low: number(least), high: number(most) }) : '',
  ].join(' ')
}
