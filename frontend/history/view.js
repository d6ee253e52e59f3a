import { queryOf } from '../api.js'
import { now, seconds, stamp } from '../clock.js'
import { DAY_S, HOUR_S, UNITS_S, around, unitOf } from './periods.js'

const [MIN_LENGTH_S, MAX_LENGTH_S] = [10, 5 * 366 * DAY_S]
const EARLIEST_S = Date.UTC(2000, 0) / 1000 // no frame is older
const SETTLE_MS = 300 // browsers limit how often the address may change

const clamp = (value, low, high) => Math.min(Math.max(value, low), high)
export const iso = (timeS) => stamp(timeS).replace('.000', '')

/** What the page shows. All of it is in the address, so a link restores it and Back undoes a zoom. Fires `change`. */
export class View extends EventTarget {
  startS = 0
  endS = 0
  atS = null // the cursor
  following = false // the period keeps up with the newest data
  choices = {}
  #timer = null
  #stepped = false

  /** `options` lists what each choice may be, its default first. `extent` has `firstS` and `lastS`, and is kept fresh. */
  constructor(options, extent) {
    super()
    Object.assign(this, { options, extent })
    this.#read()
    addEventListener('popstate', () => {
      this.#settle()
      this.#read()
      this.dispatchEvent(new Event('change'))
    })
  }

  get lengthS() {
    return this.endS - this.startS
  }

  /** A day, but a new sensor's first minutes would be lost in that. */
  get defaultLengthS() {
    const { firstS, lastS } = this.extent
    return [5 * 60, HOUR_S].find((lengthS) => firstS && lastS - firstS <= lengthS) ?? DAY_S
  }

  /** Where the eye is. */
  get focusS() {
    return this.holds(this.atS) ? this.atS : Math.floor((this.startS + this.endS) / 2)
  }

  get period() {
    return { start: iso(this.startS), end: iso(this.endS) }
  }

  /** The same view for whoever opens it, whenever they do. */
  get link() {
    return new URL(this.#address(this.period), location.href).href
  }

  /** As the address holds it. */
  get search() {
    return this.#address(this.following ? { last: this.lengthS } : this.period)
  }

  holds(timeS) {
    return timeS !== null && this.startS <= timeS && timeS < this.endS
  }

  show(startS, endS, atS = this.atS) {
    this.#place(startS, endS)
    Object.assign(this, { atS, following: false })
    this.#changed(true)
  }

  follow(lengthS = this.lengthS, isNewStep = true) {
    this.#placeLatest(lengthS)
    this.#changed(isNewStep)
  }

  /** Under 1 goes in. The pivot stays where it is on the screen. */
  zoom(factor, pivotS) {
    const lengthS = clamp(Math[factor < 1 ? 'floor' : 'ceil'](this.lengthS * factor), MIN_LENGTH_S, MAX_LENGTH_S)
    if (pivotS === undefined && this.following && !this.holds(this.atS)) return this.follow(lengthS)
    pivotS ??= this.focusS
    const startS = pivotS - ((pivotS - this.startS) * lengthS) / this.lengthS
    this.show(startS, startS + lengthS)
  }

  pan(byS) {
    this.show(this.startS + byS, this.endS + byS)
  }

  /** To the period before (-1) or after (1): the next day or month if it is one, whatever their lengths. */
  turn(direction) {
    const unit = unitOf(this.startS, this.endS)
    if (unit) this.show(...around(unit, direction < 0 ? this.startS - 1 : this.endS))
    else this.pan(direction * this.lengthS)
  }

  point(atS) {
    this.atS = atS === null ? null : Math.floor(atS)
    this.#changed(false)
  }

  choose(name, value) {
    this.choices[name] = value
    this.#changed(false)
  }

  #place(startS, endS) {
    const lengthS = clamp(Math.round(endS - startS), MIN_LENGTH_S, MAX_LENGTH_S)
    this.startS = clamp(Math.round((startS + endS - lengthS) / 2), EARLIEST_S, Math.floor(now()) + UNITS_S.year)
    this.endS = this.startS + lengthS
  }

  #placeLatest(lengthS) {
    const grainS = lengthS > HOUR_S ? 60 : 1
    const endS = Math.ceil((this.extent.lastS ?? now()) / grainS) * grainS
    this.#place(endS - clamp(lengthS, MIN_LENGTH_S, MAX_LENGTH_S), endS)
    this.following = true
  }

  #read() {
    const query = new URLSearchParams(location.search)
    // A + that was pasted into an address arrives as a space.
    const [startS, endS, atS] = ['start', 'end', 'at'].map((name) => seconds(query.get(name)?.replace(' ', '+')))
    this.atS = atS >= EARLIEST_S ? Math.floor(atS) : null
    this.following = false
    if (startS < endS) this.#place(startS, endS)
    else if (query.get('last') > 0) this.#placeLatest(Number(query.get('last')))
    else if (this.atS) this.#place(...around('hour', this.atS))
    else this.#placeLatest(this.defaultLengthS)
    for (const [name, allowed] of Object.entries(this.options)) {
      this.choices[name] = allowed.includes(query.get(name)) ? query.get(name) : allowed[0]
    }
  }

  #address(period) {
    const chosen = Object.entries(this.choices).filter(([name, value]) => value !== this.options[name][0])
    const query = queryOf({ ...period, at: this.atS && iso(this.atS), ...Object.fromEntries(chosen) })
    return `?${query}`.replaceAll('%3A', ':')
  }

  /** Changes that come close together, as those of a gesture do, make one step of the browser's history. */
  #changed(isNewStep) {
    const write = (method) => history[method](null, '', this.search)
    if (isNewStep && !this.#stepped) write('pushState')
    else if (this.#timer === null) write('replaceState')
    this.#stepped ||= isNewStep
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => {
      write('replaceState')
      this.#settle()
    }, SETTLE_MS)
    this.dispatchEvent(new Event('change'))
  }

  #settle() {
    clearTimeout(this.#timer)
    this.#timer = null
    this.#stepped = false
  }
}
