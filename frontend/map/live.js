import { getJson, request } from '../api.js'
import { byId } from '../dom.js'
import { gettext } from '../words.js'
import { connect } from './connection.js'
import { COLUMNS, isStale, rowsOf } from './readings.js'
import { site } from './site.js'

const bySlug = (columns) => new Map(rowsOf(columns).map((sensor) => [sensor.sensor, sensor]))

/** Each sensor's last minute. The first state comes with the page. */
export let latest = bySlug(site.columns)

function apply({ columns, removed }) {
  bySlug(columns).forEach((sensor, slug) => latest.set(slug, sensor))
  removed.forEach((slug) => latest.delete(slug))
}

function showConnection(state, text) {
  byId('connection').dataset.state = state
  byId('connection').textContent = text
}

/** Keep `latest` true, and say when it changes or a sensor falls silent. */
export function follow(onChange) {
  let held = null // messages that come while the whole state loads, which may be newer than it
  const countStale = () => [...latest.values()].filter(isStale).length
  let stale = countStale()
  const changed = () => {
    stale = countStale()
    onChange()
  }
  setInterval(() => stale === countStale() || changed(), 1000)

  connect(`/ws/sites/${site.slug}?form=columns${site.embedded ? '&anonymous=true' : ''}`, {
    async onOpen() {
      const own = (held = [])
      const columns = await getJson(COLUMNS)
      if (held !== own) return // its socket was lost meanwhile, and a newer one may have said more
      latest = bySlug(columns)
      held.forEach(apply)
      held = null
      changed()
      showConnection('live', gettext("Live"))
    },
    onChange(message) {
      if (held) return void held.push(message)
      apply(message)
      changed()
    },
    onLost() {
      held = null
      showConnection('lost', gettext("Reconnecting…"))
      // If access has ended, the page itself asks to sign in.
      request(COLUMNS).catch(({ status }) => status === 404 && location.reload())
    },
  })
}
