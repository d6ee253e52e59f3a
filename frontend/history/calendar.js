import { Table } from '../charts/table.js'
import { stepAt } from '../charts/time.js'
import { date, format, midnight, monthStart, now, weekdayName } from '../clock.js'
import { byId, html } from '../dom.js'
import { percent, shown } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { Feed } from './feed.js'
import { around, weekday } from './periods.js'
import { cellStyle, scaleKey } from './scale.js'
import { get, indicators } from './sensor.js'
import { iso } from './view.js'

const MONTHS = 12
const THIN = 0.5 // a day with less coverage is marked
const MOVES = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 }

/** An indicator for each day: the newest twelve months, or the twelve before them that hold the view. */
export class Calendar {
  #key = null
  #days = []

  constructor(view) {
    this.view = view
    this.table = new Table(byId('calendar-table'), gettext("Each day"))
    const fetch = async ([startS, endS], signal) => ({ startS, endS, days: await get('history', { start: iso(startS), end: iso(endS), step: 'day' }, signal) })
    this.feed = new Feed(['calendar'], fetch, (answer) => this.#show(answer))
    byId('months').addEventListener('keydown', (event) => {
      const index = this.#days.findIndex(({ button }) => button === event.target)
      if (index < 0 || !(event.key in MOVES)) return
      event.preventDefault()
      this.#days[index + MOVES[event.key]]?.button.focus()
    })
  }

  update() {
    const { extent, choices } = this.view
    const firstS = monthStart(extent.firstS ?? now())
    let endS = monthStart((extent.lastS ?? now()) - 1, 1)
    while (monthStart(endS, -MONTHS) > Math.max(this.view.endS - 1, firstS)) endS = monthStart(endS, -MONTHS)
    this.feed.ask([Math.min(Math.max(monthStart(endS, -MONTHS), firstS), monthStart(endS, -1)), endS])
    if (this.#key !== choices.calendar) this.feed.redraw()
    this.#markView()
  }

  #show({ startS, endS, days }) {
    const indicator = indicators[(this.#key = this.view.choices.calendar)]
    if (!days.coverage.some(Boolean)) return gettext("There is no data in these months.")
    this.#days = []
    const months = []
    for (let monthS = startS; monthS < endS; monthS = monthStart(monthS, 1)) months.push(this.#month(monthS, days, indicator))
    byId('months').replaceChildren(...months)
    byId('calendar-key').replaceChildren(scaleKey(indicator))
    this.#markView()
    this.table.show(() => [
      [gettext("Date"), `${indicator.label} (${indicator.unit})`, gettext("Coverage")],
      ...days.start_s.flatMap((dayS, index) => (days.coverage[index] ? [[date(dayS), shown(days[indicator.key][index], indicator), percent(days.coverage[index])]] : [])),
    ])
  }

  #month(monthS, days, indicator) {
    const [, endS] = around('month', monthS)
    const buttons = []
    for (let dayS = monthS; dayS < endS; dayS = midnight(dayS, 1)) buttons.push(this.#day(dayS, days, indicator))
    buttons[0].style.gridColumnStart = weekday(monthS) + 1
    const name = html('button', { id: `month-${monthS}`, class: 'plain small', onclick: () => this.#zoom('month', monthS) }, format(monthS, { month: 'long', year: 'numeric' }))
    const letters = Array.from({ length: 7 }, (_, day) => html('span', { 'aria-hidden': true }, weekdayName(day, 'narrow')))
    return html('div', { class: 'month' }, name, ...letters, ...buttons)
  }

  #day(dayS, days, indicator) {
    const index = stepAt(days, dayS)
    const [value, coverage] = [days[indicator.key][index], days.coverage[index] ?? 0]
    const values = { date: format(dayS, { dateStyle: 'full' }), value: `${shown(value, indicator)} ${indicator.unit}`, coverage: percent(coverage) }
    const title = fill(Number.isFinite(value) ? gettext("%(date)s: %(value)s, coverage %(coverage)s") : gettext("%(date)s: no data"), values)
    const look = { class: Number.isFinite(value) && coverage < THIN ? 'day thin' : 'day', style: cellStyle(value, indicator) }
    const button = html('button', { id: `day-${dayS}`, title, 'aria-label': title, ...look, onclick: () => this.#zoom('day', dayS) }, format(dayS, { day: 'numeric' }))
    this.#days.push({ dayS, button })
    return button
  }

  #zoom(unit, timeS) {
    this.view.show(...around(unit, timeS))
    byId('history').scrollIntoView({ block: 'nearest' })
  }

  /** The days are one stop of the Tab key, and arrows move among them. */
  #markView() {
    const [firstS, focusS] = [this.view.startS, this.view.focusS].map((timeS) => midnight(timeS))
    const isShort = this.view.endS <= midnight(firstS, 8) // an outline on every day would say nothing
    const stop = this.#days.find(({ dayS }) => dayS === focusS) ?? this.#days[0]
    for (const day of this.#days) {
      day.button.tabIndex = day === stop ? 0 : -1
      day.button.classList.toggle('shown', firstS <= day.dayS && day.dayS < this.view.endS && isShort)
    }
  }
}
