// The sensors' values, which come as columns, as one object for each sensor.
import { getJson, queryOf, sitePath } from '../api.js'
import { now } from '../clock.js'
import { parameters } from './periods.js'
import { recent } from './recent.js'
import { site } from './site.js'

export const MAIN_SOURCES = ['traffic', 'voices', 'birds']
export const COLUMNS = sitePath(site.slug, 'columns')

export function rowsOf(columns) {
  const names = Object.keys(columns).filter((name) => Array.isArray(columns[name]))
  // Copies of one object share its layout, which is quicker than building thousands key by key.
  const blank = Object.fromEntries(names.map((name) => [name, null]))
  const rows = columns.sensor.map(() => ({ ...blank }))
  for (const name of names) columns[name].forEach((value, index) => (rows[index][name] = value))
  return rows
}

/** Only a live reading can go stale. */
export const isStale = ({ state, stale_at_s }) => stale_at_s !== undefined && (state !== 'active' || !(stale_at_s >= now()))

export function readingsOf(time) {
  const query = parameters(time)
  return recent(`columns?${queryOf(query)}`, 55, async () => rowsOf(await getJson(COLUMNS, query)))
}

/** Each sensor's change in one indicator, beside both values. A sensor that moved between the two has none. */
export function changes(earlier, later, key) {
  const before = new Map(earlier.map((sensor) => [sensor.sensor, sensor]))
  return later.map((sensor) => {
    const other = before.get(sensor.sensor)
    const [a, b] = [other?.lon === sensor.lon && other.lat === sensor.lat ? other[key] : null, sensor[key]]
    const coverage = Math.min(sensor.coverage ?? 0, other?.coverage ?? 0)
    return { ...sensor, a, b, coverage, [key]: a === null || b === null ? null : b - a }
  })
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}
