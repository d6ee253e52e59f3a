import { onThemeChange } from '../colours.js'
import { html } from '../dom.js'

const MARGIN = 160 // pixels drawn beyond each edge, so that a short pan draws nothing
const EQUATOR_M = 40_075_017

/**
 * A canvas that follows the map. A subclass has `isBlank` and `draw(context, frame)`. It keeps its positions in the
 * pixels of zoom 0, so that drawing projects nothing: x * frame.scale - frame.left is on the canvas.
 */
export class Sheet extends L.Layer {
  #canvas
  #drawn = null
  #request = 0
  #zooming = false

  constructor(pane, zIndex) {
    super()
    Object.assign(this, { pane, zIndex, map: null })
    this.#canvas = html('canvas', { class: 'leaflet-zoom-animated', style: { position: 'absolute' } })
    onThemeChange(() => this.redraw())
    document.fonts.addEventListener('loadingdone', () => this.redraw())
  }

  onAdd(map) {
    this.map = map
    const pane = map.getPane(this.pane) ?? map.createPane(this.pane)
    Object.assign(pane.style, { zIndex: this.zIndex, pointerEvents: 'none' })
    pane.append(this.#canvas)
    this.redraw()
  }

  onRemove() {
    this.map = null
    this.#canvas.remove()
  }

  getEvents() {
    const follow = () => this.#place(this.map.getCenter(), this.map.getZoom())
    return {
      zoomstart: () => (this.#zooming = true),
      zoomanim: ({ center, zoom }) => this.#place(center, zoom),
      zoom: follow,
      viewreset: follow,
      zoomend: () => {
        this.#zooming = false
        this.redraw()
      },
      move: () => this.#drawn?.bounds.contains(this.map.getPixelBounds()) || this.redraw(),
      resize: () => this.redraw(),
    }
  }

  redraw() {
    this.#request ||= requestAnimationFrame(() => {
      this.#request = 0
      if (this.map && !this.#zooming) this.#paint()
    })
  }

  /** Move and stretch what is drawn to where it belongs in a view. */
  #place(centre, zoom) {
    if (!this.#drawn) return
    const { map } = this
    const scale = 2 ** (zoom - this.#drawn.zoom)
    const corner = map.project(centre, zoom).subtract(map.getSize().divideBy(2)).round()
    const offset = this.#drawn.bounds.min.multiplyBy(scale).subtract(corner).add(map.containerPointToLayerPoint([0, 0]))
    L.DomUtil.setTransform(this.#canvas, offset, scale)
  }

  #paint() {
    const { map } = this
    const [canvas, zoom, seen] = [this.#canvas, map.getZoom(), map.getPixelBounds()]
    const bounds = L.bounds(seen.min.subtract([MARGIN, MARGIN]), seen.max.add([MARGIN, MARGIN]))
    const { x: width, y: height } = bounds.getSize().round()
    const [ratio, scale] = [Math.min(devicePixelRatio, 2), 2 ** zoom]
    this.#drawn = { bounds, zoom }
    canvas.hidden = this.isBlank // even a clear canvas costs a layer in every frame
    if (canvas.hidden) return
    L.DomUtil.setPosition(canvas, bounds.min.subtract(map.getPixelOrigin()))
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` })
    Object.assign(canvas, { width: width * ratio, height: height * ratio })
    const context = canvas.getContext('2d')
    context.scale(ratio, ratio)
    this.draw(context, {
      ...{ zoom, scale, width, height, left: bounds.min.x, top: bounds.min.y },
      box: [bounds.min.x, bounds.min.y, bounds.max.x, bounds.max.y].map((pixels) => pixels / scale),
      metre: (256 * scale) / (EQUATOR_M * Math.cos((map.getCenter().lat * Math.PI) / 180)),
    })
  }
}
