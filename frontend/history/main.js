import { Named } from '../discovery/named.js'
import { Parts } from '../discovery/parts.js'
import { Search } from '../discovery/search.js'
import { byId } from '../dom.js'
import { Controls } from '../listening/controls.js'
import { Calendar } from './calendar.js'
import { Events } from './events.js'
import { Exclusions } from './exclusions.js'
import { Figures } from './figures.js'
import { Levels } from './levels.js'
import { page } from './sensor.js'
import { Spectrogram } from './spectrogram.js'
import { Spectrum } from './spectrum.js'
import { Stage } from './stage.js'
import { showStatus, watchStatus } from './status.js'
import { Toolbar } from './toolbar.js'
import { View } from './view.js'
import { Week } from './week.js'

const LISTEN_S = 30
const FRESH = 1 / 300 // of the period: less new data than this would not show

showStatus(page.status)
const extent = { firstS: page.status.first_s, lastS: page.status.end_s }
const lists = [...document.querySelectorAll('select[data-choice]')].map(({ name, options }) => [name, [...options].map(({ value }) => value)])
const [on, off] = [['on', 'off'], ['off', 'on']]
const view = new View({ usual: on, spread: on, laeq: on, lamax: off, ...Object.fromEntries(lists) }, extent)

const player = new Controls((timeS) => stages.forEach((stage) => stage.mark('playing', timeS)))
const listen = () => {
  view.point(view.focusS)
  player.playPeriod(view.atS, view.atS + LISTEN_S)
}
const exclusions = new Exclusions(view, () => {
  reload([levels, figures, named])
  outdated = parts
})
const levels = new Levels(view, (history, excluded) => {
  events.showPeaks(history)
  exclusions.show(excluded)
})
const [figures, events] = [new Figures(view), new Events(view, player)]
const named = new Named(view)
const ofThePeriod = [levels, figures, events, new Spectrum(view), new Spectrogram(view), named]
const parts = [...ofThePeriod, new Week(view), new Calendar(view)]
const search = page.fine ? new Search(view, (...period) => stages[1].markPeriod(...period)) : null
const handlers = { onHover: (timeS) => levels.point(timeS), onListen: listen }
const stages = [
  new Stage(byId('history-surface'), view, handlers),
  new Stage(byId('bands-surface'), view, { ...handlers, onSelect: (...period) => search?.select(...period) }),
]
const always = [new Parts(view), search].filter(Boolean)
const toolbar = new Toolbar(view)

const reload = (some) => some.forEach(({ feed }) => feed.reload())
const update = () => [toolbar, ...parts, ...always].forEach((part) => part.update())
let shownS = extent.lastS ?? 0 // the end of the data when the period was last read
let outdated = extent.lastS ? [] : parts // to be read again once the workers have finished with the period

function keepUp(status) {
  player.follow(status)
  if (!status.end_s || parts.some(({ feed }) => feed.busy)) return // a slow server must get to answer
  Object.assign(extent, { firstS: status.first_s, lastS: status.end_s })
  const grown = status.end_s - shownS >= view.lengthS * FRESH
  if (figures.pending) {
    reload([figures])
    if (!outdated.length) outdated = ofThePeriod
  } else {
    reload(outdated)
    outdated = []
  }
  if (grown && view.following) view.follow(shownS ? view.lengthS : view.defaultLengthS, false)
  else if (grown && shownS < view.endS) reload(ofThePeriod)
  if (grown) shownS = status.end_s
  update()
}

view.addEventListener('change', update)
byId('listen-here').addEventListener('click', listen)
player.follow(page.status)
update()
watchStatus(keepUp, () => byId('listen-live').ariaPressed === 'true')
