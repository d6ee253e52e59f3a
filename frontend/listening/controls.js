import { getJson, sensorPath } from '../api.js'
import { fromWallClock, moment, seconds, wallClock } from '../clock.js'
import { byId, html, pageData } from '../dom.js'
import { number } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { drawScene, movePlayhead } from './picture.js'
import { Player } from './player.js'
import { fetchFacts } from './scenes.js'

const [SHORT_S, LONG_S] = [10, 30]
const STATUS = { loading: gettext("Synthesizing…"), waiting: gettext("Waiting for the sensor…") }

/** Drives `{% player %}`, on the map's panel and on a sensor's page. */
export class Controls {
  #player = new Player((...state) => this.#showState(...state))
  #labels = pageData('source-labels')
  #sensor = null
  #live = false
  #scene = null // the one last heard
  #pair = { a: null, b: null }

  /** `onTime` hears the moment that is playing, and null once none is. */
  constructor(onTime = () => {}) {
    this.onTime = onTime
    const on = (id, type, handle) =>
      byId(id).addEventListener(type, (event) => {
        event.preventDefault()
        handle(event.target.elements)
      })
    on('listen', 'click', () => (this.#busy ? this.#player.stop() : this.#play({ durationS: SHORT_S })))
    on('listen-live', 'click', () => (this.#busy && this.#live ? this.#player.stop() : this.#playLive()))
    on('moment', 'submit', ({ at }) => this.#play({ startS: fromWallClock(at.value), durationS: LONG_S }))
    on('typical', 'submit', ({ weekdays, hours }) => this.#playTypical({ weekdays: weekdays.value, hours: hours.value }))
    on('keep', 'click', () => this.#compare({ a: this.#scene, b: null }))
    on('forget', 'click', () => this.#compare({ a: null, b: null }))
    on('play-a', 'click', () => this.#replay(this.#pair.a))
    on('play-b', 'click', () => this.#replay(this.#pair.b))
  }

  /** `sensor` has its `sensor` ID, `name`, `end_s` and `stale_at_s`. Live listening needs each change of them. */
  follow(sensor) {
    this.#sensor = sensor
    const { at } = byId('moment').elements
    if (!at.value && sensor.end_s) at.value = wallClock(sensor.end_s - 60)
  }

  reset() {
    this.#scene = null
    this.#player.mix = { mute: [], solo: [] }
    this.#player.stop()
    byId('scene').hidden = byId('keep').disabled = true
  }

  playPeriod(startS, endS) {
    this.#play({ startS, durationS: Math.min(Math.max(endS - startS, 4), 60) })
  }

  get #busy() {
    return !['idle', 'failed'].includes(byId('player').dataset.state)
  }

  #play(when) {
    const { sensor, name } = this.#sensor
    this.#live = false
    this.#player.mix = { mute: [], solo: [] }
    const find = async (signal) => ({ sensor, name, ...(when instanceof Function ? await when(signal) : when) })
    this.#player.play(find, { scale: (scene) => this.#scale(scene) })
  }

  #playTypical(query) {
    this.#play(async (signal) => {
      const found = await getJson(sensorPath(this.#sensor.sensor, 'typical'), query, signal).catch((error) => {
        throw error.status === 404 ? new Error(gettext("The sensor has no data at those times.")) : error
      })
      return { startS: seconds(found.start), durationS: found.duration_s }
    })
  }

  #playLive() {
    this.#live = true
    this.#player.mix = { mute: [], solo: [] }
    this.#player.playLive(() => this.#sensor)
  }

  /** Go on from the same point, on the same scale, so that only what is being compared changes. */
  #replay(scene) {
    const offsetS = this.#player.speaker.position?.offsetS ?? 0
    this.#live = false
    this.#player.play(() => scene, { offsetS, scale: () => this.#scale(scene) })
  }

  #scale(scene) {
    return Math.max(...[scene, this.#pair.a, this.#pair.b].map((each) => each?.wholeScaleDb ?? 0))
  }

  #showState(state, reason) {
    const started = state === 'playing' && byId('player').dataset.state !== 'playing'
    byId('player').dataset.state = state
    byId('listen').textContent = this.#busy ? gettext("Stop") : gettext("Listen")
    byId('listen-live').setAttribute('aria-pressed', this.#busy && this.#live)
    if (state !== 'playing') byId('player-status').textContent = reason ?? STATUS[state] ?? ''
    if (started) this.#animate()
    if (state !== 'playing') this.onTime(null)
  }

  #animate() {
    const position = this.#player.speaker.position
    if (byId('player').dataset.state !== 'playing' || !position) return
    if (position.scene !== this.#scene) this.#showScene(position.scene)
    movePlayhead(position.offsetS / position.scene.durationS)
    this.onTime(position.scene.startS + position.offsetS)
    requestAnimationFrame(() => this.#animate())
  }

  async #showScene(scene) {
    this.#scene = scene
    const [whole, broken] = this.#live
      ? [gettext("Live, from %(time)s"), gettext("Live, from %(time)s, with a gap in the data")]
      : [gettext("Playing %(time)s"), gettext("Playing %(time)s, with a gap in the data")]
    byId('player-status').textContent = fill(scene.gaps.length ? broken : whole, { time: moment(scene.startS) })
    const facts = await fetchFacts(scene).catch(console.warn)
    if (!facts || scene !== this.#scene) return
    scene.laeqDb = facts.laeqDb
    drawScene(scene, facts, this.#labels)
    this.#showMixer([...scene.sources, ...facts.events.map(({ source }) => source)])
    byId('keep').disabled = false
    const { a, b } = this.#pair
    const same = (other) => other?.sensor === scene.sensor && other?.startS === scene.startS
    this.#compare({ a, b: !a || same(a) || same(b) || this.#live ? b : scene })
    byId('play-a').setAttribute('aria-pressed', same(a))
    byId('play-b').setAttribute('aria-pressed', same(this.#pair.b))
  }

  #showMixer(heard) {
    const { mix } = this.#player
    const sources = [...new Set(['traffic', 'voices', 'birds', ...heard, ...mix.mute, ...mix.solo])]
    const button = (source, kind) => {
      const onclick = ({ target }) => {
        mix[kind] = mix[kind].includes(source) ? mix[kind].filter((other) => other !== source) : [...mix[kind], source]
        target.setAttribute('aria-pressed', mix[kind].includes(source))
        if (!(this.#live && this.#busy)) this.#replay(this.#scene)
      }
      const [text, label] = kind === 'mute' ? [gettext("Mute"), gettext("Mute %(source)s")] : [gettext("Solo"), gettext("Solo %(source)s")]
      const named = { id: `${kind}-${source}`, 'aria-label': fill(label, { source: this.#labels[source].toLowerCase() }) }
      return html('button', { ...named, class: 'small', 'aria-pressed': mix[kind].includes(source), onclick }, text)
    }
    const focused = byId('mixer').contains(document.activeElement) && document.activeElement.id
    byId('mixer').replaceChildren(
      ...sources.map((source) => html('div', { 'data-source': source }, html('span', {}, this.#labels[source]), button(source, 'mute'), button(source, 'solo'))),
    )
    if (focused) byId(focused)?.focus()
  }

  #compare(pair) {
    const { a, b } = (this.#pair = pair)
    const describe = (scene) => `${scene.name}, ${moment(scene.startS)}`
    byId('comparison').hidden = !a
    byId('play-b').disabled = !b
    if (!a) return
    byId('play-a').textContent = `A: ${describe(a)}`
    byId('play-b').textContent = b ? `B: ${describe(b)}` : gettext("B: the next thing you play")
    const differenceDb = b && Number.isFinite(a.laeqDb) && Number.isFinite(b.laeqDb) ? b.laeqDb - a.laeqDb : null
    const verdict =
      differenceDb < 0
        ? gettext("B is %(difference)s dB quieter. Press A, then B, to hear that.")
        : gettext("B is %(difference)s dB louder. Press A, then B, to hear that.")
    byId('difference').textContent = differenceDb === null ? '' : fill(verdict, { difference: number(Math.abs(differenceDb), 1) })
  }
}
