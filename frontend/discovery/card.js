import { sensorPath } from '../api.js'
import { hourName, stamp, weekdayName } from '../clock.js'
import { html } from '../dom.js'
import { bandAxis, bandName } from '../history/bands.js'
import { number, percent } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { bars } from './bars.js'

const [HOURS, DAYS] = [24, 7].map((count) => [...Array(count).keys()])

/** A rare sound's share would round to nothing. */
export const share = (value) => percent(value, value > 0 && value < 0.01 ? 1 : 0)

function pattern(title, heading, values, names, splits, labels) {
  const top = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1].find((limit) => Math.max(...values) <= limit)
  return bars({ title, heading, values, names, range: [0, top], text: share, axis: { splits: () => splits, values: () => labels } })
}

/** One recurring sound. `more` goes at its foot. */
export function card(page, { run, bands_hz: bandsHz }, sound, more) {
  const topDb = Math.ceil(Math.max(...sound.levels_db) / 10) * 10
  const figure = (name, value) => html('div', {}, html('dt', {}, name), html('dd', {}, value))
  const moment = new URLSearchParams({ start: stamp(sound.clearest_s - 30), end: stamp(sound.clearest_s + 40), at: stamp(sound.clearest_s) })
  const preview = `${sensorPath(page.sensor, `recurring/${sound.component}/preview`)}?run=${run}`
  return html(
    'section',
    { class: 'card stack sound', 'aria-label': sound.label },
    html('header', { class: 'heading' }, html('h2', {}, sound.label), html('span', { class: 'tag' }, bandName(sound.peak_hz))),
    html(
      'dl',
      { class: 'figures' },
      figure(gettext("Level"), `${number(sound.laeq_db)} dB(A)`),
      figure(gettext("Time heard"), share(sound.presence)),
      figure(gettext("Occasions"), number(sound.times)),
    ),
    bars({
      ...{ title: gettext("Spectrum"), heading: gettext("Band"), names: bandsHz.map(bandName), values: sound.levels_db },
      ...{ range: [topDb - 40, topDb], axis: bandAxis(() => bandsHz, 34), text: (levelDb) => `${number(levelDb)} dB` },
    }),
    html(
      'div',
      { class: 'pattern' },
      pattern(gettext("By hour"), gettext("Hour"), sound.by_hour, HOURS.map(hourName), [0, 6, 12, 18], ['0', '6', '12', '18']),
      pattern(gettext("By weekday"), gettext("Day"), sound.by_weekday, DAYS.map((day) => weekdayName(day)), DAYS, DAYS.map((day) => weekdayName(day, 'narrow'))),
    ),
    html('audio', { controls: '', preload: 'none', src: preview, 'aria-label': fill(gettext("Preview of %(name)s"), { name: sound.label }) }),
    html('a', { href: `${page.path}?${moment}` }, gettext("See it at its clearest")),
    more,
  )
}
