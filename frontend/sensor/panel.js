import { getJson, queryOf, sensorPath } from '../api.js'
import { moment, seconds } from '../clock.js'
import { byId, html } from '../dom.js'
import { Controls } from '../listening/controls.js'
import { latest } from '../map/live.js'
import { describe, hoursOf, parameters } from '../map/periods.js'
import { isStale, MAIN_SOURCES } from '../map/readings.js'
import { streetsLike } from '../map/search.js'
import { shapeOf } from '../map/shapes.js'
import { indicators, site } from '../map/site.js'
import { change, view } from '../map/view.js'
import { percent, shown } from '../numbers.js'
import { fill, gettext } from '../words.js'
import { LastHour } from './lasthour.js'
import { aboutEstimate, aboutNearest } from './street.js'
import { showUsual } from './usual.js'

const WEEKDAYS = { weekdays: '1,2,3,4,5', weekends: '6,7' }

function stateOf(sensor) {
  const { state, end_s, ambiance, coverage } = sensor
  if (view.time && !sensor.sensor) return describe(view.time)
  if (view.time) return `${describe(view.time)} · ${fill(gettext("Measured for %(share)s of the time"), { share: percent(coverage ?? 0) })}`
  if (!end_s) return state === 'paused' ? gettext("Paused") : gettext("Not heard yet")
  if (isStale(sensor)) {
    return fill(state === 'paused' ? gettext("Paused. Last data: %(time)s") : gettext("Silent. Last data: %(time)s"), { time: moment(end_s) })
  }
  return ambiance ? fill(gettext("Last minute: sounds like %(place)s"), { place: site.ambiances[ambiance] }) : gettext("Last minute")
}

function showReading(sensor) {
  const keys = new Set(['pleasantness', 'laeq_db', view.show].filter((key) => !key.startsWith('presence_')))
  const figure = (each) =>
    html('div', { title: each.explanation }, html('dt', {}, each.label), html('dd', {}, shown(sensor[each.key], each), ' ', html('small', {}, each.unit)))
  const heard = Object.keys(site.sources)
    .map((source) => [source, sensor[`presence_${source}`]])
    .filter(([source, share]) => Number.isFinite(share) && (share >= 0.05 || MAIN_SOURCES.includes(source)))
  const rows = heard.map(([source, share]) =>
    html(
      'div',
      { 'data-source': source, title: fill(gettext("Heard %(share)s of the time"), { share: percent(share) }) },
      html('span', {}, site.sources[source]),
      html('span', { class: 'share', style: { '--share': `${share * 100}%` } }),
      html('span', {}, percent(share)),
    ),
  )
  const why = !rows.length && Number.isFinite(sensor.laeq_db)
  byId('sensor-state').textContent = stateOf(sensor)
  byId('figures').replaceChildren(...[...keys].map((key) => figure(indicators.get(key))))
  byId('sources').replaceChildren(...rows, why ? html('p', { class: 'quiet small', title: sensor.presence_reason }, gettext("This sensor's data is too coarse to tell sources apart.")) : '')
}

/** The panel of the view's sensor, or of its street and the sensor nearest to that. */
export class Panel {
  #controls = new Controls()
  #lastHour = new LastHour((startS, endS) => this.#controls.playPeriod(startS, endS))
  #subject = null // what was last asked for
  #street = null
  #slug = null
  #loading = null
  #opener = null
  #estimated = null

  constructor(stage) {
    this.stage = stage
    byId('close-panel').addEventListener('click', () => change({ sensor: null, street: null }))
    byId('hear-period').addEventListener('click', () => this.#hearPeriod())
  }

  async show() {
    const subject = view.sensor ? `sensor ${view.sensor}` : view.street && `street ${view.street}`
    // A link may name a sensor that shows only later, as a retired one does once a period is chosen.
    const isFound = byId('panel').hidden && view.sensor && this.#find()
    if (subject === this.#subject && !isFound) return this.#update()
    this.#subject = subject
    const name = !view.sensor && view.street
    const streets = name ? await streetsLike(name).catch(() => null) : []
    if (subject !== this.#subject) return
    if (!streets) this.#subject = undefined // so that it is asked for again
    const street = streets?.find((each) => each.name === name)
    // A sensor that has never been heard can say nothing of the street.
    const nearest = street && (street.sensors.find(({ sensor }) => latest.get(sensor)?.end_s) ?? street.sensors[0])
    this.#open(street || null, street ? nearest?.sensor : view.sensor)
    if (street) byId('nearest').textContent = aboutNearest(nearest)
  }

  #find() {
    return this.stage.sensors.find(({ sensor }) => sensor === this.#slug) ?? null
  }

  #open(street, slug) {
    const panel = byId('panel')
    ;[this.#street, this.#slug, this.#estimated] = [street, slug, null]
    this.#loading?.abort()
    this.#controls.reset()
    this.#lastHour.reset()
    this.stage.highlight(street && shapeOf(street), slug)
    const sensor = this.#find() ?? latest.get(slug)
    if (!street && !sensor) {
      const hadFocus = panel.contains(document.activeElement)
      panel.hidden = true
      if (hadFocus) (this.#opener?.isConnected && this.#opener !== byId('search') ? this.#opener : byId('map')).focus()
      return
    }
    if (!panel.contains(document.activeElement)) this.#opener = document.activeElement
    panel.hidden = false
    panel.scrollTop = 0
    panel.focus({ preventScroll: true })
    byId('about-street').hidden = !street
    byId('measured').hidden = !sensor
    byId('estimated').textContent = byId('period-problem').textContent = ''
    if (sensor) showUsual(slug, (this.#loading = new AbortController()).signal)
    this.#update()
    this.#reveal(street, sensor)
  }

  #update() {
    const [street, reading, live] = [this.#street, this.#find(), latest.get(this.#slug)]
    const sensor = live ?? reading
    if (byId('panel').hidden || !(street || this.#slug)) return
    if (!street && !sensor) return void change({ sensor: null })
    byId('sensor-name').textContent = (street ?? sensor).name
    if (street) this.#showEstimate()
    if (!sensor) return
    const { start, end } = parameters(view.time)
    byId('sensor-page').href = `/sensors/${this.#slug}/${start ? `?${queryOf({ start, end })}` : ''}`
    byId('sensor-report').href = `${site.path}report/?${queryOf({ sensor: this.#slug })}`
    byId('sensor-export').href = `${site.path}export/?${queryOf({ sensor: this.#slug, start, end })}`
    byId('recent').hidden = Boolean(view.time)
    byId('hear-period').hidden = !(view.time && reading?.coverage > 0)
    showReading(reading ?? {})
    this.#controls.follow(sensor)
    if (!view.time) this.#lastHour.show(sensor)
  }

  async #showEstimate() {
    const asked = JSON.stringify([this.#subject, view.time, view.time ?? Math.floor(Date.now() / 60_000)])
    if (asked === this.#estimated) return
    this.#estimated = asked
    const text = await aboutEstimate(this.#street, view.time).catch(() => '')
    if (asked === this.#estimated) byId('estimated').textContent = text
  }

  /** Bring the subject into the part of the map that the panel leaves free. */
  #reveal(street, sensor) {
    const { map } = this.stage.pane
    map.invalidateSize({ pan: false })
    const [own, under] = [byId('panel'), byId('map')].map((element) => element.getBoundingClientRect())
    const isSheet = own.left < under.right - 1
    const [above, below] = isSheet ? [30, Math.max(under.bottom - own.top, 0) + 30] : [90, 110]
    const padding = { paddingTopLeft: [36, above], paddingBottomRight: [36, below] }
    if (view.at && !navigator.userActivation?.hasBeenActive) return // a link has said where to look
    const place = sensor && [sensor.lat, sensor.lon]
    if (!street) return void map.panInside(place, padding)
    const [west, south, east, north] = street.bounds
    map.fitBounds([[south, west], [north, east], ...(place ? [place] : [])], { ...padding, maxZoom: 17.5 })
  }

  async #hearPeriod() {
    const [slug, { period, days }, { start, end }] = [this.#slug, view.time, parameters(view.time)]
    const query = { start, end, hours: period && `${hoursOf(period)}`, weekdays: WEEKDAYS[days] }
    try {
      const found = await getJson(sensorPath(slug, 'typical'), query)
      if (slug !== this.#slug) return
      this.#controls.playPeriod(seconds(found.start), seconds(found.start) + found.duration_s)
      byId('player').scrollIntoView({ block: 'nearest' })
    } catch (error) {
      if (slug === this.#slug) byId('period-problem').textContent = error.message
    }
  }
}
