// One file: what was understood of it, or why nothing was.
import { seconds, span, stamp } from '../clock.js'
import { html, svg } from '../dom.js'
import { locale, number, percent } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'

const counted = (one, count) => fill(one, { count: number(count) })
const plain = (value) => value.toLocaleString(locale, { maximumFractionDigits: 3 })
const hertz = (hz) => (hz < 1000 ? `${plain(hz)} Hz` : `${plain(hz / 1000)} kHz`)
const period = (s) => (s < 1 ? `${plain(s * 1000)} ms` : s % 60 ? `${plain(s)} s` : `${plain(s / 60)} min`)

export const wholeSpan = ({ start_s, end_s }) => span(Math.floor(start_s), Math.ceil(end_s))
export const pageOf = (page, { start_s, end_s }) =>
  `${page}?${new URLSearchParams({ start: stamp(Math.floor(start_s)), end: stamp(Math.ceil(end_s)) })}`

const fact = (name, value, note) => html('div', {}, html('dt', {}, name), html('dd', {}, value), note && html('dd', { class: 'quiet' }, note))

function bands({ width, bands_hz }) {
  if (width === 'broadband') return fact(gettext("Bands"), gettext("None"), gettext("Levels only: no spectrum and no sources"))
  const count = bands_hz.length
  const kind = width === 'octave' ? ngettext("%(count)s octave", "%(count)s octaves", count) : ngettext("%(count)s third-octave", "%(count)s third-octaves", count)
  return fact(gettext("Bands"), counted(kind, count), `${hertz(bands_hz[0])} – ${hertz(bands_hz.at(-1))}`)
}

function weighting(file) {
  const reasons = {
    names: gettext("As the file says"),
    broadband: gettext("Shown by the file's broadband level"),
    option: gettext("As you said"),
    layout: gettext("As always in this layout"),
  }
  return fact(gettext("Weighting"), file.weighting === 'A' ? gettext("A-weighted") : gettext("Unweighted (Z)"), reasons[file.weighting_from])
}

function trace({ trace_db }) {
  const known = trace_db.filter((level) => level !== null)
  const [low, high] = [Math.min(...known), Math.max(...known)]
  const floor = low - Math.max((high - low) / 5, 3)
  const words = fill(gettext("LAeq over time, from %(low)s to %(high)s dB"), { low: number(low), high: number(high) })
  const bars = trace_db.map((level, x) => {
    const height = (level - floor) / (high - floor)
    return level === null ? null : svg('rect', { x, y: 1 - height, width: 0.85, height })
  })
  const picture = svg('svg', { viewBox: `0 0 ${bars.length} 1`, preserveAspectRatio: 'none', 'aria-hidden': true }, ...bars)
  return html('figure', {}, picture, html('figcaption', { class: 'quiet' }, words))
}

function notes(file, { store }) {
  const { stored, resent, thinned, conflicting, conflicts, imported_to } = file
  const clashes = conflicts.slice(0, 3).map(({ start, end }) => wholeSpan({ start_s: seconds(start), end_s: seconds(end) }))
  const clash = ngettext(
    "%(count)s frame differs from what is stored for its time (%(times)s). What is stored stays.",
    "%(count)s frames differ from what is stored for their times (%(times)s). What is stored stays.",
    conflicting,
  )
  const fresh = store ? ngettext("%(count)s frame was stored.", "%(count)s frames were stored.", stored) : ngettext("%(count)s frame is new.", "%(count)s frames are new.", stored)
  return [
    ['', stored ? counted(fresh, stored) : gettext("Nothing in this file is new.")],
    resent && ['', counted(ngettext("%(count)s frame is stored already.", "%(count)s frames are stored already.", resent), resent)],
    thinned && ['', gettext("Some of those fall in time that was thinned, so their levels were not compared.")],
    conflicting && ['warning', fill(clash, { count: number(conflicting), times: clashes.join('; ') })],
    stored && imported_to.length && ['warning', fill(gettext("This file was imported before, to %(sensors)s."), { sensors: imported_to.join(', ') })],
    ...file.left_out.map(([reason, count]) => ['', fill(gettext("Left out, %(reason)s: %(count)s"), { reason, count: number(count) })]),
    ...file.remarks.map((remark) => ['warning', remark]),
  ].filter(Boolean)
}

function tag({ asks, error, stored }, { store }) {
  if (asks) return ['warning', store ? gettext("Not imported") : gettext("Needs an answer")]
  if (error) return ['bad', gettext("Cannot be imported")]
  if (!stored) return ['', gettext("Nothing new")]
  return ['good', store ? gettext("Stored") : gettext("Ready")]
}

export function card(file, result) {
  const [tone, state] = tag(file, result)
  const header = html('header', {}, html('h3', {}, file.name), html('span', { class: `tag ${tone}` }, state))
  if (file.error) return html('section', { class: 'box file' }, header, !file.asks && html('p', {}, file.error))
  const { zone, answers } = result
  const clock = file.zone_used
    ? answers.zone ? gettext("In %(zone)s. The file names no zone, and was read in the one that you gave.") : gettext("In %(zone)s. The file names no zone, and was read in that one.")
    : gettext("In %(zone)s")
  const coverage = percent(Math.min(file.covered_s / (file.end_s - file.start_s), 1))
  return html(
    'section',
    { class: 'box file' },
    header,
    html('p', { class: 'when' }, html('strong', {}, wholeSpan(file)), ' ', html('span', { class: 'quiet' }, fill(clock, { zone }))),
    html(
      'dl',
      {},
      fact(gettext("Layout"), file.layout, file.stamps === 'end' ? gettext("Times mark the frames' ends") : gettext("Times mark the frames' starts")),
      fact(gettext("Frames"), `${number(file.frames)} × ${period(file.period_s)}`, fill(gettext("Covering %(share)s of the time"), { share: coverage })),
      bands(file),
      weighting(file),
      fact('LAeq', `${number(file.laeq_db, 1)} dB`, gettext("Before the sensor's calibration")),
    ),
    trace(file),
    html('ul', {}, ...notes(file, result).map(([kind, text]) => html('li', { class: kind }, text))),
    result.store && html('p', {}, html('a', { href: pageOf(result.page, file) }, gettext("See it on the sensor's page"))),
  )
}
