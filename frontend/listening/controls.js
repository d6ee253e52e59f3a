import { getJson, sensorPath } from '../api.js'
import { fromWallClock, moment, seconds, wallClock } from '../clock.js'
import { byId, capitalised, html } from '../dom.js'
import { drawScene, movePlayhead } from './picture.js'
import { Player } from './player.js'
import { fetchFacts } from './scenes.js'

const [SHORT_S, LONG_S] = [10, 30]
const STATUS = { loading: 'Synthesizing…', waiting: 'Waiting for the sensor…' }

/** The panel's listening section. */
export class Controls {
  #player = new Player((...state) => this.#showState(...state))
  #sensor = null
  #live = false
  #scene = null // the one last heard
  #pair = { a: null, b: null }

  constructor() {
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

  follow(sensor) {
    this.#sensor = sensor
    const { at } = byId('moment').elements
    if (!at.value && sensor.end) at.value = wallClock(seconds(sensor.end) - 60)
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
      const found = await getJson(sensorPath(this.#sensor.sensor, 'typical'), query, signal)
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
    byId('listen').textContent = this.#busy ? 'Stop' : 'Listen'
    byId('listen-live').setAttribute('aria-pressed', this.#busy && this.#live)
    if (state !== 'playing') byId('player-status').textContent = reason ?? STATUS[state] ?? ''
    if (started) this.#animate()
  }

  #animate() {
    const position = this.#player.speaker.position
    if (byId('player').dataset.state !== 'playing' || !position) return
    if (position.scene !== this.#scene) this.#showScene(position.scene)
    movePlayhead(position.offsetS / position.scene.durationS)
    requestAnimationFrame(() => this.#animate())
  }

  async #showScene(scene) {
    this.#scene = scene
    const gap = scene.gaps.length ? ', with a gap in the data' : ''
    byId('player-status').textContent = `${this.#live ? 'Live, from' : 'Playing'} ${moment(scene.startS)}${gap}`
    const facts = await fetchFacts(scene).catch(console.warn)
    if (!facts || scene !== this.#scene) return
    scene.laeqDb = facts.laeqDb
    drawScene(scene, facts)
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
      const label = `${capitalised(kind)} ${source}`
      return html('button', { 'aria-label': label, 'aria-pressed': mix[kind].includes(source), onclick }, capitalised(kind))
    }
    const focused = byId('mixer').contains(document.activeElement) && document.activeElement.ariaLabel
    byId('mixer').replaceChildren(
      ...sources.map((source) => html('div', { 'data-source': source }, capitalised(source), button(source, 'mute'), button(source, 'solo'))),
    )
    if (focused) byId('mixer').querySelector(`[aria-label="${focused}"]`)?.focus()
  }

  #compare(pair) {
    const { a, b } = (this.#pair = pair)
    const describe = (scene) => `${scene.name}, ${moment(scene.startS)}`
    byId('comparison').hidden = !a
    byId('play-b').disabled = !b
    if (!a) return
    byId('play-a').textContent = `A: ${describe(a)}`
    byId('play-b').textContent = b ? `B: ${describe(b)}` : 'B: the next thing you play'
    const differenceDb = b && Number.isFinite(a.laeqDb) && Number.isFinite(b.laeqDb) ? b.laeqDb - a.laeqDb : null
    byId('difference').textContent =
      differenceDb === null ? '' : `B is ${Math.abs(differenceDb).toFixed(1)} dB ${differenceDb < 0 ? 'quieter' : 'louder'}. Press A, then B, to hear that.`
  }
}
