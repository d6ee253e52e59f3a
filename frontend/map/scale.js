import { colourOf, DIVERGING } from '../colours.js'
import { number, signed } from '../numbers.js'
import { gettext } from '../words.js'

const CHANGE_SHARE = 0.2 // of an indicator's range, either way: 10 dB, or 2 points of pleasantness

/** How an indicator's values are coloured and written. */
export class Scale {
  constructor(indicator, isChange = false) {
    Object.assign(this, indicator, { isChange })
    if (!isChange) return
    this.high = (indicator.high - indicator.low) * CHANGE_SHARE
    this.low = -this.high
    this.colours = this.key === 'pleasantness' ? DIVERGING.toReversed() : DIVERGING // so that red is for the worse
    if (['%', '/ 10'].includes(this.unit)) this.unit = gettext("points")
    if (this.key.endsWith('_db')) Object.assign(this, { unit: 'dB', digits: 1 })
  }

  /** [red, green, blue], or null for no value. */
  colour(value) {
    return Number.isFinite(value) ? colourOf(value, this) : null
  }

  /** From 0 at the scale's low end to 1 at its high end. */
  position(value) {
    return Math.min(Math.max((value * this.factor - this.low) / (this.high - this.low), 0), 1)
  }

  text(value, digits = this.digits) {
    return (this.isChange ? signed : number)((value ?? NaN) * this.factor, digits)
  }

  withUnit(value) {
    return Number.isFinite(value) ? `${this.text(value)}\u00a0${this.unit}` : gettext("No value")
  }
}
