import { byId } from '../dom.js'
import { get } from '../history/sensor.js'
import { iso } from '../history/view.js'
import { locale, number } from '../numbers.js'
import { fill, gettext } from '../words.js'

const SETTLE_MS = 200

/** Says which of the sensor's recurring sounds make up the second under the cursor. */
export class Parts {
  #atS = null
  #timer = null

  constructor(view) {
    this.view = view
  }

  update() {
    if (this.view.atS === this.#atS) return
    this.#atS = this.view.atS
    byId('parts').textContent = ''
    clearTimeout(this.#timer)
    if (this.#atS !== null) this.#timer = setTimeout(() => this.#show(this.#atS), SETTLE_MS)
  }

  async #show(atS) {
    const { parts } = await get('parts', { start: iso(atS) }).catch(() => ({})) // the charts tell of an outage
    if (atS !== this.#atS || !parts?.length) return
    const list = new Intl.ListFormat(locale).format(parts.map((part) => `${part.label} (${number(part.laeq_db)} dB(A))`))
    byId('parts').textContent = fill(gettext("This second is made of %(parts)s."), { parts: list })
  }
}
