import { queryOf, sitePath } from '../api.js'
import { byId, comeBackTo, copy } from '../dom.js'
import { fill, gettext } from '../words.js'
import { estimateQuery } from './estimates.js'
import { parameters, presetOf } from './periods.js'
import { indicators, site } from './site.js'
import { address, onChange, view } from './view.js'

/** An embedded "last 7 days" should stay the last 7 days. */
function snippet(at) {
  const preset = !view.compare && !view.dayS && presetOf(view.time)
  const src = `${location.origin}${site.path}embed/?${address({ at, ...(preset && { preset, start: null, end: null }) })}`
  const title = fill(gettext("How %(site)s sounds"), { site: site.name })
  // In an inert document, so that making it loads nothing.
  const frame = document.implementation.createHTMLDocument().createElement('iframe')
  Object.entries({ src, title, width: '100%', height: 600, loading: 'lazy', frameborder: 0 }).forEach((pair) => frame.setAttribute(...pair))
  return frame.outerHTML
}

function fillDialog(at) {
  const estimate = queryOf({ ...estimateQuery(view.show, view.time, view.compare === 'difference' ? view.minus : null), download: true })
  byId('share-link').value = `${location.origin}${site.path}?${address({ at })}`
  if (byId('share-snippet')) byId('share-snippet').value = snippet(at)
  byId('download-sensors').href = `${sitePath(site.slug, 'sensors.geojson')}?${queryOf({ ...parameters(view.time), omit_empty: true })}`
  const hidden = indicators.get(view.show).group === 'named' // which has no estimate
  for (const form of ['geojson', 'gpkg']) Object.assign(byId(`download-${form}`), { hidden, href: `${sitePath(site.slug, `estimate.${form}`)}?${estimate}` })
}

/** The links that carry the view elsewhere. `position()` gives the map's, as the address holds it. */
export function startSharing(position) {
  function showLinks() {
    const { start, end } = parameters(view.time)
    const links = { export: `export/?${queryOf({ start, end })}`, map: `?${address()}` }
    for (const link of document.querySelectorAll('[data-page]')) {
      if (link.dataset.page in links) link.href = (site.path + links[link.dataset.page]).replace(/\?$/, '')
    }
    comeBackTo(site.path + links.map)
  }
  onChange(showLinks)
  showLinks()

  for (const button of document.querySelectorAll('[data-share]')) {
    button.addEventListener('click', () => {
      fillDialog(position().join())
      byId('sharing').showModal()
    })
  }
  for (const button of document.querySelectorAll('[data-copy]')) button.addEventListener('click', () => copy(byId(button.dataset.copy).value, button))
}
