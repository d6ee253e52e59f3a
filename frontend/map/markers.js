import { circle, drawBadge, drawDot, palette } from './badge.js'
import { arrange, BADGE, usualSpacing } from './crowding.js'
import { project } from './shapes.js'
import { Sheet } from './sheet.js'

const FINGER = 8 // pixels by which a tap may miss

/** Every sensor, on one canvas. It fires `arranged` when sensors come, go or move. */
export class Markers extends Sheet {
  #sensors = []
  #points = []
  #spacing = Infinity
  #arranged = null

  constructor() {
    super('sensors', 600)
  }

  show(sensors, scale, chosen) {
    const before = this.#sensors
    Object.assign(this, { scale, chosen })
    this.#sensors = sensors
    if (sensors.length !== before.length || sensors.some(({ lon, lat }, index) => lon !== before[index].lon || lat !== before[index].lat)) {
      this.#points = sensors.map(({ lon, lat }) => project(lon, lat))
      this.#spacing = usualSpacing(this.#points)
      this.#arranged = null
      this.fire('arranged')
    }
    this.redraw()
  }

  /** In the pixels of the world at that scale. */
  #spots(scale) {
    if (this.#arranged?.scale !== scale) {
      this.#arranged = { scale, spots: arrange(this.#points.map((point) => point.multiplyBy(scale)), this.#spacing * scale) }
    }
    return this.#arranged.spots
  }

  /** The markers that fall on a frame, in its pixels. */
  within({ scale, left, top, width, height }) {
    return this.#spots(scale)
      .map((spot, index) => ({ ...spot, x: spot.x - left, y: spot.y - top, index }))
      .filter(({ x, y }) => x > -BADGE && y > -BADGE && x < width + BADGE && y < height + BADGE)
  }

  /** The sensor whose marker is at a position, and where that marker's top is. */
  at(position) {
    const point = this.map.project(position)
    let [found, least] = [null, FINGER]
    this.#spots(2 ** this.map.getZoom()).forEach((spot, index) => {
      const distance = Math.hypot(spot.x - point.x, spot.y - point.y) - spot.radius
      if (distance < least) [found, least] = [{ spot, sensor: this.#sensors[index] }, distance]
    })
    return found && { sensor: found.sensor, top: this.map.unproject([found.spot.x, found.spot.y - found.spot.radius]) }
  }

  get isBlank() {
    return !this.#sensors.length
  }

  draw(context, frame) {
    const [theme, spots] = [palette(), this.within(frame)]
    Object.assign(context, { strokeStyle: theme.ink, fillStyle: theme.ink, lineWidth: 1.2 })
    for (const { x, y, index } of spots) {
      const home = this.#points[index].multiplyBy(frame.scale).subtract([frame.left, frame.top])
      if (home.distanceTo([x, y]) < 1) continue
      circle(context, home, 2)
      context.fill()
      context.lineTo(x, y)
      context.stroke()
    }
    for (const spot of spots) if (!spot.badge) drawDot(context, spot, this.#sensors[spot.index], this.scale, theme)
    for (const spot of spots) if (spot.badge) drawBadge(context, spot, this.#sensors[spot.index], this.scale, theme)

    const chosen = spots.find(({ index }) => this.#sensors[index].sensor === this.chosen)
    if (!chosen) return
    circle(context, chosen, BADGE + 6)
    Object.assign(context, { fillStyle: theme.paper, strokeStyle: theme.ink, lineWidth: 2.5 })
    context.fill()
    context.stroke()
    drawBadge(context, { ...chosen, radius: BADGE + 4 }, this.#sensors[chosen.index], this.scale, theme)
  }
}
