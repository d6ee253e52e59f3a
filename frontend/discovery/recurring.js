import { getJson, queryOf, send, sensorPath } from '../api.js'
import { fromWallClock, length, midnight, span, stamp } from '../clock.js'
import { byId, empty, failure, html, loading, pageData } from '../dom.js'
import { fill, gettext } from '../words.js'
import { card, share } from './card.js'
import { follow } from './jobs.js'

const page = pageData()
const get = (resource, query) => getJson(sensorPath(page.sensor, resource), query)
const change = (method, path, body) => send(method, `${page.path}recurring/${path}`, body)

async function watch(job) {
  byId('progress').scrollIntoView({ block: 'nearest' })
  await follow(job, byId('progress'))
  await load()
}

/** Asks for a change, and shows a refusal in `problem`. A 202 is a job to follow. */
async function act(button, problem, ...request) {
  button.disabled = true
  problem.replaceChildren()
  try {
    const response = await change(...request)
    await load()
    if (response.status === 202) await watch(await response.json())
  } catch (error) {
    problem.replaceChildren(failure(error))
  } finally {
    button.disabled = false
  }
}

function nameForm({ label, verb, value, problem }, method, path, body = {}) {
  const input = html('input', { 'aria-label': label, placeholder: gettext("Such as Bakery fan"), maxlength: page.max_name, required: '', value })
  const onsubmit = (event) => {
    event.preventDefault()
    act(event.submitter, problem, method, path, { ...body, name: input.value })
  }
  return html('form', { class: 'row naming no-print', onsubmit }, input, html('button', {}, verb))
}

function naming({ run }, { component, label, source }) {
  if (source || !page.may.name) return null
  const problem = html('div', { class: 'problem' })
  const words = { label: fill(gettext("A name for %(sound)s"), { sound: label }), verb: gettext("Name it"), problem }
  const note = html('p', { class: 'quiet small' }, gettext("Everyone who sees this site will see the name."))
  return html('div', { class: 'stack' }, nameForm(words, 'POST', 'sources/', { run, component }), note, problem)
}

function sourceItem({ id, name, overall: { presence } }) {
  const problem = html('div', { class: 'problem' })
  const heard = presence !== null ? fill(gettext("Heard here %(share)s of the time, in the last day of data"), { share: share(presence) }) : gettext("Not looked for here yet")
  const remove = ({ currentTarget }) =>
    confirm(fill(gettext("Remove %(name)s, and all its figures?"), { name })) && act(currentTarget, problem, 'DELETE', `sources/${id}/`)
  const row = html(
    'div',
    { class: 'row' },
    html('span', {}, html('b', {}, name), html('br'), html('small', { class: 'quiet' }, heard)),
    html('a', { class: 'button', href: `${page.map}?show=named_${id}` }, gettext("On the map")),
    page.may.rename && nameForm({ label: fill(gettext("A name for %(sound)s"), { sound: name }), verb: gettext("Rename"), value: name, problem }, 'PUT', `sources/${id}/`),
    page.may.remove && html('button', { class: 'danger', onclick: remove }, gettext("Remove")),
  )
  return html('li', {}, row, problem)
}

function nothing({ run, outdated }) {
  if (run) return gettext("No sound stands out from the background here.")
  if (outdated) return gettext("Frames of the last run have since been excluded or taken back, so it must be run again.")
  return gettext("The site's staff have not looked for this sensor's recurring sounds yet.")
}

async function load() {
  try {
    const [found, { sources }] = await Promise.all([get('recurring'), get('named', { step: 'day' })])
    const period = found.run && { period: span(found.start_s, found.end_s), length: length(found.covered_s) }
    byId('period').textContent = period ? `· ${fill(gettext("%(period)s, with %(length)s of data"), period)}` : ''
    byId('sources').hidden = !sources.length
    byId('source-list').replaceChildren(...sources.map(sourceItem))
    const cards = found.sounds.map((sound) => card(page, found, sound, naming(found, sound)))
    byId('sounds').replaceChildren(...(cards.length ? cards : [empty(nothing(found))]))
  } catch (error) {
    byId('sounds').replaceChildren(failure(error, load))
  }
}

byId('run')?.addEventListener('submit', (event) => {
  event.preventDefault()
  const day = event.target.elements.day.value
  const end = day && stamp(midnight(fromWallClock(`${day}T12:00`), 1))
  act(event.submitter, byId('progress'), 'POST', `run/?${queryOf({ end })}`, {})
})
// One preview at a time.
addEventListener('play', ({ target }) => document.querySelectorAll('audio').forEach((audio) => audio !== target && audio.pause()), true)
byId('sounds').append(loading())
load().then(() => page.job && watch(page.job))
