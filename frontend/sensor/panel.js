import { getJson, sensorPath } from '../api.js'
import { length, moment, seconds, stamp, timeOfDay } from '../clock.js'
import { byId, capitalised, html } from '../dom.js'
import { Controls } from '../listening/controls.js'
import { isStale, shown } from '../map/markers.js'
import { hourChart } from './hour.js'

const REFRESH_MS = 20_000
const MAIN_SOURCES = ['traffic', 'voices', 'birds']
const HOUR_FIGURES = {
  laeq_db: ['LAeq', 'The average level'],
  la10_db: ['LA10', 'Exceeded a tenth of the time: the peaks'],
  la90_db: ['LA90', 'Exceeded nine tenths of the time: the background'],
  lamax_db: ['LAmax', 'The loudest moment'],
}

const figure = (label, title, ...value) => html('div', { title }, html('dt', {}, label), html('dd', {}, ...value))
const note = (text, tag = 'p') => html(tag, { class: 'quiet' }, text)

export class Panel {
  #loading = null
  #loadedAt = 0

  constructor(indicators, onClose) {
    this.headline = indicators.filter(({ key }) => !key.startsWith('presence_'))
    this.controls = new Controls()
    byId('close-panel').addEventListener('click', onClose)
    addEventListener('keydown', ({ key }) => key === 'Escape' && this.sensor && onClose())
    setInterval(() => this.sensor && this.#showState(), 1000)
  }

  open(sensor) {
    if (sensor.sensor !== this.sensor?.sensor) {
      this.#loadedAt = 0
      this.controls.reset()
      byId('hour').replaceChildren(note('Loading…'))
      for (const id of ['hour-figures', 'events']) byId(id).replaceChildren()
    }
    byId('panel').hidden = false
    byId('panel').focus()
    this.update(sensor)
  }

  close() {
    this.sensor = null
    this.#loading?.abort()
    this.controls.reset()
    byId('panel').hidden = true
  }

  update(sensor) {
    this.sensor = sensor
    this.controls.follow(sensor)
    byId('sensor-name').textContent = sensor.name
    this.#showState()
    byId('figures').replaceChildren(
      ...this.headline.map((each) =>
        figure(each.label, each.explanation, shown(sensor, each), ' ', html('span', { class: 'quiet small' }, each.unit)),
      ),
    )
    this.#showSources()
    if (sensor.end && Date.now() > this.#loadedAt + REFRESH_MS) this.#loadHour()
    else if (!sensor.end) byId('hour').replaceChildren(note('There is no data from this place yet.'))
  }

  #showState() {
    const { state, end, ambiance } = this.sensor
    let text = `Last minute${ambiance ? `: sounds like a ${ambiance.replaceAll('_', ' ')}` : ''}`
    if (!end) text = state === 'paused' ? 'Paused' : 'Not heard yet'
    else if (isStale(this.sensor)) text = `${state === 'paused' ? 'Paused' : 'Silent'}. Last data: ${moment(seconds(end))}`
    byId('sensor-state').textContent = text
  }

  #showSources() {
    const shares = Object.entries(this.sensor)
      .filter(([name, value]) => name.startsWith('presence_') && name !== 'presence_covered_s' && typeof value === 'number')
      .map(([name, value]) => [name.slice('presence_'.length), Math.round(value * 100)])
      .filter(([source, percent]) => percent >= 5 || MAIN_SOURCES.includes(source))
    const rows = shares.map(([source, percent]) =>
      html(
        'div',
        { 'data-source': source, title: `Heard ${percent} % of the time` },
        html('span', {}, capitalised(source)),
        html('span', { class: 'share', style: { '--share': `${percent}%` } }),
        html('span', {}, `${percent} %`),
      ),
    )
    byId('sources').replaceChildren(...(rows.length ? rows : [note(this.sensor.presence_reason ?? '')]))
  }

  async #loadHour() {
    this.#loading?.abort()
    this.#loadedAt = Date.now()
    const { signal } = (this.#loading = new AbortController())
    const get = (resource, query) => getJson(sensorPath(this.sensor.sensor, resource), query, signal)
    try {
      const endS = Math.ceil(seconds(this.sensor.end) / 60) * 60
      const hour = { start: stamp(Math.max(endS - 3600, seconds(this.sensor.moved_at) || 0)), end: stamp(endS) }
      const [{ steps }, summary, { events }] = await Promise.all(['series', 'summary', 'events'].map((each) => get(each, hour)))
      const play = ({ start, end }) => this.controls.playPeriod(seconds(start), seconds(end))
      byId('hour').replaceChildren(hourChart(steps, play))
      byId('hour-figures').replaceChildren(
        ...Object.entries(HOUR_FIGURES).map(([key, names]) => figure(...names, `${summary[key].toFixed(1)} dB`)),
        figure('Coverage', 'The share of the hour that was measured', `${Math.floor(summary.coverage * 100)} %`),
      )
      if (!byId('events').contains(document.activeElement)) this.#showEvents(events, play)
    } catch (error) {
      if (signal.aborted) return
      this.#loadedAt = 0
      byId('hour').replaceChildren(note(error.message))
    }
  }

  #showEvents(events, play) {
    const items = events.slice(-6).reverse().map((event) => {
      const [startS, endS] = [event.start, event.end].map(seconds)
      const cells = [capitalised(event.source), timeOfDay(startS), length(endS - startS), `${event.laeq_db.toFixed(0)} dB`]
      const attributes = { 'data-source': event.source, title: 'Listen to this event', onclick: () => play(event) }
      return html('li', {}, html('button', attributes, ...cells.map((text) => html('span', {}, text))))
    })
    byId('events').replaceChildren(...(items.length ? items : [note('None in the last hour.', 'li')]))
  }
}
