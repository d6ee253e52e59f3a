import { byId, html } from '../dom.js'

export function showLegend({ label, unit, explanation, low, high, colours }) {
  const ticks = [0, 1, 2, 3, 4, 5].map((step) => html('span', {}, `${low + ((high - low) * step) / 5}`))
  byId('legend').replaceChildren(
    html('h2', {}, label, ' ', html('span', { class: 'quiet small' }, unit)),
    html('p', { class: 'quiet small explanation' }, explanation),
    html('div', { class: 'ramp', style: { background: `linear-gradient(90deg, ${colours})` } }),
    html('div', { class: 'ticks quiet small' }, ...ticks),
    html('p', { class: 'quiet small' }, 'Last minute. ', html('span', { class: 'marker stale' }), 'Silent or paused'),
  )
}
