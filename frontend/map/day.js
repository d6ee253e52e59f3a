// Playing a day. A frame is the view of one hour, so it pauses, exports and is shared like any other.
import { format, fromWallClock, hourAndMinute, midnight, now, wallClock } from '../clock.js'
import { byId, icon } from '../dom.js'
import { gettext } from '../words.js'
import { latest } from './live.js'
import { change, onChange, view } from './view.js'

const [HOUR_S, FRAME_MS] = [3600, 650]

/** A local day has 23 to 25 hours. */
function hoursFrom(dayS) {
  const endS = dayS === midnight(dayS) ? midnight(dayS, 1) : dayS + 24 * HOUR_S
  const count = Math.ceil((endS - dayS) / HOUR_S)
  return Array.from({ length: count }, (_, hour) => ({ startS: dayS + hour * HOUR_S, endS: Math.min(dayS + (hour + 1) * HOUR_S, endS) }))
}

/** The first day of the period on show or, live, the 24 hours up to the newest data. */
function dayToPlay() {
  if (view.time) return midnight(view.time.startS)
  const newestS = Math.max(0, ...[...latest.values()].map(({ end_s }) => end_s ?? 0)) || now()
  const startS = midnight(newestS - 1)
  return startS + (Math.ceil((newestS - startS) / HOUR_S) - 24) * HOUR_S
}

/** `prepare(time)` fetches a frame ahead of its turn. */
export function startDay(prepare) {
  const [slider, button, date] = ['day-hour', 'day-play', 'day-date'].map(byId)
  let [playing, before] = [null, null]
  const go = (hour, dayS = view.dayS) => change({ dayS, time: hoursFrom(dayS)[hour], compare: null, minus: null })

  function setPlaying(run) {
    playing = run
    byId('stage').classList.toggle('playing', Boolean(run))
    button.replaceChildren(icon(run ? 'pause' : 'play'))
    button.ariaLabel = run ? gettext("Pause") : gettext("Play")
  }

  async function play(dayS, first) {
    const [run, hours] = [{}, hoursFrom(dayS)]
    setPlaying(run)
    for (let hour = first; playing === run && hour < hours.length && hours[hour].startS < now(); hour++) {
      const shown = go(hour, dayS)
      if (hour + 1 < hours.length) prepare(hours[hour + 1])
      await Promise.all([shown, new Promise((resolve) => setTimeout(resolve, FRAME_MS))])
    }
    if (playing === run) setPlaying(null)
  }

  byId('play-day').addEventListener('click', () => {
    before = view.time
    play(Math.min(dayToPlay(), midnight(now())), 0)
    button.focus()
  })
  button.addEventListener('click', () => {
    const next = hoursFrom(view.dayS)[slider.valueAsNumber + 1]
    if (playing) setPlaying(null)
    else play(view.dayS, next?.startS < now() ? slider.valueAsNumber : 0)
  })
  slider.addEventListener('input', () => {
    setPlaying(null)
    go(slider.valueAsNumber)
  })
  date.addEventListener('change', () => {
    if (!date.reportValidity()) return
    setPlaying(null)
    go(0, fromWallClock(`${date.value}T00:00`))
  })
  byId('day-close').addEventListener('click', () => {
    change({ dayS: null, time: before })
    byId('play-day').focus()
  })

  function show() {
    if (!view.dayS) return setPlaying(null)
    const { startS } = view.time
    slider.max = hoursFrom(view.dayS).length - 1
    slider.value = Math.floor((startS - view.dayS) / HOUR_S)
    slider.ariaValueText = byId('day-clock').textContent = `${format(startS, { weekday: 'short' })} ${hourAndMinute(startS)}`
    if (document.activeElement !== date) date.value = wallClock(startS).slice(0, 10)
  }
  onChange((changes) => 'dayS' in changes && show())
  setPlaying(null)
  show()
}
