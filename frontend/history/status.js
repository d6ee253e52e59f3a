import { getJson } from '../api.js'
import { moment, now, synchronise } from '../clock.js'
import { byId } from '../dom.js'
import { number } from '../numbers.js'
import { fill, gettext } from '../words.js'

const [LIVE_MS, SILENT_MS] = [2000, 5000]

function say(look, tag, text = '') {
  Object.assign(byId('state'), { className: `tag ${look}`, textContent: tag })
  byId('state-note').textContent = text
}

/** Says how the sensor is now. Gives whether it is live. */
export function showStatus({ state, end_s: endS, stale_at_s: staleAtS, laeq_db: levelDb, time_s: timeS }) {
  synchronise(timeS)
  const live = now() < staleAtS
  const idle = { paused: gettext("Paused"), retired: gettext("Retired") }[state]
  if (live) say('good', gettext("Live"), fill(gettext("%(level)s dB(A) in the minute up to %(time)s"), { level: number(levelDb), time: moment(endS) }))
  else if (endS) say('warning', idle ?? gettext("Silent"), fill(gettext("Last data: %(time)s"), { time: moment(endS) }))
  else say('', idle ?? gettext("Not heard yet"))
  return live
}

/** Asks after the sensor while the page is seen or `isNeeded`. The site's WebSocket would bring every other sensor too. */
export function watchStatus(onStatus, isNeeded) {
  let live = false
  const poll = async () => {
    if (!document.hidden || isNeeded()) {
      const status = await getJson(`${location.pathname}status/`).catch((error) => say('bad', gettext("Offline"), error.message))
      live = status && showStatus(status)
      if (status) onStatus(status)
    }
    setTimeout(poll, live ? LIVE_MS : SILENT_MS)
  }
  setTimeout(poll, LIVE_MS)
}
