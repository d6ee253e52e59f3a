// The report's map, which is a picture for paper: it neither pans nor zooms.
import { colourOf, readableOn } from '../colours.js'
import { byId, html, pageData } from '../dom.js'
import { baseMap, mapReady } from '../map/basemap.js'

const MAX_NUMBERED = 99

function marker({ number, name, lon, lat, level_db, doubtful }, indicator, numbered) {
  const rgb = level_db === null ? [255, 255, 255] : colourOf(level_db, indicator)
  const style = { background: `rgb(${rgb})`, color: readableOn(rgb) }
  const dot = html('span', { class: doubtful ? 'doubtful' : null, style, title: name }, numbered && number)
  const icon = L.divIcon({ html: dot, className: 'report-marker', iconSize: numbered ? 22 : 12 })
  return L.marker([lat, lon], { icon, keyboard: false, zIndexOffset: -number })
}

async function draw({ markers, indicator, ...site }) {
  const { label, unit, low, high, colours } = indicator
  const ramp = html('i', { style: { background: `linear-gradient(to right, ${colours})` } })
  byId('scale').append(`${label} ${low}`, ramp, `${high} ${unit}`)

  const map = await mapReady
  for (const handler of ['dragging', 'touchZoom', 'doubleClickZoom', 'scrollWheelZoom', 'boxZoom', 'keyboard']) map[handler].disable()
  map.zoomControl?.remove()
  map.options.zoomSnap = 0
  const group = L.featureGroup(markers.map((each) => marker(each, indicator, markers.length <= MAX_NUMBERED)))
  const fit = () => map.invalidateSize().fitBounds(group.getBounds(), { padding: [26, 26], maxZoom: 16, animate: false })
  fit()
  baseMap(map, site).addTo(map)
  group.addTo(map)
  new ResizeObserver(fit).observe(map.getContainer())
  matchMedia('print').addEventListener('change', fit)
}

if (byId('map')) draw(pageData())
byId('print')?.addEventListener('click', () => print())
