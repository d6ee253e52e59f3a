import { readableOn, token } from '../colours.js'
import { isStale, MAIN_SOURCES } from './readings.js'

const TURN = 2 * Math.PI
const ARC = TURN / 3 - 0.22

/** The theme's colours, read once for a whole drawing. */
export const palette = () =>
  Object.fromEntries(['paper', 'well', 'ink', 'quiet', 'line', 'edge', 'casing', 'font', ...MAIN_SOURCES].map((name) => [name, token(name)]))

export function circle(context, { x, y }, radius) {
  context.beginPath()
  context.arc(x, y, radius, 0, TURN)
}

/** A value on its colour, in a ring of three gauges: traffic above, voices to the right, birds to the left. */
export function drawBadge(context, spot, sensor, scale, theme) {
  const { x, y, radius } = spot
  const [value, stale] = [sensor[scale.key], isStale(sensor)]
  const rgb = stale ? null : scale.colour(value)
  const ringed = !stale && !scale.isChange && Number.isFinite(sensor.presence_traffic)
  const ring = radius * 0.2

  circle(context, spot, ringed ? radius - 0.5 : radius * 0.84)
  Object.assign(context, { fillStyle: theme.paper, strokeStyle: stale ? theme.quiet : theme.casing, lineWidth: stale ? 1.4 : 1, lineCap: 'butt' })
  context.fill()
  if (stale) context.setLineDash([3, 3])
  context.stroke()
  if (stale) context.setLineDash([])

  context.lineWidth = ring
  for (const [index, source] of ringed ? MAIN_SOURCES.entries() : []) {
    const middle = (index * TURN) / 3 - TURN / 4
    for (const [share, colour] of [[1, theme.line], [sensor[`presence_${source}`], theme[source]]]) {
      if (!(share >= 0.02)) continue
      context.beginPath()
      context.arc(x, y, radius - 1.5 - ring / 2, middle - (ARC * share) / 2, middle + (ARC * share) / 2)
      context.strokeStyle = colour
      context.stroke()
    }
  }

  if (rgb) {
    circle(context, spot, ringed ? radius - ring - 2.6 : radius * 0.84 - 2)
    Object.assign(context, { fillStyle: `rgb(${rgb})`, strokeStyle: theme.casing, lineWidth: 0.8 })
    context.fill()
    context.stroke()
  }
  const font = `650 ${Math.max(radius * 0.55, 9.5).toFixed(1)}px ${theme.font}`
  if (theme.fontInUse !== font) Object.assign(context, { font: (theme.fontInUse = font), textAlign: 'center', textBaseline: 'middle' })
  context.fillStyle = rgb ? readableOn(rgb) : theme.quiet
  context.fillText(scale.text(value), x, y + 0.5, radius * 1.3)
}

export function drawDot(context, spot, sensor, scale, theme) {
  const rgb = isStale(sensor) ? null : scale.colour(sensor[scale.key])
  circle(context, spot, rgb ? spot.radius : spot.radius * 0.6)
  context.fillStyle = rgb ? `rgb(${rgb})` : theme.paper
  context.strokeStyle = rgb ? theme.casing : theme.edge
  context.lineWidth = 0.8
  context.fill()
  context.stroke()
}
