import { getJson } from '../api.js'
import { token } from '../colours.js'
import { html } from '../dom.js'
import { Names } from './names.js'
import { meets, shapeOf, trace, widthM } from './shapes.js'
import { Sheet } from './sheet.js'

const OSM_CREDIT = { text: '© OpenStreetMap contributors', url: 'https://www.openstreetmap.org/copyright' }
const DETAIL_ZOOM = 15

/** The map that django-leaflet makes once the page has loaded. */
export const mapReady = new Promise((resolve) => addEventListener('map:init', (event) => resolve(event.detail.map)))

/** Leaflet takes a credit as HTML, so it is built as an element first. */
export const creditHtml = ({ text, url }) =>
  (/^https?:/.test(url) ? html('a', { href: url, rel: 'noopener' }, text) : html('span', {}, text)).outerHTML

/** Water, parks, buildings and streets. It lies under the tiles. */
class Ground extends Sheet {
  shapes = []

  get isBlank() {
    return !this.shapes.length
  }

  draw(context, frame) {
    const colours = Object.fromEntries(['water', 'park', 'building', 'street'].map((kind) => [kind, token(kind, this.map.getContainer())]))
    const streets = new Map()
    for (const shape of this.shapes) {
      const { box, kind, filled } = shape
      if (!meets(box, frame.box)) continue
      if (kind === 'street' && !filled) {
        const width = widthM(shape.subkind)
        if (!streets.has(width)) streets.set(width, [])
        streets.get(width).push(shape)
      } else if ((box[2] - box[0]) * frame.scale > 1.5) {
        trace(context, [shape], frame)
        context.fillStyle = context.strokeStyle = colours[kind]
        context.lineWidth = Math.max(6 * frame.metre, 1)
        if (filled) context.fill('evenodd')
        else context.stroke()
      }
    }
    context.lineCap = context.lineJoin = 'round'
    const widths = [...streets.keys()].filter((width) => width * frame.metre > 0.35).sort((a, b) => a - b)
    for (const kerb of [1.5, 0]) {
      for (const width of widths) {
        const isRail = width === widthM('rail')
        if (kerb && (isRail || width * frame.metre < 2)) continue
        trace(context, streets.get(width), frame)
        context.setLineDash(isRail ? [6, 5] : [])
        context.lineWidth = Math.max(width * frame.metre, 0.8) + kerb
        context.strokeStyle = token(isRail ? 'edge' : kerb ? 'kerb' : width > 10 ? 'main-road' : 'street', this.map.getContainer()) || colours.building
        context.stroke()
      }
    }
  }
}

/**
 * A site's tiles or, where it has none or they cannot be had, its own shapes with their names. The group fires
 * `shapes` once they are here, and has `names`, to be drawn again when `obstacles` change.
 */
export function baseMap(map, site, obstacles) {
  const [ground, names] = [new Ground('ground', 150), new Names(obstacles)]
  const group = Object.assign(L.layerGroup([ground, names]), { names })
  let [whole, asked] = [null, 0]

  const show = (shapes) => {
    ground.shapes = shapes
    ground.redraw()
    names.show(shapes)
  }
  // A large town comes without its smallest shapes, which are fetched for the view once they could be seen.
  async function showDetail() {
    const turn = ++asked
    if (map.getZoom() < DETAIL_ZOOM) return show(whole)
    const { features } = await getJson(site.basemap, { bbox: map.getBounds().pad(0.5).toBBoxString() })
    if (turn === asked) show(features.map(shapeOf))
  }
  async function showShapes() {
    const { features, credits = [], complete = true } = await getJson(site.basemap)
    show((whole = features.map(shapeOf)))
    for (const credit of credits) group.addLayer(L.layerGroup([], { attribution: creditHtml(credit) }))
    group.fire('shapes', { shapes: whole })
    if (complete) return
    const follow = () => map.hasLayer(group) && showDetail().catch(console.warn)
    map.on('moveend', follow)
    follow()
  }

  if (!site.tiles) showShapes().catch(console.warn)
  else {
    const attribution = creditHtml(site.osm ? OSM_CREDIT : { text: site.credit })
    // OpenStreetMap's tile policy asks for a Referer, which Django's own policy would strip.
    const tiles = L.tileLayer(site.tiles, { attribution, maxZoom: 19, referrerPolicy: 'strict-origin' }).addTo(group)
    tiles.once('tileerror', () => showShapes().catch(console.warn))
    tiles.once('tileload', () => group.removeLayer(names)) // tiles carry their own
  }
  return group
}
