import { now } from '../clock.js'
import { gettext } from '../words.js'
import { fetchScene, pause } from './scenes.js'
import { Speaker } from './speaker.js'

const LIVE_PIECE_S = 5
const MAX_BATCH_S = 60
const SETTLING_S = 4 // the newest seconds change when their context arrives

/** Plays one thing at a time. `onState` hears `loading`, `playing`, `waiting`, `idle`, or `failed` with a reason. */
export class Player {
  speaker = new Speaker()
  mix = { mute: [], solo: [] }
  #running = null

  constructor(onState) {
    this.onState = onState
  }

  stop() {
    this.#running?.abort()
    this.speaker.stop()
    this.onState('idle')
  }

  /** `find` gives the moment, at once or later. `scale` gives the level of full scale for its scene. */
  play(find, { offsetS = 0, scale = (scene) => scene.fullScaleDb } = {}) {
    return this.#run(async (signal) => {
      const scene = await fetchScene(await find(signal), this.mix, signal)
      this.speaker.begin(scale(scene))
      const end = this.speaker.add(scene, this.speaker.time, offsetS < scene.durationS - 1 ? offsetS : 0)
      this.onState('playing')
      while (this.speaker.time < end) await pause(50, signal)
    })
  }

  /** Follow a sensor. Each piece starts a second early, where it sounds the same as the last, and fades in there. */
  playLive(current) {
    const newestS = () => current().end_s
    const presentS = () => {
      // The server calls a sensor silent after two of its batches and 30 s, and takes a batch for at least 15 s.
      const batchS = Math.min((current().stale_at_s - newestS() - 30) / 2, MAX_BATCH_S)
      return Math.floor((newestS() - batchS - LIVE_PIECE_S - SETTLING_S) / LIVE_PIECE_S) * LIVE_PIECE_S
    }
    return this.#run(async (signal) => {
      if (!(now() < current().stale_at_s)) throw new Error(gettext("The sensor is silent, so there is nothing live to hear."))
      let end = null
      for (let startS = presentS(); ; startS += LIVE_PIECE_S) {
        while (newestS() < startS + LIVE_PIECE_S + 1 + SETTLING_S || (end !== null && end - this.speaker.time > 4)) {
          if (end === null || this.speaker.time > end) this.onState('waiting')
          await pause(100, signal)
        }
        const piece = { sensor: current().sensor, name: current().name, startS, durationS: LIVE_PIECE_S + 1 }
        const scene = await fetchScene(piece, this.mix, signal).catch((error) => {
          if (error.status !== 404) throw error
        })
        if (!scene) {
          startS = Math.max(startS, presentS() - LIVE_PIECE_S) // skip the gap
          continue
        }
        if (end === null) this.speaker.begin(scene.fullScaleDb + 3)
        else if (!this.mix.mute.length && !this.mix.solo.length) this.speaker.recover(scene.fullScaleDb + 3)
        end = this.speaker.add(scene, Math.max((end ?? 0) - 0.5, this.speaker.time + 0.02), 0.5)
        this.onState('playing')
      }
    })
  }

  async #run(work) {
    this.stop()
    this.speaker.wake()
    const { signal } = (this.#running = new AbortController())
    this.onState('loading')
    try {
      await work(signal)
      this.stop()
    } catch (error) {
      if (signal.aborted) return
      this.speaker.stop()
      this.onState('failed', error.message)
    }
  }
}
