import { token } from '../colours.js'
import { creditHtml } from './basemap.js'
import { writeWithHalo } from './names.js'
import { distanceTo, meets, project, trace, widthM } from './shapes.js'
import { Sheet } from './sheet.js'

const [SHADES, FADES] = [48, 8] // pieces that look alike are drawn as one path
const SURFACE_OPACITY = 0.7

/** The estimate between sensors, as coloured streets or a surface with contours. Less support is less ink. */
export class Colouring extends Sheet {
  #estimate = null
  #credits = []
  #highlight = null

  constructor() {
    super('estimate', 410)
  }

  show(estimate, scale) {
    this.#estimate = estimate
    this.scale = scale
    const control = this.map.attributionControl
    this.#credits.forEach((credit) => control.removeAttribution(credit))
    this.#credits = (estimate?.credits ?? []).map(creditHtml)
    this.#credits.forEach((credit) => control.addAttribution(credit))
    this.redraw()
  }

  /** Outline a shape that was searched for, or nothing. */
  highlight(shape) {
    this.#highlight = shape
    this.redraw()
  }

  /** The coloured piece of street at a position. */
  at(position) {
    if (this.#estimate?.form !== 'streets') return null
    const { shapes, value, low, high } = this.#estimate
    const point = project(position.lng, position.lat)
    let [found, least] = [null, 7 / 2 ** this.map.getZoom()]
    const near = [point.x - least, point.y - least, point.x + least, point.y + least]
    shapes.forEach((shape, index) => {
      const distance = value[index] !== null && meets(shape.box, near) ? distanceTo(shape, point) : Infinity
      if (distance < least) [found, least] = [{ name: shape.name, value: value[index], low: low[index], high: high[index] }, distance]
    })
    return found
  }

  get isBlank() {
    return !this.#estimate && !this.#highlight
  }

  draw(context, frame) {
    context.lineCap = context.lineJoin = 'round'
    if (this.#estimate?.form === 'streets') this.#drawStreets(context, frame)
    else if (this.#estimate) this.#drawSurface(context, frame)
    if (!this.#highlight) return
    trace(context, [this.#highlight], frame)
    Object.assign(context, { globalCompositeOperation: 'destination-over', globalAlpha: 0.4, strokeStyle: token('accent') })
    context.lineWidth = this.#highlight.filled ? 5 : Math.max(12 * frame.metre, 4) + 12
    context.stroke()
  }

  #drawStreets(context, frame) {
    const { shapes, value, support } = this.#estimate
    const shade = (this.scale.high - this.scale.low) / this.scale.factor / SHADES
    const batches = new Map()
    shapes.forEach((shape, index) => {
      if (value[index] === null || !meets(shape.box, frame.box)) return
      const [step, fade, width] = [Math.round(value[index] / shade), Math.ceil(support[index] * FADES), widthM(shape.road_class)]
      const key = step * 1000 + fade * 100 + width
      if (!batches.has(key)) batches.set(key, { step, fade, width, pieces: [] })
      batches.get(key).pieces.push(shape)
    })
    const pixels = (width) => Math.max(width * frame.metre * 0.8, width > 3 ? 2.5 : 1.5)
    const ordered = [...batches.values()].sort((a, b) => a.width - b.width || a.fade - b.fade)
    context.strokeStyle = token('casing')
    context.lineCap = 'butt'
    for (const { fade, width, pieces } of ordered.filter((batch) => pixels(batch.width) > 3)) {
      trace(context, pieces, frame)
      Object.assign(context, { lineWidth: pixels(width) + 1.4, globalAlpha: fade / FADES })
      context.stroke()
    }
    context.lineCap = 'round'
    for (const { step, fade, width, pieces } of ordered) {
      trace(context, pieces, frame)
      context.lineWidth = pixels(width)
      context.strokeStyle = `rgb(${this.scale.colour(step * shade)})`
      // Cleared first, or the round ends of faint pieces would show as beads where they overlap.
      Object.assign(context, { globalCompositeOperation: 'destination-out', globalAlpha: 1 })
      if (fade < FADES) context.stroke()
      Object.assign(context, { globalCompositeOperation: 'source-over', globalAlpha: fade / FADES })
      context.stroke()
    }
  }

  #drawSurface(context, frame) {
    const theme = { fillStyle: token('ink'), strokeStyle: token('paper'), font: `600 10px ${token('font')}` }
    for (const shape of this.#estimate.shapes.filter(({ box }) => meets(box, frame.box))) {
      trace(context, [shape], frame)
      if (shape.filled) {
        Object.assign(context, { fillStyle: `rgb(${this.scale.colour(shape.value)})`, globalAlpha: shape.support * SURFACE_OPACITY })
        context.fill('evenodd')
        continue
      }
      Object.assign(context, { strokeStyle: theme.fillStyle, globalAlpha: 0.35, lineWidth: 0.8 })
      context.stroke()
      const { box, lines: [line] } = shape
      if ((box[2] - box[0] + box[3] - box[1]) * frame.scale < 120) continue
      const middle = (line.length >> 2) * 2
      Object.assign(context, theme, { globalAlpha: 0.85 })
      writeWithHalo(context, this.scale.text(shape.contour), { x: line[middle] * frame.scale - frame.left, y: line[middle + 1] * frame.scale - frame.top })
    }
  }
}
