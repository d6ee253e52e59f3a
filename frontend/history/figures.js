import { length } from '../clock.js'
import { byId, empty, html } from '../dom.js'
import { number, percent, shown, withUnit } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { Feed } from './feed.js'
import { DAY_S } from './periods.js'
import { MAIN_SOURCES, get, indicators, page, sourceColour, sources } from './sensor.js'

const OF_THE_DAY = ['lden_db', 'lday_db', 'levening_db', 'lnight_db']
const PARTS = ['day_covered_s', 'evening_covered_s', 'night_covered_s']

/** Rounded down, so that 100 % means all of it. */
const coverage = (coveredS, lengthS) => percent(Math.floor(Math.min(coveredS / lengthS, 1) * 100 + 1e-6) / 100)

const duration = (timeS) => (timeS > 4 * DAY_S ? withUnit(timeS / DAY_S, 'day', 1) : length(Math.ceil(timeS)))

const basis = (coveredS, lengthS) =>
  fill(gettext("Based on %(length)s, %(coverage)s of the period"), { length: duration(coveredS), coverage: coverage(coveredS, lengthS) })

/** The period's indicators, against the site's limits, and its sources. */
export class Figures {
  constructor(view) {
    this.view = view
    const fetch = async ({ period, lengthS }, signal) => ({ lengthS, summary: await get('summary', period, signal) })
    this.feed = new Feed(['figures', 'sources'], fetch, (answer) => this.#show(answer))
  }

  /** Whether workers have yet to finish with the period. */
  get pending() {
    return Boolean(this.feed.answer?.summary.pending_s)
  }

  update() {
    this.feed.ask({ period: this.view.period, lengthS: this.view.lengthS })
  }

  #show({ summary, lengthS }) {
    const notes = [
      [summary.covered_s, gettext("%(coverage)s of the period is counted.")],
      [summary.weather_s, gettext("Wind or rain spoiled %(length)s of that.")],
      [summary.excluded_s, gettext("Excluded: %(length)s.")],
      [summary.pending_s, gettext("Still being analysed: %(length)s.")],
    ]
    const said = ([timeS, text]) => fill(text, { coverage: coverage(timeS, lengthS), length: duration(timeS) })
    byId('coverage').textContent = notes.filter(([timeS]) => timeS).map(said).join(' ')
    if (!summary.covered_s) return gettext("There are no figures for this period.")
    const figure = (key) => this.#figure(indicators[key], summary, lengthS)
    const others = Object.keys(indicators).filter((key) => indicators[key].group !== 'sources' && !OF_THE_DAY.includes(key))
    byId('day-figures').replaceChildren(...OF_THE_DAY.map(figure))
    byId('other-figures').replaceChildren(...others.sort((one, other) => (indicators[other].group === 'levels') - (indicators[one].group === 'levels')).map(figure))
    this.#showSources(summary, lengthS)
  }

  #figure(indicator, summary, lengthS) {
    const { key, label, unit, explanation, covered_by: coveredBy } = indicator
    const [value, coveredS, limitDb] = [summary[key], summary[coveredBy], page.limits_db[key]]
    let rests = PARTS.includes(coveredBy) ? fill(gettext("Based on %(length)s"), { length: duration(coveredS) }) : basis(coveredS, lengthS)
    if (!Number.isFinite(value)) rests = key === 'lden_db' ? gettext("Needs data from day, evening and night") : gettext("No data for it in this period")
    return html(
      'div',
      { 'data-indicator': key },
      html('dt', {}, label),
      html('dd', {}, shown(value, { ...indicator, digits: indicator.group === 'levels' ? 1 : indicator.digits }), ' ', html('small', {}, unit)),
      limitDb !== undefined && html('dd', { class: 'note' }, this.#limit(value, limitDb)),
      html('dd', { class: 'note explanation' }, explanation),
      html('dd', { class: 'note basis' }, rests),
    )
  }

  #limit(levelDb, limitDb) {
    const overDb = Math.round((levelDb - limitDb) * 10) / 10
    const values = { difference: number(Math.abs(overDb), 1), limit: number(limitDb, limitDb % 1 ? 1 : 0) }
    if (levelDb === null) return html('span', { class: 'tag' }, fill(gettext("Limit: %(limit)s"), values))
    const text = overDb > 0 ? gettext("%(difference)s dB over the limit of %(limit)s") : gettext("%(difference)s dB under the limit of %(limit)s")
    return html('span', { class: `tag ${overDb > 0 ? 'bad' : 'good'}` }, fill(text, values))
  }

  #showSources({ presence, source_laeq_db: levelsDb, event_counts: events, presence_covered_s: coveredS }, lengthS) {
    const heard = Object.keys(presence).filter((source) => presence[source] !== null && (MAIN_SOURCES.includes(source) || presence[source] || events[source]))
    const row = (source) =>
      html(
        'tr',
        { style: { '--source': sourceColour(source), '--share': `${presence[source] * 100}%` } },
        html('th', { scope: 'row' }, html('span', { class: 'swatch' }), ' ', sources[source].label),
        html('td', { class: 'number' }, html('span', { class: 'share' }), percent(presence[source], presence[source] && presence[source] < 0.01 ? 1 : 0)),
        html('td', { class: 'number' }, number(levelsDb[source] > 0 ? levelsDb[source] : null)),
        html('td', { class: 'number' }, number(events[source])),
      )
    const table = byId('source-table')
    table.hidden = !heard.length
    table.tBodies[0].replaceChildren(...heard.sort((one, other) => levelsDb[other] - levelsDb[one]).map(row))
    byId('source-basis').replaceChildren(heard.length ? html('p', { class: 'quiet small' }, basis(coveredS, lengthS)) : empty(gettext("Sources need third-octave frames of 1 s or shorter.")))
  }
}
