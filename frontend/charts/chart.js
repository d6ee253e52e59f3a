import { onThemeChange } from '../colours.js'
import { html } from '../dom.js'
import uPlot from '../vendor/uplot/uPlot.esm.js'

const FONT = '12px Inter, system-ui, sans-serif'

/** A uPlot in the theme's colours, which follows its element's width, dark mode and printing. Needs css/charts.css. */
export class Chart {
  #colours = new Map()
  #probe = html('span', { hidden: '' })

  /** `label` is what a screen reader says in place of the picture. */
  constructor(element, label) {
    this.frame = html('div', { class: 'chart', role: 'img', 'aria-label': label }, this.#probe)
    element.append(this.frame)
  }

  /** Takes uPlot's options. Its axes need only what is particular to them. */
  start({ axes, ...options }, data) {
    const [ink, line] = [() => this.colour('--quiet'), () => this.colour('--line')]
    const themed = { font: FONT, labelFont: FONT, stroke: ink, grid: { stroke: line, width: 1 }, ticks: { show: false }, gap: 6 }
    const width = () => this.frame.clientWidth || 600
    const plain = { legend: { show: false }, cursor: { show: false }, padding: [10, 10, 0, 0] }
    this.plot = new uPlot({ ...plain, width: width(), axes: axes.map((axis) => ({ ...themed, ...axis })), ...options }, data, this.frame)
    const fit = () => this.plot.setSize({ width: width(), height: this.plot.height })
    new ResizeObserver(() => width() !== this.plot.width && fit()).observe(this.frame)
    const repaint = () => {
      this.#colours.clear()
      this.plot.batch(fit) // at once: a page is printed before any timer fires
    }
    onThemeChange(repaint)
    matchMedia('print').addEventListener('change', repaint)
    document.fonts.ready.then(repaint)
  }

  /** What a canvas needs for a token of the theme, such as `--accent`, or for any CSS colour. */
  colour(name, opacity = 1) {
    if (!this.#colours.has(name)) {
      this.#probe.style.color = name.startsWith('--') ? `var(${name})` : name
      this.#colours.set(name, getComputedStyle(this.#probe).color)
    }
    const colour = this.#colours.get(name)
    return opacity === 1 ? colour : `color-mix(in srgb, ${colour} ${opacity * 100}%, transparent)`
  }

  /** A uPlot hook that draws inside the axes. `draw` gets the context, and `x` and `y`, from values to CSS pixels. */
  painter(draw) {
    return (plot) => {
      const [{ ctx: context }, ratio] = [plot, uPlot.pxRatio]
      if (plot.scales.x.min === null) return
      const [left, top, width, height] = ['left', 'top', 'width', 'height'].map((side) => plot.bbox[side] / ratio)
      context.save()
      context.scale(ratio, ratio)
      context.translate(left, top)
      context.beginPath()
      context.rect(0, 0, width, height)
      context.clip()
      context.setLineDash([])
      Object.assign(context, { font: FONT, textAlign: 'left', textBaseline: 'alphabetic', lineWidth: 1 })
      draw(context, { x: (value) => plot.valToPos(value, 'x'), y: (value) => plot.valToPos(value, 'y'), width, height })
      context.restore()
    }
  }
}

export { uPlot }
