import { Chart } from '../charts/chart.js'
import { Table } from '../charts/table.js'
import { timeAxis } from '../charts/ticks.js'
import { stepAt, stepName } from '../charts/time.js'
import { number, percent } from '../numbers.js'
import { gettext } from '../words.js'
import { MAIN_SOURCES, sourceColour, sources } from './sensor.js'

const [LANE_PX, TRACK_PX, AXIS_PX] = [32, 15, 42]
const NOTICED = 0.03 // of some step, for a lesser source to get a lane

/** A lane for each source. A bar's height is the share of its step in which the source is heard. */
export class Lanes extends Chart {
  #history = null
  #shown = MAIN_SOURCES
  #step = -1

  constructor(element, tableIn, leftPx) {
    const label = gettext("When each source is heard")
    super(element, label)
    this.table = new Table(tableIn, label, gettext("Sources as a table"))
    const scales = { x: { time: false }, y: { range: [0, 1] } }
    const hooks = { draw: [this.painter((...tools) => this.#paint(...tools))] }
    this.start({ height: this.#height, series: [{}, {}], scales, axes: [timeAxis(), { show: false }], padding: [0, 10, 0, leftPx], hooks }, [[], []])
  }

  get #height() {
    return this.#shown.length * LANE_PX + AXIS_PX + 2
  }

  show(history) {
    this.#history = history
    const shares = (source) => history[`presence_${source}`] ?? []
    this.#shown = Object.keys(sources).filter((source) => MAIN_SOURCES.includes(source) || shares(source).some((share) => share >= NOTICED))
    this.plot.setSize({ width: this.plot.width, height: this.#height })
    this.table.show(() => [
      [gettext("From"), ...this.#shown.map((source) => sources[source].label), gettext("Wind or rain (s)"), gettext("Excluded (s)")],
      ...history.start_s.map((startS, index) => [
        stepName(startS, history.end_s[index]),
        ...this.#shown.map((source) => percent(shares(source)[index])),
        ...[history.weather_s, history.excluded_s].map((timesS) => number(timesS[index])),
      ]),
    ])
  }

  zoom(startS, endS) {
    this.plot.setScale('x', { min: startS, max: endS })
  }

  /** Have the lanes read out a time, or with null nothing. */
  point(timeS) {
    const step = timeS === null ? -1 : stepAt(this.#history, timeS)
    if (step !== this.#step) this.plot.redraw(false)
    this.#step = step
  }

  #paint(context, { x, width }) {
    const { start_s: startsS = [], end_s: endsS } = this.#history ?? {}
    this.#shown.forEach((source, lane) => {
      const [shares, bottom] = [this.#history?.[`presence_${source}`] ?? [], (lane + 1) * LANE_PX]
      const [track, bars] = [new Path2D(), new Path2D()]
      startsS.forEach((startS, index) => {
        if (!Number.isFinite(shares[index])) return
        const across = Math.max(x(endsS[index]) - x(startS), 1)
        track.rect(x(startS), bottom, across, -TRACK_PX)
        if (shares[index]) bars.rect(x(startS), bottom, across, -Math.max(shares[index] * TRACK_PX, 1))
      })
      context.fillStyle = this.colour(sourceColour(source), 0.13)
      context.fill(track)
      context.fillStyle = this.colour(sourceColour(source))
      context.fill(bars)
      const share = shares[this.#step]
      context.fillStyle = this.colour('--ink')
      context.fillText(`${sources[source].label}  ${Number.isFinite(share) ? percent(share) : ''}`, 3, bottom - TRACK_PX - 3, width)
    })
  }
}
