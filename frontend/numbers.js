// Numbers in the page's language. What has no value shows as a dash.

const { lang } = document.documentElement
export const locale = !lang || lang === 'en' ? 'en-GB' : lang

const formats = new Map() // making one costs far more than using it

function format(value, digits, kind, options) {
  if (!Number.isFinite(value)) return '–'
  const key = `${kind}${digits}`
  if (!formats.has(key)) {
    formats.set(key, new Intl.NumberFormat(locale, { minimumFractionDigits: digits, maximumFractionDigits: digits, ...options }))
  }
  return formats.get(key).format(value).replace('-', '−')
}

export const number = (value, digits = 0) => format(value, digits, 'plain', { signDisplay: 'negative' })
export const signed = (value, digits = 0) => format(value, digits, 'signed', { signDisplay: 'exceptZero' })
/** Of a share from 0 to 1. */
export const percent = (share, digits = 0) => format(share, digits, 'percent', { style: 'percent' })
export const withUnit = (value, unit, digits = 0) => format(value, digits, unit, { style: 'unit', unit })

/** A value of an indicator, as `Indicator.describe()` gives it, without its unit. */
export const shown = (value, { factor, digits }) => number((value ?? NaN) * factor, digits)
