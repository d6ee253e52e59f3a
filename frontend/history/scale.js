import { colourOf, readableOn } from '../colours.js'
import { html } from '../dom.js'
import { number } from '../numbers.js'

/** The key to a run of colours. */
export const scaleKey = ({ colours, low, high, unit }) =>
  html('p', { class: 'scale-key quiet small' }, number(low), html('i', { style: { background: `linear-gradient(90deg, ${colours})` } }), `${number(high)} ${unit}`)

/** The style of a cell that shows a value of an indicator. */
export function cellStyle(value, indicator) {
  if (!Number.isFinite(value)) return {}
  const rgb = colourOf(value, indicator)
  return { 'background-color': `rgb(${rgb})`, color: readableOn(rgb) }
}
