import { getJson } from '../api.js'
import { html } from '../dom.js'

const OSM_CREDIT = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors'
const WIDTHS_M = { primary: 18, secondary: 14, footway: 3 }

/** The map that django-leaflet makes once the page has loaded. */
export const mapReady = new Promise((resolve) => addEventListener('map:init', (event) => resolve(event.detail.map)))

/** A site's tiles, and its own shapes over them. If the tiles cannot be had, the plain ground shows. */
export function baseMap(map, site) {
  const group = L.layerGroup()
  if (site.tiles) {
    const attribution = site.osm ? OSM_CREDIT : html('span', {}, site.credit).outerHTML
    // OpenStreetMap's tile policy asks for a Referer, which Django's own policy would strip.
    group.addLayer(L.tileLayer(site.tiles, { attribution, maxZoom: 19, referrerPolicy: 'strict-origin' }))
  }
  const style = ({ properties: { kind, subkind } }) => {
    const colour = (name) => getComputedStyle(map.getContainer()).getPropertyValue(`--${name}`)
    if (kind !== 'street') return { stroke: false, fillColor: colour(kind), fillOpacity: 1 }
    const widthM = WIDTHS_M[subkind] ?? 10
    return { color: colour(widthM > 10 ? 'main-road' : 'street'), weight: Math.max(widthM * 2 ** (map.getZoom() - 16.7), 1) }
  }
  const shapes = L.geoJSON(null, { style, interactive: false, renderer: L.canvas({ padding: 0.5 }) }).addTo(group)
  const restyle = () => shapes.setStyle(style)
  map.on('zoomend', restyle)
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', restyle)
  getJson(site.basemap).then((features) => shapes.addData(features), console.warn)
  return group
}
