import { send } from '../api.js'
import { fromWallClock, seconds, span, wallClock } from '../clock.js'
import { byId, failure, html } from '../dom.js'
import { fill, gettext } from '../words.js'
import { page } from './sensor.js'
import { iso } from './view.js'

/** Lists the excluded periods in the view, and lets the site's staff add and lift them. */
export class Exclusions {
  constructor(view, onChange) {
    Object.assign(this, { view, onChange })
    const dialog = byId('exclusion-dialog')
    if (!dialog) return
    const form = dialog.querySelector('form')
    const { start, end, reason } = form.elements
    let shownS
    byId('exclude').addEventListener('click', () => {
      form.reset()
      shownS = [view.startS, view.endS]
      start.value = wallClock(view.startS)
      end.value = wallClock(view.endS)
      byId('exclusion-error').replaceChildren()
      dialog.showModal()
      reason.focus()
    })
    byId('cancel-exclusion').addEventListener('click', () => dialog.close())
    form.addEventListener('submit', async (event) => {
      event.preventDefault()
      // A time that was left alone keeps its exact moment, which a clock's face loses in the hour that it repeats.
      const exact = (typedS, index) => (typedS === fromWallClock(wallClock(shownS[index])) ? shownS[index] : typedS)
      const [from, to] = [start.value, end.value].map(fromWallClock).map(exact).map(iso)
      if (await this.#change(event.submitter, 'exclusion-error', '', { start: from, end: to, reason: reason.value })) dialog.close()
    })
  }

  show(exclusions) {
    byId('exclusions').replaceChildren(...exclusions.map((exclusion) => this.#item(exclusion)))
  }

  #item({ id, start, end, reason }) {
    const bounds = [start, end].map(seconds)
    const lift = ({ currentTarget }) => this.#change(currentTarget, 'lifting-error', `${id}/lift/`, {})
    return html(
      'li',
      { class: 'callout warning row' },
      html('span', {}, html('b', {}, fill(gettext("Excluded: %(period)s"), { period: span(...bounds) })), ' ', reason),
      page.may_lift && html('button', { id: `lift-${id}`, class: 'small', onclick: lift }, gettext("Lift")),
    )
  }

  async #change(button, errorId, path, body) {
    button.disabled = true
    byId(errorId).replaceChildren()
    try {
      await send('POST', `${location.pathname}exclusions/${path}`, body)
      this.onChange()
      return true
    } catch (error) {
      byId(errorId).append(failure(error))
    } finally {
      button.disabled = false
    }
  }
}
