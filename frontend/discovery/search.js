import { queryOf, send } from '../api.js'
import { fromWallClock, moment, span, wallClock } from '../clock.js'
import { byId, failure, html, loading } from '../dom.js'
import { get, page } from '../history/sensor.js'
import { iso } from '../history/view.js'
import { number } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'
import { follow } from './jobs.js'

const AROUND_S = 20 // that is shown of an occurrence

/** Selects a few seconds of the spectrogram, and lists where else they were heard. */
export class Search {
  #startS = null
  #atS = null
  #running = null

  /** `mark` shows a period on the spectrogram. */
  constructor(view, mark) {
    const form = byId('selecting')
    Object.assign(this, { view, mark, from: form.elements.from, seconds: form.elements.seconds })
    form.addEventListener('input', ({ target }) => {
      if (target === this.from) this.#startS = target.value && target.validity.valid ? fromWallClock(target.value) : null
      this.update()
    })
    form.addEventListener('submit', (event) => {
      event.preventDefault()
      this.#search(this.#startS, this.#startS + this.seconds.valueAsNumber)
    })
  }

  /** Whether it took this period: a longer one is no sound, but a zoom. */
  select(startS, endS) {
    if (endS - startS > Number(this.seconds.max)) return false
    this.seconds.value = Math.min(Math.ceil(endS) - Math.floor(startS), this.seconds.max)
    this.#begin(Math.floor(startS))
    this.view.point(startS)
    return true
  }

  update() {
    if (this.view.atS !== this.#atS && this.view.atS !== null) this.#begin(this.view.atS)
    this.#atS = this.view.atS
    this.mark(this.#startS, this.#startS + (this.seconds.valueAsNumber || 0))
  }

  #begin(startS) {
    this.#startS = startS
    this.from.value = wallClock(startS)
  }

  /** What is indexed shows at once. The rest follows its job. */
  async #search(startS, endS) {
    this.#running?.abort()
    const { signal } = (this.#running = new AbortController())
    const [lists, indexing, period] = [byId('occurrence-lists'), html('div'), { start: iso(startS), end: iso(endS) }]
    const ask = async () => {
      const answers = [await get('occurrences', period, signal)]
      for (const at of answers[0].neighbours) answers.push(await get('occurrences', { ...period, at }, signal))
      const about = { sound: span(startS, endS), month: span(answers[0].start_s, answers[0].end_s) }
      byId('occurrences-about').textContent = fill(gettext("The sound of %(sound)s, looked for in %(month)s."), about)
      return answers
    }
    const show = (answers, isWhole) => lists.replaceChildren(...answers.map((answer) => this.#list(answer, endS - startS, isWhole)))
    byId('occurrences').hidden = false
    byId('occurrences-about').textContent = ''
    byId('occurrences-title').focus()
    byId('indexing').replaceChildren(indexing)
    lists.replaceChildren(loading())
    try {
      const answers = await ask()
      show(answers, false)
      if (!answers.some((answer) => answer.hours_to_index)) return
      const job = await (await send('POST', `${location.pathname}fingerprints/?${queryOf(period)}`, {})).json()
      const done = await follow(job, indexing)
      show(await ask(), Boolean(done))
    } catch (error) {
      if (!signal.aborted) lists.replaceChildren(failure(error))
    }
  }

  #list({ sensor, name, occurrences, more, hours_to_index: hours }, lengthS, isWhole) {
    const item = ({ start_s: exactS, laeq_db: levelDb }) => {
      const atS = Math.round(exactS)
      const [startS, endS] = [atS - AROUND_S, atS + lengthS + AROUND_S]
      const onclick = (event) => {
        if (sensor !== page.sensor || event.ctrlKey || event.metaKey) return
        event.preventDefault()
        this.view.show(startS, endS, atS)
      }
      const href = `/sensors/${sensor}/?${queryOf({ start: iso(startS), end: iso(endS), at: iso(atS) })}`
      return html('li', {}, html('a', { class: 'button small', href, onclick }, `${moment(atS)} · ${number(levelDb)} dB(A)`))
    }
    const count = occurrences.length
    const [some, none] = [ngettext("Found %(count)s time.", "Found %(count)s times.", count), gettext("Not found.")]
    const notes = [
      count ? fill(some, { count: number(count) }) : (isWhole || !hours) && none,
      more && gettext("There may be more."),
      !isWhole && hours && fill(ngettext("%(count)s hour is still to be searched.", "%(count)s hours are still to be searched.", hours), { count: number(hours) }),
    ]
    const said = html('p', { class: 'quiet', role: 'status' }, notes.filter(Boolean).join(' '))
    return html('div', {}, html('h3', {}, name), said, count > 0 && html('ul', {}, ...occurrences.map(item)))
  }
}
