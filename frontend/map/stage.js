// Turns the view into what the maps, the legend and the table show.
import { byId, failure, html } from '../dom.js'
import { gettext } from '../words.js'
import { estimateOf } from './estimates.js'
import { showError, showLegend } from './legend.js'
import { latest } from './live.js'
import { Pane } from './pane.js'
import { describe } from './periods.js'
import { changes, readingsOf } from './readings.js'
import { Scale } from './scale.js'
import { indicators } from './site.js'
import { Table } from './table.js'
import { change, view } from './view.js'

const FEWEST = 4 // sensors, for an estimate

export class Stage {
  #table = new Table()
  #loaded = null // the readings of `view.time` and `view.minus`, once they are here
  #turns = { readings: 0, estimate: 0 }
  #other = null // the map of period A
  #problem = null
  #nearest = null // the sensor that speaks for the chosen street
  #subject = null // what the colours on the map are of

  constructor(map) {
    this.pane = new Pane(map)
  }

  /** As the map shows them now. */
  get sensors() {
    return view.time ? (this.#loaded?.later ?? []) : [...latest.values()]
  }

  get isLoading() {
    return byId('stage').ariaBusy === 'true'
  }

  get #scale() {
    return new Scale(indicators.get(view.show), view.compare === 'difference')
  }

  /** Fetch the view's readings and show them. Until they come, the old ones stay, dimmed. */
  async load() {
    const [turn, { time, minus }] = [++this.#turns.readings, view]
    this.#turns.estimate++
    byId('stage').ariaBusy = true
    let [loaded, problem] = [null, null]
    try {
      const [later, earlier] = await Promise.all([time && readingsOf(time), minus && readingsOf(minus)])
      loaded = { later, earlier }
    } catch (error) {
      problem = failure(error, () => change({ time }))
    }
    if (turn !== this.#turns.readings) return
    ;[this.#loaded, this.#problem] = [loaded, problem]
    byId('stage').ariaBusy = false
    this.#split(view.compare === 'side')
    this.draw()
  }

  draw(isUpdate = false) {
    if (this.isLoading) return
    const [scale, sensors, earlier] = [this.#scale, this.sensors, this.#loaded?.earlier ?? []]
    const changed = view.compare && changes(earlier, sensors, view.show)
    const onMap = scale.isChange ? changed : sensors
    this.pane.markers.show(onMap, scale, view.sensor ?? this.#nearest)
    if (view.compare === 'side') this.#other.markers.show(earlier, scale, view.sensor ?? this.#nearest)
    showLegend(scale, onMap, !view.time)
    if (view.table) this.#table.show(changed || sensors, new Scale(indicators.get(view.show), Boolean(changed)), isUpdate)

    const hasValue = (sensor) => sensor[view.show] !== null
    const lacking = view.time && !onMap.some(hasValue) && !(view.compare === 'side' && earlier.some(hasValue))
    const text = scale.isChange ? gettext("No sensor has this value in both periods.") : gettext("No sensor has this value in this period.")
    const notice = this.#problem ?? (lacking ? html('p', {}, text) : null)
    byId('notice').replaceChildren(notice ?? '')
    byId('empty').hidden = Boolean(view.time) || latest.size > 0
  }

  /** Fetch and show the estimate between the sensors. */
  async colour() {
    const [turn, scale, { show, time, minus, compare }] = [++this.#turns.estimate, this.#scale, view]
    const panes = compare === 'side' ? [this.#other, this.pane] : [this.pane]
    const clear = (note) => {
      panes.forEach((pane) => pane?.colouring.show(null, scale))
      byId('estimate-note').textContent = note
    }
    if (this.isLoading) return
    byId('stage').dataset.estimate = 'none'
    if (!view.estimate || this.#problem) return clear('')
    if (indicators.get(show).group === 'named') return clear(gettext("A named sound is too local to estimate between sensors."))
    if (this.sensors.length < FEWEST) return clear(gettext("An estimate needs values from four sensors."))
    // Colours of another view must not stand under this one's legend. While a day plays, one hour's wait for the next.
    const subject = JSON.stringify([show, compare, view.dayS ?? time, minus])
    if (subject !== this.#subject) clear(gettext("Estimating…"))
    this.#subject = subject
    try {
      const asked = compare === 'side' ? [[minus], [time]] : [[time, minus]]
      const estimates = await Promise.all(asked.map((times) => estimateOf(show, ...times)))
      if (turn !== this.#turns.estimate) return
      panes.forEach((pane, index) => pane.colouring.show(estimates[index], scale))
      showError(estimates, scale)
      byId('stage').dataset.estimate = estimates[0].form
    } catch (error) {
      if (turn === this.#turns.estimate) clear(error.message)
    }
  }

  highlight(street, nearest) {
    this.#nearest = street ? nearest : null
    for (const pane of [this.pane, this.#other]) pane?.colouring.highlight(street)
    this.draw(true)
  }

  /** Fetch a time that is about to be shown. */
  prepare(time) {
    return Promise.allSettled([readingsOf(time), view.estimate && this.sensors.length >= FEWEST && estimateOf(view.show, time)])
  }

  #split(isSplit) {
    const { map } = this.pane
    if (isSplit) ['minus', 'time'].forEach((name) => (byId(`caption-${name}`).textContent = describe(view[name])))
    if (isSplit === byId('stage').classList.contains('split')) return
    const [centre, zoom] = [map.getCenter(), map.getZoom()]
    byId('stage').classList.toggle('split', isSplit)
    if (isSplit && !this.#other) {
      const other = L.map('other-map', { zoomSnap: map.options.zoomSnap }).setView(centre, zoom)
      other.attributionControl.setPrefix(false)
      this.#other = new Pane(other)
      this.#other.link(this.pane)
    }
    const maps = isSplit ? [map, this.#other.map] : [map]
    maps.forEach((each) => each.invalidateSize({ pan: false }))
    maps.forEach((each) => each.setView(centre, zoom, { animate: false }))
  }
}
