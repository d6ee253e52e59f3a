import { Chart, uPlot } from '../charts/chart.js'
import { Table } from '../charts/table.js'
import { html } from '../dom.js'

/** A small titled bar chart that does not change, with its table. `names` are the bars', and `text` words a value. */
export function bars({ title, heading, names, values, range, axis, text }) {
  const element = html('div', {}, html('h3', {}, title))
  const chart = new Chart(element, title)
  const series = { fill: () => chart.colour('--accent'), fillTo: range[0], width: 0, paths: uPlot.paths.bars({ size: [0.8, 40] }), points: { show: false } }
  const scales = { x: { time: false, range: [-0.6, values.length - 0.4] }, y: { range } }
  const axes = [{ grid: { show: false }, size: 24, ...axis }, { size: 44, splits: () => range, values: () => range.map(text) }]
  chart.start({ height: 110, series: [{}, series], scales, axes, padding: [10, 2, 0, 0] }, [[...values.keys()], values])
  new Table(element, title).show(() => [[heading, title], ...names.map((name, index) => [name, text(values[index] ?? NaN)])])
  return element
}
