import { Chart } from '../charts/chart.js'
import { COLOURS, isLevel, paintFrames } from '../charts/frames.js'
import { Table } from '../charts/table.js'
import { timeAxis } from '../charts/ticks.js'
import { span } from '../clock.js'
import { byId } from '../dom.js'
import { number } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { bandAxis, bandName } from './bands.js'
import { Feed } from './feed.js'
import { LEFT_PX } from './levels.js'
import { scaleKey } from './scale.js'
import { get, page } from './sensor.js'
import { iso } from './view.js'

const [LIVE_S, MAX_FINE_S, MAX_S] = [120, 300, 1800]
const FINE_PERIOD_S = 0.125

/** Each band's level over time: of the view's period if that is short, and otherwise of the newest minutes. */
export class Spectrogram extends Chart {
  #picture = document.createElement('canvas')
  #answer = null

  constructor(view) {
    const label = gettext("Level of each frequency band over time")
    super(byId('bands-chart'), label)
    Object.assign(this, { view, table: new Table(byId('bands-table'), label) })
    const bandsHz = () => this.#answer?.frames.bands_hz ?? []
    const scales = { x: { time: false }, y: { range: () => [-0.5, Math.max(bandsHz().length, 1) - 0.5] } }
    const axes = [timeAxis(), { ...bandAxis(bandsHz, 16), size: LEFT_PX }]
    const hooks = { draw: [this.painter((...tools) => this.#paint(...tools))] }
    this.start({ height: 230, series: [{}, {}], scales, axes, hooks }, [[], []])
    this.feed = new Feed(['bands'], (...question) => this.#fetch(...question), (answer) => this.#show(answer))
  }

  update() {
    const follows = this.view.lengthS <= MAX_S
    const newestS = this.view.extent.lastS ?? this.view.endS
    const [startS, endS] = follows ? [this.view.startS, this.view.endS] : [newestS - LIVE_S, newestS]
    byId('bands-surface').hidden = !follows
    if (follows) this.plot.setScale('x', { min: startS, max: endS })
    this.feed.ask({ startS, endS, follows })
  }

  async #fetch({ startS, endS, follows }, signal) {
    const periodS = page.fine && endS - startS <= MAX_FINE_S ? FINE_PERIOD_S : 1
    return { startS, endS, follows, frames: await get('frames', { start: iso(startS), end: iso(endS), period_s: periodS }, signal) }
  }

  #show(answer) {
    const { startS, endS, follows, frames } = (this.#answer = answer)
    const about = follows
      ? gettext("%(period)s, in steps of %(step)s s.")
      : gettext("The newest two minutes, in steps of %(step)s s. Zoom the history to 30 minutes or less to see that period here.")
    byId('bands-about').textContent = fill(about, { period: span(startS, endS), step: number(frames.period_s, frames.period_s % 1 ? 3 : 0) })
    byId('bands-key').replaceChildren()
    if (!frames.levels_db.some((row) => row.some(isLevel))) return gettext("There are no frames from this period.")
    if (frames.bands_hz.length < 2) return gettext("The sensor sent one level, and no frequency bands.")
    const [low, high] = paintFrames(this.#picture, frames)
    byId('bands-key').append(scaleKey({ colours: COLOURS, low, high, unit: frames.weighting === 'A' ? 'dB(A)' : 'dB' }))
    this.plot.setData([[startS, endS], [null, null]])
    this.table.show(() => [
      [gettext("Band"), gettext("Lowest (dB)"), gettext("Highest (dB)")],
      ...frames.bands_hz.map((bandHz, band) => {
        const levelsDb = frames.levels_db.map((row) => row[band]).filter(isLevel)
        return [bandName(bandHz), number(Math.min(...levelsDb), 1), number(Math.max(...levelsDb), 1)]
      }),
    ])
  }

  #paint(context, { x, height }) {
    if (!this.#answer) return
    const [left, right] = [this.#answer.startS, this.#answer.endS].map(x)
    context.imageSmoothingEnabled = this.#picture.width > right - left // or dropped columns would hide short sounds
    context.drawImage(this.#picture, left, 0, right - left, height)
  }
}
