// Where each marker goes and how large it is, so that markers never pile up. It depends on positions and the zoom
// alone, so nothing jumps when values change or the map pans.
import { median } from './readings.js'

export const BADGE = 21 // the radius of a full marker, in pixels
const SMALLEST_BADGE = 14
const [FEW, MANY] = [12, 150] // sensors
const CROWD = 4 // sensors in the room of one badge
const SAMPLE = 100

/** The median distance from a point to its nearest neighbour, in a sample. */
export function usualSpacing(points) {
  const stride = Math.ceil(points.length / SAMPLE)
  const nearest = (point) =>
    points.reduce((least, other) => (other === point ? least : Math.min(least, (other.x - point.x) ** 2 + (other.y - point.y) ** 2)), Infinity)
  return Math.sqrt(median(points.filter((_, index) => index % stride === 0).map(nearest)))
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high)

/** For each point `{ x, y, radius, badge }`. A badge with no room moves aside; in a crowd, all are plain dots. */
export function arrange(points, spacing) {
  const dot = ({ x, y }) => ({ x, y, radius: clamp(spacing * 0.5, 3, 7), badge: false })
  // A small network often runs along a few streets, with room for badges on either side.
  if (points.length > FEW && spacing < (points.length > MANY ? 26 : 9)) return points.map(dot)

  const radius = points.length > FEW ? clamp(spacing * 0.42, SMALLEST_BADGE, BADGE) : BADGE
  const reach = 2 * radius + 1
  const cellOf = ({ x, y }, dx = 0, dy = 0) => `${Math.floor(x / reach) + dx},${Math.floor(y / reach) + dy}`
  const [counts, placed] = [new Map(), new Map()]
  for (const cell of points.map((point) => cellOf(point))) counts.set(cell, (counts.get(cell) ?? 0) + 1)

  function blocker(point) {
    for (let around = 0; around < 9; around++) {
      const near = placed.get(cellOf(point, (around % 3) - 1, Math.floor(around / 3) - 1))
      const found = near?.find(({ x, y }) => Math.hypot(x - point.x, y - point.y) < reach - 0.01)
      if (found) return found
    }
    return null
  }
  function claim({ x, y }) {
    const spot = { x, y, radius, badge: true }
    placed.set(cellOf(spot), [...(placed.get(cellOf(spot)) ?? []), spot])
    return spot
  }
  function aside(point) {
    const { x, y } = blocker(point)
    const away = Math.atan2(point.y - y, point.x - x)
    const tries = [0, 1, -1, 2, -2, 3, -3, 4, -4, 8, -8, 12].map((turn) => away + (turn * Math.PI) / 12)
    // No further than leaves its sensor's place beside it, so that a marker is never read as another street's.
    const farthest = reach + 1 - Math.hypot(point.x - x, point.y - y) / 2
    const free = tries
      .map((angle) => ({ x: x + reach * Math.cos(angle), y: y + reach * Math.sin(angle) }))
      .find((each) => Math.hypot(each.x - point.x, each.y - point.y) <= farthest && !blocker(each))
    return free ? claim(free) : dot(point)
  }

  const spots = points.map((point) => (counts.get(cellOf(point)) > CROWD ? dot(point) : blocker(point) ? null : claim(point)))
  return spots.map((spot, index) => spot ?? aside(points[index]))
}
