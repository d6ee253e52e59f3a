// The form is the page's address, and the server says what it would give. A small file comes at once, a large one by a job.
import { getJson, queryOf, request, send, sitePath } from '../api.js'
import { fromWallClock, midnight, now, seconds, span, stamp, wallClock } from '../clock.js'
import { byId, comeBackTo, copy, empty, failure, html, loading } from '../dom.js'
import { followJob } from '../jobs/job.js'
import { locale, number } from '../numbers.js'
import { fill, gettext, ngettext } from '../words.js'
import { searchable } from './sensor-list.js'

const form = byId('question')
const MAX_LIVE_S = 120 // that a live sensor has waiting at any moment
const TIMES = ['start', 'end']
const SPANS = {
  yesterday: () => [midnight(now(), -1), midnight(now())],
  week: () => [midnight(now(), -7), midnight(now())],
  month() {
    const firstOf = (timeS) => fromWallClock(`${wallClock(timeS).slice(0, 8)}01T00:00`)
    return [firstOf(firstOf(now()) - 1), firstOf(now())]
  },
  all: () => [],
}
const exact = new Map() // a time from the address, since a field cannot say which of a repeated hour it shows
let [plan, asking, busy, job] = [null, null, false, null]

function setTime(name, timeS) {
  form.elements[name].value = Number.isFinite(timeS) ? wallClock(timeS) : ''
  exact.set(name + form.elements[name].value, timeS)
}

function restore(query) {
  for (const name of TIMES) setTime(name, seconds(query.get(name)?.replace(' ', '+')))
  for (const box of form.querySelectorAll('[type=checkbox], [type=radio]')) {
    if (query.has(box.name)) box.checked = query.getAll(box.name).join().split(',').includes(box.value)
  }
  const [step, select] = [query.get('step'), form.elements.step]
  if (step && ![...select.options].some(({ value }) => value === step)) select.append(html('option', { value: step }, `${step} s`))
  if (step) select.value = step
}

function asked() {
  const fields = new FormData(form)
  const query = { ...Object.fromEntries(fields), sensor: fields.getAll('sensor').join(), suffix: null }
  for (const name of TIMES.filter((name) => query[name])) {
    query[name] = stamp(exact.get(name + query[name]) ?? fromWallClock(query[name])).replace('.000', '')
  }
  return query
}

const suffix = () => form.elements.suffix.value
const pathOf = (resource) => sitePath(form.dataset.site, resource)
const readable = (query) => `?${decodeURIComponent(queryOf(query))}`
const enable = () => (byId('download').disabled = busy || !plan?.rows || Boolean(plan.formats[suffix()].refusal))

function remember() {
  history.replaceState(null, '', readable({ ...asked(), suffix: suffix(), job }))
  comeBackTo(location.pathname + location.search)
}

function size(bytes) {
  const [unit, per] = bytes < 1e6 ? ['kilobyte', 1e3] : bytes < 1e9 ? ['megabyte', 1e6] : ['gigabyte', 1e9]
  return (bytes / per).toLocaleString(locale, { style: 'unit', unit, maximumSignificantDigits: 2 })
}

function describe() {
  if (!plan.rows) return [empty(gettext("These sensors have no data in this period."))]
  const { bytes, refusal, by_job } = plan.formats[suffix()]
  const figure = (label, value) => html('div', {}, html('dt', {}, label), html('dd', {}, value))
  const sensors = fill(ngettext("%(count)s sensor", "%(count)s sensors", plan.sensors), { count: number(plan.sensors) })
  return [
    html('dl', { class: 'figures' }, figure(gettext("Rows, at most"), number(plan.rows)), figure(gettext("Size, roughly"), size(bytes))),
    html('p', {}, `${sensors} · ${span(seconds(plan.start), seconds(plan.end))}`),
    refusal && html('p', { class: 'callout warning' }, refusal),
    plan.pending_s > MAX_LIVE_S * plan.sensors && html('p', { class: 'callout' }, gettext("Some of this period is still being analysed, and would be missing.")),
    !refusal && by_job && html('p', { class: 'helptext' }, gettext("The server prepares a file of this size first. You can leave, and come back to this address within a day.")),
  ].filter(Boolean)
}

async function update() {
  asking?.abort()
  const { signal } = (asking = new AbortController())
  remember()
  byId('address').textContent = location.origin + pathOf(`export.${suffix()}`) + readable(asked())
  Object.assign(byId('metadata'), { href: pathOf('export.csv-metadata.json') + readable(asked()), hidden: suffix() !== 'csv' })
  plan = null
  enable()
  try {
    plan = await getJson(pathOf('export'), asked(), signal)
  } catch (error) {
    return signal.aborted || byId('plan').replaceChildren(failure(error, error.status === 400 ? null : update))
  }
  byId('plan').replaceChildren(...describe())
  byId('columns').replaceChildren(
    ...plan.columns.map(({ name, unit, description }) =>
      html('tr', {}, html('th', { scope: 'row' }, html('code', {}, name)), html('td', {}, unit), html('td', {}, description)),
    ),
  )
  enable()
}

/** Links to the files, of which the first is saved at once unless the page was only opened again. */
function offer(files, save) {
  const links = files.map(({ name, url }) => html('a', { href: url, download: name }, name))
  byId('files').replaceChildren(...links.map((link, index) => html('p', {}, link, ' ', html('span', { class: 'quiet' }, size(files[index].size)))))
  if (save) links[0].click()
}

async function follow(described, save) {
  job = described.id
  remember()
  const done = await followJob(described, byId('progress'), document.querySelector('[name=csrfmiddlewaretoken]').value)
  if (done) offer(done.files, save)
}

// The whole file is fetched before it is saved, so that one which broke off is an error and not a short file.
async function fetchWhole() {
  const name = `${plan.name}.${suffix()}`
  byId('progress').replaceChildren(loading(gettext("Making the file…")))
  const response = await request(pathOf(`export.${suffix()}`), asked())
  const blob = await response.blob().catch(() => Promise.reject(new Error(gettext("The download broke off. Nothing was saved."))))
  byId('progress').replaceChildren()
  offer([{ name, size: blob.size, url: URL.createObjectURL(blob) }], true)
}

async function attempt(work) {
  for (const link of byId('files').querySelectorAll('a')) URL.revokeObjectURL(link.href)
  byId('files').replaceChildren()
  busy = true
  enable()
  await work().catch((error) => byId('progress').replaceChildren(failure(error)))
  busy = false
  enable()
}

async function download() {
  job = null
  if (!plan.formats[suffix()].by_job) return fetchWhole()
  await follow(await (await send('POST', pathOf(`export.${suffix()}`) + readable(asked()))).json(), true)
}

if (form) {
  const query = new URLSearchParams(location.search)
  restore(query)
  searchable(form.querySelector('.sensor-list'))
  form.addEventListener('change', ({ target }) => target.name && update())
  form.addEventListener('submit', (event) => {
    event.preventDefault()
    attempt(download)
  })
  for (const button of form.querySelectorAll('[data-span]')) {
    button.addEventListener('click', () => {
      const times = SPANS[button.dataset.span]()
      TIMES.forEach((name, index) => setTime(name, times[index]))
      update()
    })
  }
  byId('copy').addEventListener('click', () => copy(byId('address').textContent, byId('copy')))
  update()
  if (query.has('job')) attempt(async () => follow(await getJson(`/api/v1/jobs/${encodeURIComponent(query.get('job'))}`), false))
}
