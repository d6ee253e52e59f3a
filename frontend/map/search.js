import { getJson, queryOf, sitePath } from '../api.js'
import { byId, html, icon } from '../dom.js'
import { gettext, ngettext, fill } from '../words.js'
import { latest } from './live.js'
import { recent } from './recent.js'
import { site } from './site.js'

const [PAUSE_MS, MOST_SENSORS] = [120, 5]
const KINDS = { street: gettext("Street"), park: gettext("Park"), water: gettext("Water"), building: gettext("Building") }

const folded = (text) =>
  text.normalize('NFKD').toLowerCase().replace(/\p{M}/gu, '').replaceAll('œ', 'oe').replaceAll('ß', 'ss').replace(/[^\p{L}\p{N}]+/gu, ' ').trim()

export const streetsLike = (q) =>
  recent(`streets?${queryOf({ q })}`, 55, async () => (await getJson(sitePath(site.slug, 'streets'), { q })).streets)

function sensorsLike(text) {
  const words = folded(text).split(' ')
  const found = [...latest.values()].filter(({ name, sensor }) => {
    const names = folded(`${name} ${sensor}`)
    return words.every((word) => word && names.includes(word))
  })
  return found.sort((a, b) => a.name.length - b.name.length).slice(0, MOST_SENSORS)
}

/** The combobox that finds streets and sensors. `onPick` gets `{ street }` or `{ sensor }`, as the API gives them. */
export function startSearch(onPick) {
  const [input, list, status] = ['search', 'found', 'search-status'].map(byId)
  let [results, active, timer, searched] = [[], 0, 0, null]

  function open(isOpen) {
    list.parentElement.hidden = !isOpen
    input.ariaExpanded = isOpen && results.length > 0
    list.hidden = !results.length
    Array.from(list.children).forEach((option, index) => (option.ariaSelected = index === active))
    if (isOpen && results.length) input.setAttribute('aria-activedescendant', `found-${active}`)
    else input.removeAttribute('aria-activedescendant')
  }

  function pick(result) {
    input.value = searched = ''
    open(false)
    onPick(result)
  }

  async function search() {
    clearTimeout(timer)
    const text = input.value.trim()
    if (!text) return open(false)
    let problem = null
    const streets = await streetsLike(text).catch((error) => ((problem = error.message), []))
    if (text !== input.value.trim()) return
    results = [...streets.map((street) => ({ street })), ...sensorsLike(text).map((sensor) => ({ sensor }))]
    ;[active, searched] = [0, text]
    const option = (result, index) => {
      const { street, sensor } = result
      const attributes = { id: `found-${index}`, role: 'option', onclick: () => pick(result) }
      const kind = html('span', { class: 'quiet small' }, street ? KINDS[street.kind] : gettext("Sensor"))
      return html('li', attributes, icon(street ? 'street' : 'pin'), html('span', {}, (street ?? sensor).name), ' ', kind)
    }
    list.replaceChildren(...results.map(option))
    const count = results.length
    status.className = count && !problem ? 'visually-hidden' : 'quiet'
    status.textContent = problem ?? (count ? fill(ngettext("%(count)s result", "%(count)s results", count), { count }) : gettext("No street or sensor has that name."))
    open(document.activeElement === input)
  }

  input.addEventListener('input', () => {
    clearTimeout(timer)
    timer = setTimeout(search, PAUSE_MS)
  })
  input.addEventListener('focus', search)
  input.addEventListener('blur', () => open(false))
  list.addEventListener('mousedown', (event) => event.preventDefault()) // or the field would lose focus before the click
  input.addEventListener('keydown', async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
    if (step && results.length && input.value) {
      event.preventDefault()
      active = (active + step + results.length) % results.length
      open(true)
      list.children[active].scrollIntoView({ block: 'nearest' })
    } else if (event.key === 'Escape' && input.value) {
      event.stopPropagation()
      open(false)
    } else if (event.key === 'Enter' && input.value.trim()) {
      if (searched !== input.value.trim()) await search()
      if (searched === input.value.trim() && results.length) pick(results[active])
    }
  })
}
