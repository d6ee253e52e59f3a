import { byId, html } from '../dom.js'
import { number, percent } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'
import { isStale, median } from './readings.js'
import { site } from './site.js'

const BINS = 30

/** The scale, under a histogram of the sensors' values. */
export function showLegend(scale, sensors, isLive) {
  const { key, low, high, factor, isChange } = scale
  const measured = sensors.filter((sensor) => Number.isFinite(sensor[key]) && !isStale(sensor))
  const counts = Array(BINS).fill(0)
  for (const sensor of measured) counts[Math.min(Math.floor(scale.position(sensor[key]) * BINS), BINS - 1)]++
  const most = Math.max(...counts, 1)
  const steps = isChange ? 4 : 5
  const ticks = Array.from({ length: steps + 1 }, (_, step) => html('span', {}, scale.text((low + ((high - low) * step) / steps) / factor, 0)))

  byId('legend-title').textContent = isChange ? fill(gettext("%(indicator)s: B minus A"), { indicator: scale.label }) : scale.label
  byId('legend-unit').textContent = scale.unit
  byId('explanation').textContent = scale.explanation
  byId('histogram').replaceChildren(...counts.map((count) => html('span', { style: { height: `${(100 * count) / most}%` } })))
  byId('ramp').style.background = `linear-gradient(90deg, ${scale.colours})`
  byId('ticks').replaceChildren(...ticks)
  byId('marker-key').hidden = isChange
  byId('stale-key').hidden = !sensors.some(isStale)

  const [count, total, limit] = [measured.length, number(sensors.length), isChange ? null : site.limits[key]]
  const lines = [fill(ngettext("%(count)s sensor of %(total)s has a value.", "%(count)s sensors of %(total)s have a value.", count), { count: number(count), total })]
  if (!isLive && count) lines.push(fill(gettext("Median coverage: %(share)s."), { share: percent(median(measured.map(({ coverage }) => coverage))) }))
  byId('limit').hidden = !limit
  if (limit) {
    const above = measured.filter((sensor) => sensor[key] > limit).length
    byId('limit').style.left = `${scale.position(limit) * 100}%`
    lines.push(fill(ngettext("%(count)s is above the limit of %(limit)s.", "%(count)s are above the limit of %(limit)s.", above), { count: number(above), limit: scale.withUnit(limit) }))
  }
  byId('counts').textContent = lines.join(' ')
}

/** How far the estimates can be trusted. Side by side there are two. */
export function showError(estimates, scale) {
  const sentence = ({ error }) => {
    if (!error) return gettext("An estimate needs values from four sensors.")
    const unit = scale.key === 'pleasantness' || scale.unit === '%' ? gettext("points") : scale.unit.replace(/^dB.*/, 'dB')
    const [miss, guess] = [error.rms, error.mean_of_others].map((each) => `${number(each * scale.factor, 1)}\u00a0${unit}`)
    return fill(gettext("Leave-one-out error: %(miss)s, against %(guess)s for a plain average."), { miss, guess })
  }
  const lines = estimates.map((estimate, index) => `${estimates.length > 1 ? `${'AB'[index]} · ` : ''}${sentence(estimate)}`)
  if (estimates.some(({ error }) => error)) lines.push(gettext("Colour fades where no sensor supports it."))
  byId('estimate-note').textContent = lines.join('\n')
}
