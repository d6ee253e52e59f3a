import { html } from '../dom.js'

const DRAG_PX = 5 // less is a click
const SCROLLING_MS = 400
const CURSOR_STEPS = 100 // arrow presses across the period

let scrolledAt = -Infinity
addEventListener('scroll', () => (scrolledAt = performance.now()))

/** The surface over charts of the view's period. It takes mouse, wheel, touch and keys, and shows the cursor. */
export class Stage {
  #pointers = new Map() // each one's clientX
  #drag = null
  #marks = Object.fromEntries(['selection', 'chosen', 'hover', 'cursor', 'playing'].map((name) => [name, html('div', { class: name, hidden: '' })]))

  /** `onSelect` may take the period of a drag, by returning true. Otherwise the view zooms to it. */
  constructor(surface, view, { onHover, onListen, onSelect }) {
    Object.assign(this, { surface, view, onHover, onListen, onSelect })
    surface.append(...Object.values(this.#marks))
    const on = (type, handle) => surface.addEventListener(type, (event) => handle.call(this, event), { passive: false })
    on('pointerdown', this.#press)
    on('pointermove', this.#move)
    on('pointerup', this.#release)
    on('pointercancel', this.#release)
    on('pointerleave', () => this.#hover(null))
    on('dblclick', (event) => view.zoom(1 / 4, this.#timeAt(event.clientX)))
    on('wheel', this.#wheel)
    on('keydown', this.#key)
    view.addEventListener('change', () => this.mark('cursor', view.atS))
    this.mark('cursor', view.atS)
  }

  mark(name, timeS) {
    this.#marks[name].hidden = !this.view.holds(timeS)
    this.#marks[name].style.left = `${(100 * (timeS - this.view.startS)) / this.view.lengthS}%`
  }

  /** Or with null none. */
  markPeriod(startS, endS) {
    const [fromS, toS] = [Math.max(startS, this.view.startS), Math.min(endS, this.view.endS)]
    this.mark('chosen', startS !== null && fromS < toS ? fromS : null)
    this.#marks.chosen.style.width = `${(100 * (toS - fromS)) / this.view.lengthS}%`
  }

  #part(clientX) {
    const { left, width } = this.surface.getBoundingClientRect()
    return Math.min(Math.max((clientX - left) / width, 0), 0.9999)
  }

  #timeAt(clientX) {
    return this.view.startS + this.#part(clientX) * this.view.lengthS
  }

  #hover(timeS) {
    this.mark('hover', timeS)
    this.onHover(timeS)
  }

  #press(event) {
    if (event.button) return
    this.surface.setPointerCapture(event.pointerId)
    this.#pointers.set(event.pointerId, event.clientX)
    this.#begin(event.pointerType === 'touch' || event.shiftKey, this.#pointers.size > 1)
  }

  #begin(pans, moved) {
    const { startS, lengthS } = this.view
    this.#drag = { from: [...this.#pointers.values()], startS, lengthS, pans, moved }
  }

  #move({ pointerId, clientX }) {
    if (!this.#pointers.has(pointerId)) return this.#hover(this.#timeAt(clientX))
    this.#pointers.set(pointerId, clientX)
    const { from, startS, lengthS, pans } = this.#drag
    if (!(this.#drag.moved ||= Math.abs(clientX - from[0]) > DRAG_PX)) return
    if (!pans) {
      const [left, right] = [from[0], clientX].map((each) => 100 * this.#part(each)).sort((a, b) => a - b)
      Object.assign(this.#marks.selection.style, { left: `${left}%`, width: `${right - left}%` })
      this.#marks.selection.hidden = false
      return this.#hover(this.#timeAt(clientX))
    }
    // The times that were under the fingers stay under them.
    const to = [...this.#pointers.values()]
    const apart = (xs) => Math.max(Math.abs(xs[0] - xs.at(-1)), 20)
    const { left, width } = this.surface.getBoundingClientRect()
    const middle = (xs) => ((xs[0] + xs.at(-1)) / 2 - left) / width
    const newLengthS = (lengthS * apart(from)) / apart(to)
    const newStartS = startS + middle(from) * lengthS - middle(to) * newLengthS
    this.view.show(newStartS, newStartS + newLengthS)
  }

  #release({ type, pointerId, clientX }) {
    if (!this.#pointers.delete(pointerId)) return
    const { from, pans, moved } = this.#drag
    this.#marks.selection.hidden = true
    if (this.#pointers.size) return this.#begin(pans, true)
    if (type === 'pointercancel') return
    const period = [from[0], clientX].map((each) => this.#timeAt(each)).sort((a, b) => a - b)
    if (!moved) this.view.point(this.#timeAt(clientX))
    else if (!pans && !this.onSelect?.(...period)) this.view.show(...period)
  }

  #wheel(event) {
    if (!event.ctrlKey && performance.now() - scrolledAt < SCROLLING_MS) return // the page is scrolling past
    event.preventDefault()
    const [across, along] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1))
    if (event.shiftKey || Math.abs(across) > Math.abs(along)) this.view.pan(((across || along) / this.surface.clientWidth) * this.view.lengthS)
    else this.view.zoom(2 ** Math.min(Math.max(along / (event.ctrlKey ? 60 : 200), -2), 2), this.#timeAt(event.clientX))
  }

  #key(event) {
    const { view } = this
    const step = (direction) => {
      if (event.shiftKey) return view.pan((direction * view.lengthS) / 4)
      const byS = view.holds(view.atS) ? direction * Math.ceil(view.lengthS / CURSOR_STEPS) : 0
      const atS = view.focusS + byS
      if (!view.holds(atS)) view.pan(byS)
      view.point(atS)
    }
    const [closer, further] = [1 / 2, 2].map((factor) => () => view.zoom(factor))
    const action = {
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
      ...{ ArrowUp: closer, '+': closer, '=': closer, ArrowDown: further, '-': further },
      PageUp: () => view.turn(-1),
      PageDown: () => view.turn(1),
      Home: () => view.point(view.startS),
      End: () => view.point(view.endS - 1),
      Escape: () => view.point(null),
      Enter: this.onListen,
    }[event.key]
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return
    event.preventDefault()
    action()
  }
}
