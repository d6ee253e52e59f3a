import { TimeChart } from '../charts/time.js'
import { byId, html } from '../dom.js'
import { Feed } from '../history/feed.js'
import { LEFT_PX } from '../history/levels.js'
import { get } from '../history/sensor.js'
import { number } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { share } from './card.js'

/** On a sensor's page, a chart of each source that its site has named. */
export class Named {
  #shown = new Map()

  constructor(view) {
    this.view = view
    this.feed = new Feed(['named'], (period, signal) => get('named', period, signal), (answer) => this.#show(answer))
  }

  update() {
    for (const { chart } of this.#shown.values()) chart.zoom(this.view.startS, this.view.endS)
    this.feed.ask(this.view.period)
  }

  #show({ sources, ...steps }) {
    byId('named').hidden = !sources.length
    for (const { id, name, overall, presence } of sources) {
      if (!this.#shown.has(id)) this.#shown.set(id, this.#make(name))
      const { chart, about } = this.#shown.get(id)
      chart.show({ ...steps, presence }, this.view.startS, this.view.endS)
      const figures = { share: share(overall.presence), level: number(overall.laeq_db) }
      if (overall.presence === null) about.textContent = gettext("Not looked for in this period")
      else about.textContent = overall.laeq_db === null ? gettext("Not heard") : fill(gettext("Heard %(share)s of the time, at %(level)s dB(A)"), figures)
    }
    byId('named-charts').replaceChildren(...sources.map(({ id }) => this.#shown.get(id).element))
  }

  #make(name) {
    const about = html('span', { class: 'quiet small' })
    const element = html('div', {}, html('h3', {}, name, ' ', about))
    const series = [{ key: 'presence', label: gettext("Time heard"), colour: '--accent', factor: 100 }]
    return { element, about, chart: new TimeChart(element, { label: name, unit: '%', digits: 0, height: 120, left: LEFT_PX, range: [0, 100], series }) }
  }
}
