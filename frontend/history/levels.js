import { TimeChart, stepAt } from '../charts/time.js'
import { format, length, seconds, span } from '../clock.js'
import { byId, html } from '../dom.js'
import { number, signed } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'
import { Feed } from './feed.js'
import { Lanes } from './lanes.js'
import { get } from './sensor.js'
import { MAX_USUAL_S, compare, usualColumns, verdict } from './usual.js'

export const LEFT_PX = 40 // as `--axis` in css/history.css
const FLAG_PX = 6
const STEPS = { hour: gettext("By the hour"), day: gettext("By the day"), month: gettext("By the month") }
const SERIES = {
  usual: { key: 'usual_high_db', lowKey: 'usual_low_db', label: gettext("Usual range"), colour: '--quiet' },
  spread: { key: 'la10_db', lowKey: 'la90_db', label: gettext("LA90 to LA10"), colour: '--spread' },
  lamax: { key: 'lamax_db', label: 'LAmax', colour: '--peak', width: 1 },
  laeq: { key: 'laeq_db', label: 'LAeq', colour: '--accent' },
}

/** The level history over its source lanes, and how it compares with the usual. */
export class Levels {
  #exclusions = []

  constructor(view, onShow) {
    Object.assign(this, { view, onShow })
    const [stage, tableIn] = [byId('history-charts'), byId('history-tables')]
    this.chart = new TimeChart(stage, {
      ...{ label: gettext("Sound level over time"), unit: 'dB(A)', series: Object.values(SERIES), height: 250, left: LEFT_PX },
      ...{ legendIn: byId('history-legend'), tableIn, labelled: false, hover: false },
      behind: (...tools) => this.#paintFlags(...tools),
      onToggle: (key, on) => view.choose(Object.keys(SERIES).find((name) => SERIES[name].key === key), on ? 'on' : 'off'),
    })
    this.lanes = new Lanes(stage, tableIn, LEFT_PX)
    this.feed = new Feed(['history'], (...question) => this.#fetch(...question), (answer) => this.#show(answer))
  }

  update() {
    const { startS, endS, choices, period } = this.view
    this.chart.hide(Object.keys(SERIES).filter((name) => choices[name] === 'off').map((name) => SERIES[name].key))
    for (const chart of [this.chart, this.lanes]) chart.zoom(startS, endS)
    this.feed.ask({ period, startS, endS })
    this.point(null)
  }

  /** Read out a time under the pointer; with null, the cursor. */
  point(timeS) {
    const { view } = this
    for (const chart of [this.chart, this.lanes]) chart.point(timeS ?? (view.holds(view.atS) ? view.atS : null))
    const levelDb = this.chart.columns.laeq_db?.[stepAt(this.chart.columns, view.focusS)]
    const moment = format(view.focusS, { dateStyle: 'full', timeStyle: 'medium' })
    byId('cursor').textContent = view.holds(view.atS) ? moment : gettext("Click the chart to choose a moment.")
    const level = Number.isFinite(levelDb) ? `${number(levelDb, 1)} dB(A)` : gettext("No data")
    const ariaValueText = `${moment}, ${level}`
    Object.assign(byId('history-surface'), { ariaValueMin: view.startS, ariaValueMax: view.endS, ariaValueNow: view.focusS, ariaValueText })
  }

  async #fetch({ period, startS, endS }, signal) {
    const resources = ['history', 'exclusions', ...(endS - startS <= MAX_USUAL_S ? ['usual'] : [])]
    const [history, { exclusions }, usual] = await Promise.all(resources.map((resource) => get(resource, period, signal)))
    return { history, exclusions, usual, startS, endS }
  }

  #show({ history, exclusions, usual, startS, endS }) {
    this.#exclusions = exclusions
    this.chart.show({ ...history, ...usualColumns(history, usual) }, this.view.startS, this.view.endS)
    this.lanes.show(history)
    this.onShow(history, exclusions)
    this.point(null)
    byId('weather-key').hidden = !history.weather_s.some(Boolean)
    byId('excluded-key').hidden = !exclusions.length
    byId('step').textContent = STEPS[history.step] ?? fill(gettext("Steps of %(length)s"), { length: length(history.step) })
    const measured = history.laeq_db.some(Number.isFinite)
    byId('verdict').replaceChildren(...(measured ? this.#words(history, usual, startS, endS) : []))
    if (!measured && !exclusions.length) return gettext("Nothing was measured in this period.")
  }

  #words(history, usual, startS, endS) {
    const note = (...parts) => html('p', { class: 'quiet' }, ...parts)
    if (!usual) return [note(gettext("Zoom in to 8 days or less to compare with the usual level."))]
    const found = compare(history, usual)
    if (!found) return [note(gettext("There are too few earlier days to say what is usual at these hours."))]
    const { levelDb, lowDb, highDb, days, worst } = found
    const basis = ngettext(
      "%(level)s dB(A), where %(days)s similar day in the four weeks before had %(low)s to %(high)s.",
      "%(level)s dB(A), where %(days)s similar days in the four weeks before had %(low)s to %(high)s.",
      days,
    )
    const onclick = () => this.view.show(worst.startS, worst.endS)
    const hour = worst && fill(gettext("Most unusual hour: %(hour)s (%(difference)s dB)"), { hour: span(worst.startS, worst.endS), difference: signed(worst.differenceDb) })
    return [
      html('p', { class: 'lead', 'data-unusual': levelDb > highDb && found.differenceDb >= 3 }, verdict(found, startS, endS)),
      note(fill(basis, { level: number(levelDb), days, low: number(lowDb), high: number(highDb) }), ' ', worst && html('button', { id: 'worst-hour', class: 'link', onclick }, hour)),
    ]
  }

  /** Wind or rain along the top, and excluded time hatched. */
  #paintFlags(context, { x, width, height }) {
    const { start_s: startsS = [], end_s: endsS, weather_s: weatherS } = this.chart?.columns ?? {}
    const weather = new Path2D()
    startsS.forEach((startS, index) => {
      const share = weatherS[index] / (endsS[index] - startS)
      if (share) weather.rect(x(startS), 0, Math.max(x(endsS[index]) - x(startS), 1), 2 + share * FLAG_PX)
    })
    if (!startsS.length) return
    context.fillStyle = this.chart.colour('--weather')
    context.fill(weather)

    context.beginPath()
    for (const { start, end } of this.#exclusions) context.rect(x(seconds(start)), 0, Math.max(x(seconds(end)) - x(seconds(start)), 2), height)
    context.clip()
    context.fillStyle = this.chart.colour('--warning-paper', 0.6)
    context.fill()
    context.beginPath()
    for (let left = -height; left < width; left += 9) {
      context.moveTo(left, height)
      context.lineTo(left + height, 0)
    }
    context.strokeStyle = this.chart.colour('--warning', 0.3)
    context.stroke()
  }
}
