const channels = (hex) => [1, 3, 5].map((index) => parseInt(hex.slice(index, index + 2), 16))

/** [red, green, blue] at a position from 0 to 1 along evenly spaced colours. */
export function blend(colours, position) {
  const scaled = Math.min(Math.max(position, 0), 1) * (colours.length - 1)
  const index = Math.min(Math.floor(scaled), colours.length - 2)
  const [from, to] = [colours[index], colours[index + 1]].map(channels)
  return from.map((value, channel) => Math.round(value + (to[channel] - value) * (scaled - index)))
}

export function readableOn(rgb) {
  const [red, green, blue] = rgb.map((value) => (value / 255) ** 2.2)
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? '#000' : '#fff'
}
