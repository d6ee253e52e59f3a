import { byId, empty, failure, loading } from '../dom.js'

const SETTLE_MS = 120 // a gesture asks the server once, when it pauses

/** Keeps a part of the page in step with the view. An answer to an older question is never shown. */
export class Feed {
  #key = null
  #question = null
  #timer = null
  #running = null

  /**
   * Each card holds a `.state`, for what is said in place of its `.body`. `fetch` gets a question and a signal.
   * `show` gets the answer, and returns a sentence if there is nothing in it.
   */
  constructor(cardIds, fetch, show) {
    Object.assign(this, { cards: cardIds.map(byId), fetch, show })
    this.#say('loading', loading)
  }

  get busy() {
    return this.cards[0].ariaBusy === 'true'
  }

  set busy(busy) {
    for (const card of this.cards) card.ariaBusy = busy
  }

  ask(question) {
    const [key, isFirst] = [JSON.stringify(question), this.#key === null]
    if (key === this.#key) return
    this.#key = key
    this.#question = question
    this.reload(isFirst ? 0 : SETTLE_MS)
  }

  reload(delayMs = 0) {
    this.#running?.abort()
    clearTimeout(this.#timer)
    this.busy = true
    this.#timer = setTimeout(() => this.#load(this.#question), delayMs)
  }

  /** Show the last answer again, as a filter needs. */
  redraw() {
    if (!this.answer) return
    const focused = document.activeElement.id
    const nothing = this.show(this.answer)
    this.#say(nothing ? 'empty' : 'ready', () => (nothing ? empty(nothing) : ''))
    if (focused && document.activeElement === document.body) byId(focused)?.focus({ preventScroll: true })
  }

  async #load(question) {
    const { signal } = (this.#running = new AbortController())
    const [outcome] = await Promise.allSettled([this.fetch(question, signal)])
    if (signal.aborted) return
    this.answer = outcome.value
    this.busy = false
    if (outcome.reason) this.#say('failed', () => failure(outcome.reason, () => this.reload()))
    else this.redraw()
  }

  #say(state, message) {
    for (const card of this.cards) {
      card.dataset.state = state
      card.querySelector('.state').replaceChildren(message())
    }
  }
}
