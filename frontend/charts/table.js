import { html } from '../dom.js'
import { gettext } from '../words.js'

/** A chart's figures for those who cannot see it, or want them exact. The table is built only while it is open. */
export class Table {
  #build = null

  constructor(element, label, title = gettext("Show as a table")) {
    this.body = html('div', { tabindex: 0, role: 'group', 'aria-label': label })
    const summary = html('summary', {}, title)
    this.details = html('details', { class: 'chart-table', ontoggle: () => this.#fill() }, summary, this.body)
    element.append(this.details)
  }

  /** `build` gives rows of text, the headings first. */
  show(build) {
    this.#build = build
    this.#fill()
  }

  #fill() {
    if (!this.details.open || !this.#build) return this.body.replaceChildren()
    const [headings, ...rows] = this.#build()
    const head = html('tr', {}, ...headings.map((text) => html('th', { scope: 'col' }, text)))
    const row = ([first, ...cells]) => html('tr', {}, html('th', { scope: 'row' }, first), ...cells.map((text) => html('td', {}, text)))
    this.body.replaceChildren(html('table', {}, html('thead', {}, head), html('tbody', {}, ...rows.map(row))))
  }
}
