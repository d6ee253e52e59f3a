import { queryOf } from '../api.js'
import { fromWallClock, span, wallClock } from '../clock.js'
import { byId, comeBackTo, copy } from '../dom.js'
import { HOUR_S, UNITS_S, around, unitOf } from './periods.js'
import { page } from './sensor.js'

const GO_TO_S = 6 * HOUR_S // enough of the night around a complaint to judge it

/** The buttons, fields and links that set the view or carry it elsewhere. */
export class Toolbar {
  constructor(view) {
    this.view = view
    const actions = {
      earlier: () => view.turn(-1),
      later: () => view.turn(1),
      'zoom-in': () => view.zoom(1 / 3),
      'zoom-out': () => view.zoom(3),
      follow: () => (view.following ? view.pan(0) : view.follow()),
      'copy-link': ({ currentTarget }) => copy(view.link, currentTarget),
    }
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener('click', action)
    for (const button of byId('units').children) button.addEventListener('click', () => this.#showUnit(button.value))
    for (const field of this.#choices) field.addEventListener('change', () => view.choose(field.name, field.value))
    byId('go-to').addEventListener('submit', (event) => {
      event.preventDefault()
      const [atS, lengthS] = [fromWallClock(byId('go-to-time').value), Math.min(view.lengthS, GO_TO_S)]
      view.show(atS - lengthS / 2, atS + lengthS / 2, atS)
    })
  }

  get #choices() {
    return document.querySelectorAll('select[data-choice]')
  }

  update() {
    const { view } = this
    byId('period').textContent = span(view.startS, view.endS)
    byId('follow').ariaPressed = view.following
    const unit = unitOf(view.startS, view.endS)
    for (const button of byId('units').children) button.ariaPressed = view.following ? view.lengthS === UNITS_S[button.value] : unit === button.value
    for (const field of this.#choices) field.value = view.choices[field.name]
    const time = byId('go-to-time')
    if (!time.value && time !== document.activeElement) time.value = wallClock(view.focusS).slice(0, 16)
    comeBackTo(location.pathname + view.search)
    byId('report').search = queryOf({ sensor: page.sensor, month: wallClock(view.focusS).slice(0, 7) })
    byId('export').search = queryOf({ sensor: page.sensor, ...view.period })
  }

  /** The newest day while following, and otherwise the calendar's day around the cursor. */
  #showUnit(unit) {
    const { view } = this
    if (view.following && !view.holds(view.atS)) view.follow(UNITS_S[unit])
    else view.show(...around(unit, view.focusS))
  }
}
