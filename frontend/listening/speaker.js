const FADE_S = 0.25 // sound never starts or stops abruptly
const SEAM_S = 0.1

/** Plays scenes on one scale of level, so that they keep their true difference. */
export class Speaker {
  #context = null
  #output = null
  #parts = []

  /** Browsers allow sound only if this first runs during a click. */
  wake() {
    this.#context ??= new AudioContext()
    this.#context.resume()
    if (navigator.audioSession) navigator.audioSession.type = 'playback' // or an iPhone's ring switch mutes it
  }

  get time() {
    return this.#context.currentTime
  }

  /** Start afresh. A sample of 1 will stand for `referenceDb`, whichever scene it is in. */
  begin(referenceDb) {
    this.stop()
    this.referenceDb = referenceDb
    this.#output = new GainNode(this.#context, { gain: 0 })
    this.#output.gain.setValueAtTime(0, this.time).linearRampToValueAtTime(1, this.time + FADE_S)
    this.#output.connect(this.#context.destination)
  }

  /** Play from `offsetS` into a scene, at `when` on the speaker's clock, and fade out whatever was playing there. */
  add(scene, when, offsetS = 0) {
    // A piece louder than the scale allows turns the scale down, so nothing clips.
    this.referenceDb = Math.max(this.referenceDb, scene.fullScaleDb)
    const level = 10 ** ((scene.fullScaleDb - this.referenceDb) / 20)
    const source = new AudioBufferSourceNode(this.#context, { buffer: scene.buffer })
    const gain = new GainNode(this.#context, { gain: 0 })
    gain.gain.setValueAtTime(0, when).linearRampToValueAtTime(level, when + SEAM_S)
    source.connect(gain).connect(this.#output)
    source.start(when, offsetS)
    const last = this.#parts.at(-1)
    last?.gain.gain.setValueAtTime(last.level, when).linearRampToValueAtTime(0, when + SEAM_S)
    const part = { scene, source, gain, level, when, zero: when - offsetS }
    this.#parts = [...this.#parts.slice(-2), part]
    return part.zero + scene.buffer.duration
  }

  /** After a bang has turned the scale down, bring it most of the way back. */
  recover(referenceDb) {
    if (this.referenceDb > referenceDb + 6) this.referenceDb = referenceDb + (this.referenceDb - referenceDb) / 3
  }

  /** The scene that sounds now, and how far into it. */
  get position() {
    const part = this.#parts.findLast(({ when }) => when <= this.time) ?? this.#parts[0]
    return part && { scene: part.scene, offsetS: Math.max(this.time - part.zero, 0) }
  }

  stop() {
    if (!this.#output) return
    this.#output.gain.cancelScheduledValues(this.time).setTargetAtTime(0, this.time, FADE_S / 8)
    this.#parts.forEach(({ source }) => source.stop(this.time + FADE_S))
    this.#output = null
    this.#parts = []
  }
}
