// All that decides what the map shows. The address holds it, so that a link restores the view.
import { queryOf } from '../api.js'
import { seconds, synchronise } from '../clock.js'
import { DAYS, parameters, PERIODS, preset, PRESETS } from './periods.js'
import { indicators, site } from './site.js'

const [FIRST_S, LAST_S] = [0, 32_503_680_000] // the years 1970 to 3000
const listeners = []
const lang = site.embedded ? new URLSearchParams(location.search).get('lang') : null

/** Whatever is wrong in an address is left at its default. */
function read() {
  const given = new URLSearchParams(`${location.search}&${location.hash.slice(1)}`)
  const oneOf = (name, known) => (known.includes(given.get(name)) ? given.get(name) : null)
  const moment = (name) => {
    const timeS = Math.floor(seconds(given.get(name)?.replace(' ', '+')))
    return timeS >= FIRST_S && timeS <= LAST_S ? timeS : NaN
  }
  const timeOf = (prefix) => {
    const name = oneOf(`${prefix}preset`, Object.keys(PRESETS))
    const { startS, endS } = name ? preset(name) : { startS: moment(`${prefix}start`), endS: moment(`${prefix}end`) }
    const [period, days] = [oneOf(`${prefix}period`, Object.keys(PERIODS)), oneOf(`${prefix}days`, Object.keys(DAYS))]
    return endS > startS ? { startS, endS, period, days } : null
  }
  const [time, minus] = [timeOf(''), timeOf('minus_')]
  const at = (given.get('at') ?? '').split(',').map(parseFloat)
  const compare = time && minus && oneOf('compare', ['side', 'difference'])
  return {
    show: oneOf('show', [...indicators.keys()]) ?? site.indicators[0].key,
    time,
    compare,
    minus: compare && minus, // what `time` is compared with
    dayS: (time && !compare && moment('day')) || null, // the start of the day that is being played
    sensor: given.get('sensor'),
    street: given.get('street'),
    estimate: given.get('estimate') !== '0',
    table: given.get('table') === '1',
    sort: given.get('sort'),
    at: at.length === 3 && at.every(Number.isFinite) && Math.abs(at[0]) <= 90 ? at : null, // latitude, longitude, zoom
  }
}

synchronise(site.time_s)
export const view = read()

/** The view as a query string, with any parameters replaced. */
export function address(replaced = {}) {
  const { show, time, minus, compare, dayS, sensor, street, estimate, table, sort, at } = view
  const query = {
    ...{ show, ...parameters(time), compare, ...parameters(minus, 'minus_') },
    day: dayS && parameters({ startS: dayS, endS: dayS }).start,
    ...{ sensor, street, estimate: estimate ? null : 0, table: table ? 1 : null, sort, at: at?.join() },
  }
  return `${queryOf({ ...query, ...replaced })}`.replaceAll('%3A', ':').replaceAll('%2C', ',')
}

export const onChange = (listener) => listeners.push(listener)

/** Resolves once the change is on the screen. */
export function change(changes) {
  const wasOpen = view.sensor || view.street
  Object.assign(view, changes)
  // Back closes a panel, as people expect on a phone. A frame leaves its host's history alone.
  const opens = !wasOpen && (view.sensor || view.street) && !site.embedded
  history[opens ? 'pushState' : 'replaceState'](null, '', `${site.embedded ? location.pathname : site.path}?${address({ lang })}`)
  return Promise.all(listeners.map((listener) => listener(changes)))
}

addEventListener('popstate', () => {
  const found = read()
  if (!found.at) delete found.at
  Object.assign(view, found)
  listeners.forEach((listener) => listener(found))
})
