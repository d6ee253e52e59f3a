import { stepName } from '../charts/time.js'
import { format, length, seconds } from '../clock.js'
import { byId, html, icon } from '../dom.js'
import { number } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'
import { Feed } from './feed.js'
import { DAY_S } from './periods.js'
import { get, sourceColour, sources } from './sensor.js'

const MAX_S = 7 * DAY_S // the API's limit
const UNASKED_S = 2 * DAY_S // finding events reads every second, so longer periods wait to be asked for
const [PAGE, PEAKS] = [30, 10]

/** The stretches in which a source is heard. */
export class Events {
  #count = PAGE
  #wanted = null // the length of a long period whose events were asked for
  #filter = ''

  constructor(view, player) {
    Object.assign(this, { view, player })
    const fetch = ({ period }, signal) => (period ? get('events', period, signal) : {})
    this.feed = new Feed(['events'], fetch, (answer) => this.#show(answer))
    byId('more-events').addEventListener('click', () => {
      this.#count += PAGE
      this.feed.redraw()
    })
    byId('find-events').addEventListener('click', () => {
      this.#wanted = view.lengthS
      this.update()
    })
  }

  update() {
    const { lengthS, period, choices } = this.view
    const listed = lengthS <= UNASKED_S || lengthS === this.#wanted
    byId('find-events').hidden = listed || lengthS > MAX_S
    byId('peaks').hidden = listed
    this.feed.ask(listed ? { period } : { tooLong: lengthS > MAX_S })
    const filter = `${choices.source} ${choices.sort}`
    if (filter !== this.#filter) this.feed.redraw()
    this.#filter = filter
  }

  /** Where to look in a period that is too long for events: the steps of its history with the loudest moments. */
  showPeaks({ start_s: startsS, end_s: endsS, lamax_db: levelsDb }) {
    const loudest = [...levelsDb.keys()].filter((step) => levelsDb[step] !== null).sort((one, other) => levelsDb[other] - levelsDb[one])
    const item = (step) => {
      const onclick = () => this.view.show(startsS[step], endsS[step])
      const cells = [stepName(startsS[step], endsS[step]), `${number(levelsDb[step])} dB`].map((text) => html('span', {}, text))
      return html('li', {}, html('button', { class: 'plain', onclick }, ...cells))
    }
    byId('peak-list').replaceChildren(...loudest.slice(0, PEAKS).map(item))
  }

  #show({ events }) {
    const { source, sort } = this.view.choices
    byId('event-count').textContent = ''
    if (!events) return this.view.lengthS > MAX_S ? gettext("Zoom in to a week or less to list events.") : gettext("This period is long, so its events are found on request.")
    const found = events.filter((event) => !source || event.source === source)
    if (!found.length) return source ? gettext("This source was not heard in this period.") : gettext("No source was heard in this period.")
    if (sort === 'loudest') found.sort((one, other) => other.lamax_db - one.lamax_db)
    byId('event-count').textContent = fill(ngettext("%(count)s event", "%(count)s events", found.length), { count: number(found.length) })
    byId('event-list').replaceChildren(...found.slice(0, this.#count).map((event) => this.#item(event)))
    byId('more-events').hidden = found.length <= this.#count
  }

  #item(event) {
    const [startS, endS] = [event.start, event.end].map(seconds)
    const { label } = sources[event.source]
    const time = format(startS, { weekday: this.view.lengthS > DAY_S / 2 ? 'short' : undefined, hour: '2-digit', minute: '2-digit', second: '2-digit' })
    const listen = () => {
      this.view.point(startS)
      this.player.playPeriod(startS, endS)
    }
    const zoom = () => {
      const marginS = Math.max((endS - startS) / 4, 10)
      this.view.show(startS - marginS, endS + marginS)
      listen()
    }
    const id = `${event.source}-${endS}`
    const cells = [html('b', {}, label), html('span', {}, `${number(event.lamax_db)} dB`), html('span', { class: 'quiet small' }, `${time} · ${length(endS - startS)}`)]
    const named = fill(gettext("Listen without zooming: %(source)s, %(time)s"), { source: label, time })
    return html(
      'li',
      { style: { '--source': sourceColour(event.source) } },
      html('button', { id: `zoom-${id}`, class: 'plain event', title: gettext("Zoom to this event, and listen"), onclick: zoom }, ...cells),
      html('button', { id: `hear-${id}`, class: 'icon', 'aria-label': named, title: named, onclick: listen }, icon('play')),
    )
  }
}
