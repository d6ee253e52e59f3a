// The sensor form's map: a click or a drag fills in the latitude and longitude.
import { getJson } from '../api.js'
import { byId, html } from '../dom.js'
import { baseMap, mapReady } from '../map/basemap.js'
import { gettext } from '../words.js'

const MAX_DRAWN_APART = 500 // more sensors than this go on one canvas
const sites = JSON.parse(byId('site-maps').textContent)
const [latitude, longitude, siteField] = ['id_latitude', 'id_longitude', 'id_site'].map(byId)
const map = await mapReady
const marker = L.marker([0, 0], { draggable: true, alt: gettext("The sensor") })
const context = L.layerGroup().addTo(map)

function setFields({ lat, lng }) {
  latitude.value = lat.toFixed(6)
  longitude.value = L.latLng(lat, lng).wrap().lng.toFixed(6)
  marker.setLatLng([lat, lng]).addTo(map)
}

function followFields() {
  if (!latitude.value || !longitude.value) return false
  marker.setLatLng([latitude.value, longitude.value]).addTo(map)
  map.setView(marker.getLatLng(), Math.max(map.getZoom(), 16))
  return true
}

async function showSite() {
  const site = sites[siteField?.value ?? byId('placing').dataset.site]
  context.clearLayers()
  if (!site) return
  context.addLayer(baseMap(map, site))
  const { features } = await getJson(site.geojson, { site: site.slug })
  const style = { radius: 5, renderer: features.length > MAX_DRAWN_APART ? L.canvas() : undefined }
  const dot = ({ properties: { id, name } }, position) => L.circleMarker(position, style).bindTooltip(() => html('span', {}, name || id))
  const others = L.geoJSON(features, { pointToLayer: dot, filter: ({ properties }) => properties.state !== 'retired' }).addTo(context)
  if (others.getLayers().length && !map.hasLayer(marker)) map.fitBounds(others.getBounds(), { maxZoom: 16, animate: false })
}

document.querySelector('fieldset.placement .description').after(byId('placing'))
map.invalidateSize().setView([30, 0], 2)
followFields()
showSite()
map.on('click', ({ latlng }) => setFields(latlng))
marker.on('dragend', () => setFields(marker.getLatLng()))
for (const field of [latitude, longitude]) field.addEventListener('change', followFields)
siteField?.addEventListener('change', showSite)
