import { now } from '../clock.js'
import { byId } from '../dom.js'
import { mapReady } from './basemap.js'
import { startDay } from './day.js'
import { follow, latest } from './live.js'
import { preset } from './periods.js'
import { startSearch } from './search.js'
import { startSharing } from './sharing.js'
import { Stage } from './stage.js'
import { startTimeBar } from './timebar.js'
import { change, onChange, view } from './view.js'

const [ESTIMATE_MS, OPEN_PERIOD_MS] = [15_000, 60_000]
const NEEDS_DAYS = ['lden_db', 'lday_db', 'levening_db', 'lnight_db']

const map = await mapReady
const position = () => [map.getCenter().lat.toFixed(6), map.getCenter().lng.toFixed(6), +map.getZoom().toFixed(2)].map(Number)
let framed = false

/** Show all of these, unless the address or the visitor has already said where to look. */
function frame(positions) {
  if (framed || view.at || !positions.length) return
  framed = true
  const beside = byId('legend').open
  map.fitBounds(positions, { paddingTopLeft: [beside ? 300 : 26, 80], paddingBottomRight: [beside ? 40 : 26, beside ? 90 : 150], maxZoom: 17, animate: false })
}
const frameSensors = (sensors) => frame([...sensors].map(({ lat, lon }) => [lat, lon]))

// These take their room before the map is measured.
byId('table').hidden = !view.table
byId('panel').hidden = !view.sensor && !view.street
let wasRoomy = null
function foldLegend() {
  const isRoomy = byId('stage').offsetWidth > 940 && byId('stage').offsetHeight > 560
  if (isRoomy !== wasRoomy) byId('legend').open = wasRoomy = isRoomy
}
foldLegend()
new ResizeObserver(foldLegend).observe(byId('stage'))
map.options.zoomSnap = 0.25
map.invalidateSize().setView(view.at?.slice(0, 2) ?? [30, 0], Math.min(view.at?.[2] ?? 2, 19), { animate: false })
frameSensors(latest.values())

const stage = new Stage(map)
stage.pane.base.once('shapes', ({ shapes }) => {
  if (!latest.size) frame(shapes.flatMap(({ box }) => [box.slice(0, 2), box.slice(2)]).map((point) => map.unproject(point, 0)))
})

// The panel and its player are half of the code, and the map is usable without them.
let panel = null
async function showPanel() {
  if (stage.isLoading || (!panel && !view.sensor && !view.street)) return
  panel ??= import('../sensor/panel.js').then(({ Panel }) => new Panel(stage))
  ;(await panel).show()
}

function showControls() {
  const radios = [...document.querySelectorAll('[name=indicator]')]
  for (const radio of radios) radio.checked = radio.value === view.show
  byId('other-layers').value = radios.some(({ checked }) => checked) ? '' : view.show
  byId('show-estimate').checked = view.estimate
  byId('show-table').ariaExpanded = view.table
  byId('table').hidden = !view.table
}

async function showView(changes) {
  const has = (...names) => names.some((name) => name in changes)
  if (changes.at && `${changes.at}` !== `${position()}`) map.setView(changes.at.slice(0, 2), changes.at[2], { animate: false })
  if (Object.keys(changes).join() === 'at') return
  showControls()
  if (has('time', 'minus', 'compare')) await stage.load()
  else stage.draw()
  frameSensors(stage.sensors)
  showPanel()
  if (has('time', 'minus', 'compare', 'show', 'estimate')) await stage.colour()
}

byId('layers').addEventListener('change', ({ target: { value } }) =>
  change({ show: value, ...(!view.time && NEEDS_DAYS.includes(value) && { time: preset('week') }) }),
)
byId('show-estimate').addEventListener('change', ({ target }) => change({ estimate: target.checked }))
byId('show-table').addEventListener('click', () => change({ table: !view.table }).then(() => view.table && byId('table').focus()))
byId('close-table').addEventListener('click', () => change({ table: false }).then(() => byId('show-table').focus()))

const openMenus = () => [...document.querySelectorAll('.menu[open]')]
addEventListener('pointerdown', ({ target }) => openMenus().forEach((menu) => (menu.open = menu.contains(target))))
addEventListener('keydown', ({ key }) => {
  if (key !== 'Escape' || document.querySelector('dialog[open]')) return
  const [menu] = openMenus()
  if (menu) {
    menu.open = false
    menu.firstElementChild.focus()
  } else if (view.sensor || view.street) change({ sensor: null, street: null })
})

// Only a visitor's own moves go into the address, so that a plain link goes on framing all the sensors.
for (const type of ['pointerdown', 'wheel', 'keydown']) {
  addEventListener(type, () => map.off('moveend', remember).on('moveend', remember), { once: true, capture: true, passive: true })
}
let remembering = 0
function remember() {
  clearTimeout(remembering) // browsers limit how often an address may change
  remembering = setTimeout(() => (framed || view.at) && change({ at: position() }), 200)
}

startTimeBar()
startDay((time) => stage.prepare(time))
startSearch(({ street, sensor }) => change({ street: street?.name ?? null, sensor: sensor?.sensor ?? null }))
startSharing(position)
onChange(showView)
showView({ time: view.time })

follow(() => {
  frameSensors(latest.values())
  if (!view.time) stage.draw(true)
  showPanel()
})
setInterval(() => view.time || document.hidden || stage.colour(), ESTIMATE_MS)
setInterval(() => view.time?.endS > now() && !document.hidden && showView({ time: view.time }), OPEN_PERIOD_MS)
