import { now, seconds } from '../clock.js'
import { blend, readableOn } from '../colours.js'
import { html } from '../dom.js'

export const isStale = (sensor) => sensor.state !== 'active' || !sensor.stale_at || seconds(sensor.stale_at) < now()

export function shown(sensor, { key, factor, digits }) {
  const value = sensor[key]
  return value === null || value === undefined ? '–' : (value * factor).toFixed(digits)
}

export class Markers {
  #entries = new Map()

  constructor(map, indicator, onChoose) {
    Object.assign(this, { map, indicator, onChoose, chosen: null })
    setInterval(() => this.#entries.forEach((entry) => entry.stale === isStale(entry.sensor) || this.#paint(entry)), 1000)
  }

  get ids() {
    return [...this.#entries.keys()]
  }

  get positions() {
    return [...this.#entries.values()].map(({ marker }) => marker.getLatLng())
  }

  get(id) {
    return this.#entries.get(id)
  }

  update({ id, geometry, properties }) {
    const position = L.GeoJSON.coordsToLatLng(geometry.coordinates)
    if (!this.#entries.has(id)) {
      const dot = html('div', { class: 'marker', 'data-sensor': id })
      const marker = L.marker(position, { icon: L.divIcon({ html: dot, className: '', iconSize: [34, 34] }), riseOnHover: true })
      marker.bindTooltip(() => html('span', {}, this.get(id).sensor.name), { direction: 'top', offset: [0, -16] })
      marker.on('click', () => this.onChoose(id))
      marker.on('keydown', ({ originalEvent }) => ['Enter', ' '].includes(originalEvent.key) && this.onChoose(id))
      this.#entries.set(id, { marker: marker.addTo(this.map), dot })
    }
    const entry = Object.assign(this.get(id), { sensor: properties })
    if (!entry.marker.getLatLng().equals(position)) entry.marker.setLatLng(position)
    this.#paint(entry)
  }

  remove(id) {
    this.get(id)?.marker.remove()
    this.#entries.delete(id)
  }

  restyle(changes) {
    Object.assign(this, changes)
    this.#entries.forEach((entry) => this.#paint(entry))
  }

  #paint(entry) {
    const { dot, sensor, marker } = entry
    const { key, factor, low, high, colours, label, unit } = this.indicator
    const text = shown(sensor, this.indicator)
    const rgb = text === '–' ? null : blend(colours, (sensor[key] * factor - low) / (high - low))
    entry.stale = isStale(sensor)
    dot.textContent = text
    dot.style.setProperty('--colour', rgb && `rgb(${rgb})`)
    dot.style.setProperty('--text', rgb && readableOn(rgb))
    dot.classList.toggle('stale', entry.stale)
    dot.classList.toggle('chosen', sensor.sensor === this.chosen)
    const reading = rgb ? `${label} ${text} ${unit}` : 'no value'
    marker.getElement().setAttribute('aria-label', `${sensor.name}: ${reading}${entry.stale ? ', silent' : ''}`)
  }
}
