import { getJson } from '../api.js'
import { setZone } from '../clock.js'
import { byId } from '../dom.js'
import { Panel } from '../sensor/panel.js'
import { baseMap, mapReady } from './basemap.js'
import { connect } from './connection.js'
import { showLegend } from './legend.js'
import { Markers } from './markers.js'

const page = JSON.parse(byId('page').textContent)
const view = new URLSearchParams(location.hash.slice(1))
const named = (key) => page.indicators.find((indicator) => indicator.key === key) ?? page.indicators[0]
const firstSensors = getJson(page.geojson).catch(() => null)
setZone(page.timezone)

const map = await mapReady
const markers = new Markers(map, named(view.get('show')), choose)
const panel = new Panel(page.indicators, () => choose(null))
let framed = false

/** The address holds the view, so that it can be sent to someone. */
function remember(name, value) {
  if (value) view.set(name, value)
  else view.delete(name)
  history.replaceState(null, '', `#${view}`)
}

function choose(id) {
  const left = markers.get(markers.chosen)
  const entry = markers.get(id)
  markers.restyle({ chosen: entry ? id : null })
  remember('sensor', markers.chosen)
  if (!entry) {
    panel.close()
    left?.marker.getElement().focus()
    return
  }
  panel.open(entry.sensor)
  const { left: x, top: y } = byId('panel').getBoundingClientRect()
  const covered = x > 0 ? [innerWidth - x + 40, 40] : [40, innerHeight - y + 40]
  map.panInside(entry.marker.getLatLng(), { paddingTopLeft: [40, 130], paddingBottomRight: covered })
}

function apply({ features, removed }) {
  if (!framed && features.length) {
    const positions = features.map(({ geometry }) => L.GeoJSON.coordsToLatLng(geometry.coordinates))
    map.fitBounds(positions, { paddingTopLeft: [30, 100], paddingBottomRight: [30, 50], maxZoom: 17, animate: false })
  }
  features.forEach((feature) => markers.update(feature))
  removed.forEach((id) => markers.remove(id))
  byId('empty').hidden = markers.ids.length > 0
  if (removed.includes(markers.chosen)) choose(null)
  else if (features.some(({ id }) => id === markers.chosen)) panel.update(markers.get(markers.chosen).sensor)
  if (!framed && features.length) {
    framed = true
    if (view.has('sensor')) choose(view.get('sensor'))
  }
}

function replaceAll({ features }) {
  const present = new Set(features.map(({ id }) => id))
  apply({ features, removed: markers.ids.filter((id) => !present.has(id)) })
}

function showConnection(state, text) {
  byId('connection').dataset.state = state
  byId('connection').textContent = text
}

Object.assign(map.options, { zoomSnap: 0.25, maxZoom: 19 })
map.on('zoomend', () => (map.getContainer().dataset.reach = map.getZoom() < 12 ? 'far' : map.getZoom() < 15.5 ? 'town' : 'street'))
map.setView([30, 0], 2)

for (const input of document.querySelectorAll('[name=indicator]')) {
  input.checked = input.value === markers.indicator.key
  input.addEventListener('change', () => {
    markers.restyle({ indicator: named(input.value) })
    showLegend(markers.indicator)
    remember('show', input.value)
  })
}
showLegend(markers.indicator)

const first = await firstSensors
if (first) replaceAll(first)
baseMap(map, page).addTo(map)

let held = null // messages that come while the whole state loads, which may be newer than it
connect(page.slug, {
  async onOpen() {
    held = []
    try {
      replaceAll(await getJson(page.geojson))
      held.forEach(apply)
    } finally {
      held = null
    }
    showConnection('live', 'Live')
  },
  onChange: (message) => (held ? held.push(message) : apply(message)),
  onLost() {
    showConnection('lost', 'Reconnecting…')
    // If access has ended, the page itself asks to sign in.
    fetch(page.geojson, { method: 'HEAD' }).then(({ status }) => status === 404 && location.reload(), () => {})
  },
})
