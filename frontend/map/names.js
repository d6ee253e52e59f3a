import { token } from '../colours.js'
import { meets, widthM } from './shapes.js'
import { Sheet } from './sheet.js'

const [CELL, STRIDE, APART] = [10, 24, 420] // pixels: of the grid that labels claim, between tries, between namesakes
const MOST = 120

/** Points along a line on the canvas, `STRIDE` apart. */
function pace(line, { scale, left, top }) {
  const points = []
  let ahead = 0
  for (let i = 2; i < line.length; i += 2) {
    const [x, y] = [line[i - 2] * scale - left, line[i - 1] * scale - top]
    const [dx, dy] = [(line[i] - line[i - 2]) * scale, (line[i + 1] - line[i - 1]) * scale]
    const length = Math.hypot(dx, dy)
    for (; ahead < length; ahead += STRIDE) points.push([x + (dx * ahead) / length, y + (dy * ahead) / length])
    ahead -= length
  }
  return points
}

/** Where a text could go: in the middle of an area, or beside a straight stretch of a street, its middle first. */
function* places(shape, width, frame) {
  const { box, lines, filled, subkind } = shape
  if (filled) {
    const [x, y] = [((box[0] + box[2]) / 2) * frame.scale - frame.left, ((box[1] + box[3]) / 2) * frame.scale - frame.top]
    if ((box[2] - box[0]) * frame.scale > width) for (const dy of [0, -30, 30]) yield { x, y: y + dy, angle: 0 }
    return
  }
  const [strides, aside] = [Math.max(Math.floor((width * 0.8) / STRIDE), 1), (widthM(subkind) * frame.metre) / 2 + 8]
  for (const points of lines.map((line) => pace(line, frame))) {
    const count = points.length - strides
    for (let turn = 0; turn < count; turn++) {
      const first = (turn + (count >> 1)) % count
      const [[x0, y0], [x1, y1]] = [points[first], points[first + strides]]
      if (Math.hypot(x1 - x0, y1 - y0) < 0.985 * strides * STRIDE) continue
      const angle = Math.atan((y1 - y0) / (x1 - x0))
      yield { x: (x0 + x1) / 2 + aside * Math.sin(angle), y: (y0 + y1) / 2 - aside * Math.cos(angle), angle }
    }
  }
}

function cellsUnder({ x, y, angle }, width, height) {
  const [cells, cos, sin] = [[], Math.cos(angle), Math.sin(angle)]
  for (let along = -width / 2; along <= width / 2; along += CELL / 2) {
    for (let across = -height / 2; across <= height / 2; across += CELL / 2) {
      cells.push(Math.floor((x + along * cos - across * sin) / CELL) * 4096 + Math.floor((y + along * sin + across * cos) / CELL))
    }
  }
  return cells
}

export function writeWithHalo(context, text, { x, y, angle = 0 }) {
  context.save()
  Object.assign(context, { textAlign: 'center', textBaseline: 'middle', lineJoin: 'round', lineWidth: 3 })
  context.translate(x, y)
  context.rotate(angle)
  context.strokeText(text, 0, 0)
  context.fillText(text, 0, 0)
  context.restore()
}

/** The names of streets and parks, clear of each other and of the markers. */
export class Names extends Sheet {
  #named = []

  /** `obstacles(frame)` gives the circles to keep clear of. */
  constructor(obstacles = () => []) {
    super('names', 420)
    this.obstacles = obstacles
  }

  show(shapes) {
    const rank = ({ kind, subkind }) => (kind === 'street' ? widthM(subkind) : 12)
    // The middle of a river's box is seldom on the river.
    this.#named = shapes.filter(({ name, kind }) => name && ['street', 'park'].includes(kind)).sort((a, b) => rank(b) - rank(a))
    this.redraw()
  }

  get isBlank() {
    return this.map.getZoom() < 14.5 || !this.#named.length
  }

  draw(context, frame) {
    const container = this.map.getContainer() // the admin's map has these colours without the theme
    const font = `500 ${frame.zoom < 17 ? 10.5 : 12}px ${getComputedStyle(container).fontFamily}`
    Object.assign(context, { font, fillStyle: token('place-name', container), strokeStyle: token('land', container) })
    const taken = new Set(this.obstacles(frame).flatMap(({ x, y, radius }) => cellsUnder({ x, y, angle: 0 }, 1.7 * radius, 1.7 * radius)))
    const written = []
    for (const shape of this.#named.filter(({ box }) => meets(box, frame.box))) {
      const { name, box } = shape
      if (written.length >= MOST) break
      if ((box[2] - box[0] + box[3] - box[1]) * frame.scale < 2 * STRIDE) continue
      const { width } = context.measureText(name)
      for (const place of places(shape, width, frame)) {
        const { x, y } = place
        if (x < 0 || y < 0 || x > frame.width || y > frame.height) continue
        if (written.some((other) => other.name === name && Math.hypot(other.x - x, other.y - y) < APART)) continue
        const cells = cellsUnder(place, width + 6, 10)
        if (cells.some((cell) => taken.has(cell))) continue
        cells.forEach((cell) => taken.add(cell))
        written.push({ name, x, y })
        writeWithHalo(context, name, place)
      }
    }
  }
}
