import { readableOn } from '../colours.js'
import { byId, html } from '../dom.js'
import { locale, number, percent } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { isStale, MAIN_SOURCES } from './readings.js'
import { Scale } from './scale.js'
import { indicators, site } from './site.js'
import { change, view } from './view.js'

const PAGE = 50
const alphabet = new Intl.Collator(locale, { numeric: true })

function chip(value, scale, stale) {
  const rgb = stale ? null : scale.colour(value)
  return html('span', { class: 'chip', style: rgb && { background: `rgb(${rgb})`, color: readableOn(rgb) } }, scale.text(value))
}

/** After the rank and the name: `{ id, key, label, cell }`. `id` goes in the address, and `key` is sorted by. */
function columnsFor(scale) {
  const coloured = (id, key, label, by) => ({ id, key, label, cell: (sensor) => chip(sensor[key], by, isStale(sensor)) })
  const share = (key, label, source) => ({
    ...{ id: key, key, label },
    cell: (sensor) => html('span', { class: 'gauge', 'data-source': source, style: { '--share': `${(sensor[key] ?? 0) * 100}%` } }, percent(sensor[key])),
  })
  const coverage = view.time ? [share('coverage', gettext("Coverage"), 'none')] : []
  if (scale.isChange) {
    const plain = new Scale(indicators.get(scale.key))
    return [coloured('a', 'a', 'A', plain), coloured('b', 'b', 'B', plain), coloured('value', scale.key, gettext("Change"), scale), ...coverage]
  }
  const sources = MAIN_SOURCES.map((source) => share(`presence_${source}`, site.sources[source], source))
  return [coloured('value', scale.key, scale.unit, scale), ...sources.filter(({ key }) => key !== scale.key), ...coverage]
}

/** The sensors in rank order. It is also how a keyboard or a screen reader reaches them. */
export class Table {
  #rows = new Map() // kept from one update to the next, so that focus stays
  #count = PAGE
  #heading = ''
  #last = null

  constructor() {
    byId('more-sensors').addEventListener('click', () => {
      const first = this.#count
      this.#count += PAGE
      this.show(...this.#last)
      byId('sensors').tBodies[0].rows[first].querySelector('button').focus()
    })
  }

  /** With `isUpdate`, rows do not change places under a pointer or a keyboard's focus. */
  show(sensors, scale, isUpdate = false) {
    this.#last = [sensors, scale]
    const [body, columns] = [byId('sensors').tBodies[0], columnsFor(scale)]
    const wanted = view.sort ?? '-value'
    const column = [{ id: 'name' }, ...columns].find(({ id }) => id === wanted.replace('-', '')) ?? columns.find(({ id }) => id === 'value')
    const way = wanted.startsWith('-') ? -1 : 1
    this.#showHeading(columns, column.id, way)
    byId('table-title').textContent = scale.label

    const valueOf = (sensor) => (isStale(sensor) ? null : sensor[column.key])
    const byName = (a, b) => alphabet.compare(a.name, b.name)
    const byValue = (a, b) => (valueOf(a) === null) - (valueOf(b) === null) || way * (valueOf(a) - valueOf(b)) || byName(a, b)
    const ranked = sensors.toSorted(column.id === 'name' ? (a, b) => way * byName(a, b) : byValue)
    const held = isUpdate && body.matches(':hover, :has(:focus-visible)') && ranked.length > 0
    const rows = new Map()
    ranked.forEach((sensor, index) => {
      if (held ? this.#rows.has(sensor.sensor) : index < this.#count) rows.set(sensor.sensor, this.#row(sensor, index + 1, columns))
    })
    this.#rows.forEach((row, slug) => rows.has(slug) || row.remove())
    this.#rows = rows
    const focused = body.contains(document.activeElement) && document.activeElement
    if (!held) [...rows.values()].forEach((row, index) => body.rows[index] === row || body.insertBefore(row, body.rows[index] ?? null))
    if (focused) focused.focus({ preventScroll: true })
    byId('more-sensors').hidden = ranked.length <= this.#count
    byId('more-sensors').textContent = fill(gettext("Show more (%(count)s left)"), { count: number(ranked.length - this.#count) })
  }

  #showHeading(columns, sorted, way) {
    const head = byId('sensors').tHead.rows[0]
    const all = [{ id: 'name', label: gettext("Sensor") }, ...columns]
    const heading = JSON.stringify(all)
    if (heading !== this.#heading) {
      const sort = (id) => {
        const first = id === 'name' ? id : `-${id}`
        change({ sort: (view.sort ?? '-value') !== first ? first : id === 'name' ? '-name' : id })
      }
      const cell = ({ id, label }) =>
        html('th', { scope: 'col', class: id === 'name' ? null : 'number', 'data-column': id }, html('button', { onclick: () => sort(id) }, label))
      head.replaceChildren(head.cells[0], ...all.map(cell))
      this.#heading = heading
    }
    for (const cell of head.cells) cell.ariaSort = cell.dataset.column === sorted ? (way > 0 ? 'ascending' : 'descending') : null
  }

  #row(sensor, rank, columns) {
    const slug = sensor.sensor
    const row =
      this.#rows.get(slug) ??
      html('tr', { onclick: () => change({ sensor: slug, street: null }) }, html('td'), html('th', { scope: 'row' }, html('button', { 'data-sensor': slug })))
    const [stale, button] = [isStale(sensor), row.querySelector('button')]
    row.classList.toggle('stale', stale)
    const shown = JSON.stringify([rank, sensor.name, sensor.state, stale, slug === view.sensor, view.show, this.#heading, columns.map(({ key }) => sensor[key])])
    if (shown === row.shown) return row // most are unchanged, and laying out a table is slow
    row.shown = shown
    row.cells[0].textContent = number(rank)
    button.ariaCurrent = slug === view.sensor ? 'true' : null
    button.replaceChildren(sensor.name, stale ? html('small', {}, ` ${sensor.state === 'paused' ? gettext("Paused") : gettext("Silent")}`) : '')
    while (row.cells.length > 2) row.deleteCell(-1)
    row.append(...columns.map(({ cell }) => html('td', { class: 'number' }, cell(sensor))))
    return row
  }
}
