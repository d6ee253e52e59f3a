const parsed = {}
const channels = (hex) => (parsed[hex] ??= [1, 3, 5].map((index) => parseInt(hex.slice(index, index + 2), 16)))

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

/** [red, green, blue] for a value of an indicator, as `Indicator.describe()` gives it. */
export const colourOf = (value, { colours, factor, low, high }) => blend(colours, (value * factor - low) / (high - low))

/** For a change, from a fall to a rise. Blue and red-brown stay apart for colour-blind readers. */
export const DIVERGING = ['#0b4a82', '#3f8cc4', '#abd0e6', '#f3f1ec', '#f8c19b', '#dd6f3e', '#8f2310']

/** A colour of theme.css, such as `ink`, for a canvas. */
export const token = (name, element = document.documentElement) => getComputedStyle(element).getPropertyValue(`--${name}`).trim()

/** A canvas must be drawn again when the theme turns light or dark, which printing can cause too. */
export const onThemeChange = (redraw) => matchMedia('screen and (prefers-color-scheme: dark)').addEventListener('change', redraw)
