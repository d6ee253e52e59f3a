import { html } from '../dom.js'
import { percent } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { baseMap } from './basemap.js'
import { Colouring } from './colouring.js'
import { Markers } from './markers.js'
import { isStale, MAIN_SOURCES } from './readings.js'
import { site } from './site.js'
import { change } from './view.js'

const note = (text) => html('p', { class: 'quiet' }, text)

function aboutSensor(sensor, scale) {
  const sources = MAIN_SOURCES.filter((source) => !scale.isChange && Number.isFinite(sensor[`presence_${source}`])).map((source) =>
    html('span', { 'data-source': source }, html('span', { class: 'swatch' }), ` ${site.sources[source]} ${percent(sensor[`presence_${source}`])}`),
  )
  return [
    html('strong', {}, sensor.name),
    html('p', {}, `${scale.label} `, html('b', {}, scale.withUnit(sensor[scale.key]))),
    sources.length > 0 && html('p', { class: 'row' }, ...sources),
    isStale(sensor) && note(gettext("Silent or paused")),
    !('stale_at_s' in sensor) && note(fill(gettext("Measured for %(share)s of the time"), { share: percent(sensor.coverage ?? 0) })),
  ]
}

const aboutStreet = ({ name, value, low, high }, scale) => [
  html('strong', {}, name || gettext("Unnamed street")),
  html('p', {}, `${scale.label} `, html('b', {}, scale.withUnit(value))),
  note(fill(gettext("Estimated. Nine times in ten, between %(low)s and %(high)s."), { low: scale.text(low), high: scale.text(high) })),
]

/** One Leaflet map with its layers. Comparing side by side takes two. */
export class Pane {
  #tooltip = L.tooltip({ direction: 'top', offset: [0, -4], opacity: 1 })

  constructor(map) {
    this.map = map
    map.setMaxZoom(19)
    map.zoomControl?.remove()
    L.control.zoom({ position: 'topright', zoomInTitle: gettext("Zoom in"), zoomOutTitle: gettext("Zoom out") }).addTo(map)
    map.getContainer().setAttribute('role', 'group')
    map.getContainer().ariaLabel = gettext("Map. The arrow keys move it, and the table lists its sensors.")
    if (site.embedded) {
      // Or the map would catch the wheel of someone who is scrolling past it.
      map.scrollWheelZoom.disable()
      map.on({ focus: () => map.scrollWheelZoom.enable(), blur: () => map.scrollWheelZoom.disable() })
    }

    this.markers = new Markers().addTo(map)
    this.colouring = new Colouring().addTo(map)
    this.base = baseMap(map, site, (frame) => this.markers.within(frame)).addTo(map)
    this.markers.on('arranged', () => this.base.names.redraw())
    new ResizeObserver(() => map.getContainer().offsetWidth && map.invalidateSize({ pan: false })).observe(map.getContainer())
    map.on('mousemove', ({ latlng }) => this.#point(latlng))
    map.on('mouseout movestart click', () => this.#tooltip.remove())
    map.on('click', ({ latlng }) => this.#choose(latlng))
  }

  #choose(position) {
    const [marker, piece] = [this.markers.at(position), this.colouring.at(position)]
    if (marker) change({ sensor: marker.sensor.sensor, street: null })
    else if (piece?.name) change({ street: piece.name, sensor: null })
  }

  #point(position) {
    const marker = this.markers.at(position)
    const piece = !marker && this.colouring.at(position)
    this.map.getContainer().classList.toggle('pointing', Boolean(marker || piece?.name))
    if (!marker && !piece) return void this.#tooltip.remove()
    const lines = marker ? aboutSensor(marker.sensor, this.markers.scale) : aboutStreet(piece, this.colouring.scale)
    this.#tooltip.setContent(html('div', {}, ...lines)).setLatLng(marker?.top ?? position).addTo(this.map)
  }

  /** Make two maps move as one. */
  link(other) {
    let following = false
    for (const [leader, follower] of [[this.map, other.map], [other.map, this.map]]) {
      leader.on('move', () => {
        if (following || !leader.getContainer().offsetWidth || !follower.getContainer().offsetWidth) return
        following = true
        follower.setView(leader.getCenter(), leader.getZoom(), { animate: false })
        following = false
      })
    }
  }
}
