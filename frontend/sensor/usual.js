import { getJson, sensorPath } from '../api.js'
import { hourName } from '../clock.js'
import { byId, empty, failure, html, loading } from '../dom.js'
import { Scale } from '../map/scale.js'
import { indicators } from '../map/site.js'
import { gettext } from '../words.js'
import { inPlainWords } from './plain.js'

/** A bar for each hour of the day, in the map's colours. The words beside it say the same. */
function profile(levels) {
  const [scale, known] = [new Scale(indicators.get('laeq_db')), levels.filter(Number.isFinite)]
  const low = Math.min(...known) - 5
  const range = Math.max(Math.max(...known) - low, 20)
  const bar = (levelDb, hour) =>
    html('span', {
      title: `${hourName(hour)} · ${scale.withUnit(levelDb)}`,
      style: scale.colour(levelDb) && { height: `${(100 * (levelDb - low)) / range}%`, background: `rgb(${scale.colour(levelDb)})` },
    })
  const hours = [0, 6, 12, 18].map((hour) => html('span', {}, hourName(hour)))
  return html('div', { class: 'profile', 'aria-hidden': true }, html('div', {}, ...levels.map(bar)), html('p', { class: 'quiet small' }, ...hours))
}

/** How a sensor's place usually sounds, and when it is quietest. */
export async function showUsual(slug, signal) {
  const [sound, quietest] = [byId('plain-words'), byId('quietest')]
  sound.replaceChildren(loading())
  quietest.parentElement.hidden = true
  try {
    const words = inPlainWords(await getJson(sensorPath(slug, 'week'), {}, signal))
    if (!words) return sound.replaceChildren(empty(gettext("Too little has been measured to say how it usually sounds here.")))
    sound.replaceChildren(html('p', {}, words.sound), html('p', { class: 'quietest' }, words.quietest))
    quietest.replaceChildren(profile(words.levels), html('p', { class: 'quiet small' }, words.basis))
    quietest.parentElement.hidden = false
  } catch (error) {
    if (!signal.aborted) sound.replaceChildren(failure(error, () => showUsual(slug, signal)))
  }
}
