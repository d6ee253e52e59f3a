import { getJson, sensorPath } from '../api.js'
import { length, seconds, stamp, timeOfDay } from '../clock.js'
import { byId, empty, failure, html, loading } from '../dom.js'
import { indicators, site } from '../map/site.js'
import { number, percent } from '../numbers.js'
import { gettext } from '../words.js'
import { hourChart } from './hour.js'

const REFRESH_MS = 20_000
const LEVELS = { laeq_db: 'LAeq', la10_db: 'LA10', la90_db: 'LA90', lamax_db: 'LAmax' }

const figure = (label, title, value) => html('div', { title }, html('dt', {}, label), html('dd', {}, value))

/** The panel's chart, figures and events of a sensor's last hour of data. */
export class LastHour {
  #loading = null
  #loadedAt = 0

  /** `play` gets the bounds of what is clicked. */
  constructor(play) {
    this.play = ({ start, end }) => play(seconds(start), seconds(end))
  }

  reset() {
    this.#loading?.abort()
    this.#loadedAt = 0
    byId('hour').replaceChildren(loading())
    for (const id of ['hour-figures', 'events']) byId(id).replaceChildren()
  }

  async show(sensor) {
    if (!sensor.end_s) return byId('hour').replaceChildren(empty(gettext("There is no data from this place yet.")))
    if (Date.now() < this.#loadedAt + REFRESH_MS) return
    this.#loading?.abort()
    this.#loadedAt = Date.now()
    const { signal } = (this.#loading = new AbortController())
    const endS = Math.ceil(sensor.end_s / 60) * 60
    const hour = { start: stamp(Math.max(endS - 3600, sensor.moved_at_s ?? 0)), end: stamp(endS) }
    try {
      const get = (resource) => getJson(sensorPath(sensor.sensor, resource), hour, signal)
      const [{ steps }, summary, { events }] = await Promise.all(['series', 'summary', 'events'].map(get))
      byId('hour').replaceChildren(summary.laeq_db === null ? empty(gettext("Nothing in the last hour.")) : hourChart(steps, this.play))
      byId('hour-figures').replaceChildren(
        ...Object.entries(LEVELS).map(([key, label]) => figure(label, indicators.get(key).explanation, `${number(summary[key], 1)} dB`)),
        figure(gettext("Coverage"), gettext("The share of the hour that was measured"), percent(Math.floor(summary.coverage * 100) / 100)),
      )
      if (!byId('events').contains(document.activeElement)) this.#showEvents(events)
    } catch (error) {
      if (signal.aborted) return
      this.#loadedAt = 0
      byId('hour').replaceChildren(failure(error, () => this.show(sensor)))
    }
  }

  #showEvents(events) {
    const items = events.slice(-6).reverse().map((event) => {
      const [startS, endS] = [event.start, event.end].map(seconds)
      const cells = [site.sources[event.source] ?? gettext("Loud event"), timeOfDay(startS), length(endS - startS), `${number(event.laeq_db)} dB`]
      const attributes = { 'data-source': event.source, title: gettext("Listen to this event"), onclick: () => this.play(event) }
      return html('li', {}, html('button', attributes, ...cells.map((text) => html('span', {}, text))))
    })
    byId('events').replaceChildren(...(items.length ? items : [html('li', { class: 'quiet' }, gettext("Nothing in the last hour."))]))
  }
}
