import { format } from '../clock.js'
import { html } from '../dom.js'
import { number } from '../numbers.js'
import { gettext } from '../words.js'
import { Chart, uPlot } from './chart.js'
import { Table } from './table.js'
import { timeAxis } from './ticks.js'

/** The index of the step that holds a time, or -1. */
export const stepAt = (columns, timeS) => columns?.start_s.findIndex((startS, index) => startS <= timeS && timeS < columns.end_s[index]) ?? -1

/** A step's start, no more exactly than its length needs. */
export function stepName(startS, endS) {
  const lengthS = endS - startS
  if (lengthS > 27 * 86_400) return format(startS, { month: 'long', year: 'numeric' })
  const day = { weekday: 'short', day: 'numeric', month: 'short', year: 'numeric' }
  return format(startS, lengthS > 22 * 3600 ? day : { dateStyle: 'medium', timeStyle: lengthS < 60 ? 'medium' : 'short' })
}

/**
 * Figures over time, with a legend that reads them out under the pointer, and a table.
 *
 *     const series = [{ key: 'lden_db', label: 'Lden', colour: '--accent' }]
 *     const chart = new TimeChart(element, { label, unit: 'dB(A)', series, limits: [{ value: 55, label, colour }] })
 *     chart.show({ start_s: [...], end_s: [...], lden_db: [61.2, null, ...] }) // steps that follow each other
 *
 * A series may have a `kind` (steps, line or bars), `dash`, `width`, a `factor` from its column to what is shown,
 * and a `lowKey`, which makes it a band from that column up to its own. `range` fixes the scale, as [low, high].
 */
export class TimeChart extends Chart {
  columns = { start_s: [], end_s: [] }
  #period = null
  #legend = new Map()
  #when = html('span', { class: 'quiet' })

  constructor(element, { label, unit = '', digits = 1, height = 220, series, limits = [], range, left = 48, ...more }) {
    // For charts that add to this one: painters, boxes in the legend, and where it and the table go.
    const { behind = () => {}, onToggle, legendIn = element, tableIn = element, labelled = true, hover = true } = more
    const legend = html('div', { class: 'chart-legend' })
    legendIn.append(legend)
    super(element, label)
    Object.assign(this, { series, unit, digits, table: new Table(tableIn, label) })
    legend.append(html('span', { class: 'quiet' }, unit), ...series.map((each) => this.#legendItem(each, onToggle)), this.#when)

    this.lines = series.flatMap((each) => [each.key, each.lowKey].filter(Boolean).map((key) => ({ ...each, key, of: each })))
    const bands = series.filter(({ lowKey }) => lowKey).map((each) => {
      const index = 1 + this.lines.findIndex(({ of }) => of === each)
      return { series: [index, index + 1], fill: () => this.colour(each.colour, 0.3) }
    })
    const scale = (plot, low, high) => {
      const values = [low, high, ...limits.map(({ value }) => value)].filter(Number.isFinite)
      return range ?? (values.length ? uPlot.rangeNum(Math.min(...values) - 1, Math.max(...values) + 1, 0.05, true) : [0, 100])
    }
    const draw = [this.painter((...tools) => this.#paintLimits(limits, ...tools))]
    const setCursor = [(plot) => this.point(plot.cursor.left >= 0 ? plot.posToVal(plot.cursor.left, 'x') : null)]
    const options = {
      height,
      bands,
      series: [{}, ...this.lines.map((line) => this.#look(line))],
      scales: { x: { time: false, range: () => this.#period ?? [null, null] }, y: { range: scale } },
      axes: [timeAxis(labelled), { size: left, space: 32, values: (plot, values) => values.map((value) => number(value, value % 1 ? 1 : 0)) }],
      padding: [10, 10, labelled ? 0 : 8, 0],
      cursor: { show: hover, y: false, points: { show: false }, drag: { x: false }, bind: { dblclick: () => null } },
      hooks: { drawClear: [this.painter(behind)], draw, setCursor: hover ? setCursor : [] },
    }
    this.start(options, this.#data())
  }

  /** By default over all the steps. */
  show(columns, startS = columns.start_s[0], endS = columns.end_s.at(-1)) {
    this.columns = columns
    this.#period = [startS, endS]
    this.plot.setData(this.#data())
    this.table.show(() => this.#rows())
  }

  /** Move the axis, and keep the figures. */
  zoom(startS, endS) {
    this.#period = [startS, endS]
    this.plot.setScale('x', { min: startS, max: endS })
  }

  hide(keys) {
    for (const [{ key }, { box }] of this.#legend) if (box) box.checked = !keys.includes(key)
    this.lines.forEach(({ of }, index) => this.plot.setSeries(index + 1, { show: !keys.includes(of.key) }))
  }

  /** Have the legend read out a time, or with null nothing. */
  point(timeS) {
    const index = timeS === null ? -1 : stepAt(this.columns, timeS)
    this.#when.textContent = index < 0 ? '' : stepName(this.columns.start_s[index], this.columns.end_s[index])
    for (const [each, { value }] of this.#legend) value.textContent = index < 0 ? '' : this.#text(each, index)
  }

  #text({ key, lowKey, factor = 1 }, index) {
    const values = [lowKey, key].filter(Boolean).map((name) => this.columns[name]?.[index] ?? null)
    return values.includes(null) ? '–' : values.map((value) => number(value * factor, this.digits)).join(' – ')
  }

  #rows() {
    const { start_s: startsS, end_s: endsS } = this.columns
    const headings = [gettext("From"), ...this.series.map(({ label, unit = this.unit }) => (unit ? `${label} (${unit})` : label))]
    return [headings, ...startsS.map((startS, index) => [stepName(startS, endsS[index]), ...this.series.map((each) => this.#text(each, index))])]
  }

  /** Each step is three points: its start, middle and end. uPlot draws through `undefined`, and stops at null. */
  #data() {
    const { start_s: startsS, end_s: endsS } = this.columns
    const points = ({ key, kind = 'steps', factor = 1 }) =>
      startsS.flatMap((_, index) => {
        const value = this.columns[key]?.[index] ?? null
        const shown = value === null ? null : value * factor
        return kind === 'steps' ? [shown, shown, shown] : [undefined, shown, undefined]
      })
    return [startsS.flatMap((startS, index) => [startS, (startS + endsS[index]) / 2, endsS[index]]), ...this.lines.map(points)]
  }

  #look({ colour, kind = 'steps', lowKey, dash, width = 1.5 }) {
    const ink = () => this.colour(colour)
    if (lowKey) return { stroke: 'transparent', points: { show: false } }
    if (kind === 'bars') return { fill: ink, width: 0, paths: uPlot.paths.bars({ size: [0.75, 60] }), points: { show: false } }
    // A step between two gaps may be narrower than a pixel, so it gets a dot.
    const alone = (plot, line) => {
      const values = plot.data[line]
      return [...values.keys()].filter((at) => at % 3 === 1 && values[at] !== null && (values[at - 3] ?? values[at + 3] ?? null) === null)
    }
    return { stroke: ink, width, dash, points: { show: false, filter: alone, size: 2 * width + 1, width: 0, fill: ink } }
  }

  #legendItem(each, onToggle) {
    const swatch = html('i', {
      class: each.lowKey || each.kind === 'bars' ? (each.kind ?? 'band') : each.dash ? 'dashed' : 'line',
      style: { color: each.colour.startsWith('--') ? `var(${each.colour})` : each.colour },
    })
    const box = onToggle && html('input', { type: 'checkbox', checked: '', onchange: () => onToggle(each.key, box.checked) })
    const value = html('b', { 'aria-hidden': true })
    this.#legend.set(each, { box, value })
    return html(box ? 'label' : 'span', {}, box ?? '', swatch, each.label, value)
  }

  #paintLimits(limits, context, { y, width }) {
    context.setLineDash([5, 4])
    context.textAlign = 'right'
    for (const { value, label, colour = '--ink' } of limits) {
      context.strokeStyle = context.fillStyle = this.colour(colour)
      context.beginPath()
      context.moveTo(0, y(value))
      context.lineTo(width, y(value))
      context.stroke()
      context.fillText(label ?? '', width - 4, y(value) - 4)
    }
  }
}
