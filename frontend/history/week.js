import { hourName, midnight, span, weekdayName } from '../clock.js'
import { byId, html } from '../dom.js'
import { shown } from '../numbers.js'
import { gettext } from '../words.js'
import { Feed } from './feed.js'
import { cellStyle, scaleKey } from './scale.js'
import { get, indicators } from './sensor.js'
import { iso } from './view.js'

const [MIN_DAYS, MAX_DAYS] = [28, 365]
const HOURS = [...Array(24).keys()]

/** An indicator by hour and weekday, over the four weeks up to the view's end, or all of a longer view. */
export class Week {
  #key = null

  constructor(view) {
    this.view = view
    const fetch = async ([startS, endS], signal) => ({ startS, endS, week: await get('week', { start: iso(startS), end: iso(endS) }, signal) })
    this.feed = new Feed(['week'], fetch, (answer) => this.#show(answer))
  }

  update() {
    const { startS, endS, extent, choices } = this.view
    const lastS = Math.max(Math.min(endS, extent.lastS ?? endS), startS + 1) - 1
    const fromS = Math.max(Math.min(midnight(startS), midnight(lastS, 1 - MIN_DAYS)), midnight(lastS, 1 - MAX_DAYS))
    this.feed.ask([fromS, midnight(lastS, 1)])
    if (this.#key !== choices.week) this.feed.redraw()
  }

  #show({ startS, endS, week }) {
    const indicator = indicators[(this.#key = this.view.choices.week)]
    const values = week[indicator.key]
    byId('week-about').textContent = span(startS, endS)
    if (!values.flat().some(Number.isFinite)) return gettext("There is no data for this in these weeks.")
    const heading = (hour) => html('th', { scope: 'col', 'aria-label': hourName(hour) }, html('span', {}, `${hour}`))
    const cell = (value, day, hour) => {
      const text = shown(value, indicator)
      const title = `${weekdayName(day)} ${hourName(hour)}: ${text} ${indicator.unit}`
      return html('td', { title, style: cellStyle(value, indicator) }, html('span', {}, text))
    }
    const row = (hours, day) =>
      html('tr', {}, html('th', { scope: 'row', 'aria-label': weekdayName(day) }, weekdayName(day, 'short')), ...hours.map((value, hour) => cell(value, day, hour)))
    const table = html(
      'table',
      { 'aria-label': `${indicator.label} (${indicator.unit})` },
      html('thead', {}, html('tr', {}, html('td'), ...HOURS.map(heading))),
      html('tbody', {}, ...values.map(row)),
    )
    byId('week-grid').replaceChildren(table, scaleKey(indicator))
  }
}
