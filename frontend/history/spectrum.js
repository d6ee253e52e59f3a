import { Chart, uPlot } from '../charts/chart.js'
import { isLevel } from '../charts/frames.js'
import { Table } from '../charts/table.js'
import { byId } from '../dom.js'
import { locale, number } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'
import { bandAxis, bandName } from './bands.js'
import { Feed } from './feed.js'
import { get } from './sensor.js'

/** The mean level of each band in the period, with tones flagged. */
export class Spectrum extends Chart {
  #bandsHz = []
  #weighting = null

  constructor(view) {
    const label = gettext("Mean level of each frequency band")
    super(byId('spectrum-chart'), label)
    Object.assign(this, { view, table: new Table(byId('spectrum-table'), label) })
    const bars = (colour) => ({ fill: () => this.colour(colour), fillTo: (plot) => plot.scales.y.min, width: 0, paths: uPlot.paths.bars({ size: [0.78, 40] }), points: { show: false } })
    const scales = {
      x: { time: false, range: () => [-0.6, this.#bandsHz.length - 0.4] },
      y: { range: (plot, low, high) => [Math.max(Math.floor(low / 10 - 0.3), Math.floor(high / 10) - 6) * 10, Math.ceil(high / 10 + 0.5) * 10] },
    }
    const axes = [{ ...bandAxis(() => this.#bandsHz, 34), size: 26 }, { size: 36, space: 28, values: (plot, values) => values.map((value) => number(value)) }]
    const hooks = { draw: [this.painter((...tools) => this.#nameTones(...tools))] }
    this.start({ height: 220, series: [{}, bars('--spread'), bars('--peak')], scales, axes, hooks }, [[], [], []])
    this.feed = new Feed(['spectrum'], (period, signal) => get('spectrum', period, signal), (answer) => this.#show(answer))
  }

  update() {
    this.feed.ask(this.view.period)
    if (this.#weighting !== this.view.choices.weighting) this.feed.redraw()
  }

  #show({ bands_hz: bandsHz, levels_db: plainDb, a_weighted_db: weightedDb, tones_hz: tonesHz }) {
    this.#weighting = this.view.choices.weighting
    if (!plainDb.some(isLevel)) return gettext("There is no spectrum for this period.")
    this.#bandsHz = bandsHz
    const isTone = (index) => tonesHz.includes(bandsHz[index])
    const levelsDb = this.#weighting === 'A' ? weightedDb : plainDb
    const only = (tones) => levelsDb.map((levelDb, index) => (isLevel(levelDb) && isTone(index) === tones ? levelDb : null))
    this.plot.setData([[...bandsHz.keys()], only(false), only(true)])
    const found = ngettext("A tone stands out at %(bands)s.", "Tones stand out at %(bands)s.", tonesHz.length)
    byId('tones').textContent = tonesHz.length ? fill(found, { bands: new Intl.ListFormat(locale).format(tonesHz.map(bandName)) }) : gettext("No tone stands out.")
    byId('tones').className = tonesHz.length ? 'callout warning' : 'quiet'
    this.table.show(() => [
      [gettext("Band"), 'dB', 'dB(A)', gettext("Tone")],
      ...bandsHz.map((bandHz, index) => [bandName(bandHz), number(plainDb[index], 1), number(weightedDb[index], 1), isTone(index) ? gettext("Yes") : '']),
    ])
  }

  #nameTones(context, { x, y }) {
    Object.assign(context, { fillStyle: this.colour('--ink'), textAlign: 'center' })
    this.plot.data[2].forEach((levelDb, index) => levelDb !== null && context.fillText(bandName(this.#bandsHz[index]), x(index), y(levelDb) - 5))
  }
}
