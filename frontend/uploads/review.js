// From choosing files, through their preview and its questions, to storing them. One job serves all three.
import { getJson } from '../api.js'
import { setZone } from '../clock.js'
import { byId, html } from '../dom.js'
import { followJob, runJob } from '../jobs/job.js'
import { fill, gettext, ngettext } from '../words.js'
import { card } from './card.js'

const QUESTIONS = {
  weighting: () => gettext("Are the levels A-weighted? The file does not settle it, and it changes every figure."),
  date_order: () => gettext("Does the day or the month come first? The dates can be read both ways."),
  zone: () => gettext("Which time does the meter's clock keep? The file has times that this zone skips in spring. For a clock that never changes, give an offset such as UTC+1."),
  only: () => gettext("Which part is to be read? The file holds several sheets, sensors, channels or sets of levels."),
  start: () => gettext("When did the recording start? The file has no dates."),
}

export function startUploads(onStored) {
  const [choose, review, status] = ['choose', 'review', 'status'].map(byId)
  const fields = new Map([...byId('fields').children].map((field) => [field.dataset.option, field]))
  const asked = new Set()
  let jobId

  /** An answered question stays in view, so that its answer can be changed. */
  function showQuestions({ files, answers, zone }) {
    for (const { asks } of files) if (asks) asked.add(asks)
    const { only } = review.elements
    const parts = [...only.options].map(({ value }) => value)
    const offered = files.flatMap(({ asks, choices }) => (asks === 'only' ? choices : []))
    only.replaceChildren(...[...new Set(['', ...parts, ...offered, answers.only ?? ''])].map((part) => new Option(part, part)))
    review.elements.zone.placeholder = zone
    for (const [name, field] of fields) {
      if (name in answers && !review.elements[name].value) review.elements[name].value = answers[name]
      if (['only', 'start'].includes(name)) field.hidden = !asked.has(name) && !(name in answers)
    }
    byId('questions').replaceChildren(
      ...[...asked].map((name) => {
        const open = files.some(({ asks }) => asks === name)
        const blank = review.elements[name].options?.[0]
        if (blank) blank.text = gettext("Choose…")
        return html('div', { class: open ? 'box question open' : 'box question' }, html('p', {}, QUESTIONS[name]()), fields.get(name))
      }),
    )
  }

  function show({ id, result }) {
    const { files, store } = result
    const count = files.filter(({ stored }) => stored).length
    const open = files.some(({ asks }) => asks)
    jobId = id
    setZone(result.zone)
    showQuestions(result)
    choose.hidden = true
    review.hidden = false
    const heading = store ? gettext("Imported to %(sensor)s") : gettext("Preview for %(sensor)s")
    byId('heading').textContent = fill(heading, { sensor: result.sensor_name })
    byId('cards').replaceChildren(...files.map((file) => card(file, result)))
    byId('store').textContent = fill(ngettext("Import %(count)s file", "Import %(count)s files", count), { count })
    byId('store').hidden = store || !count
    byId('store').classList.toggle('primary', !open)
    byId('read-again').hidden = store || !open
    byId('options').hidden = byId('questions').hidden = store
    byId('heading').focus()
  }

  async function follow(form, running) {
    form.inert = true
    const job = await running()
    form.inert = false
    if (job) show(job)
    onStored() // even a cancelled import may have stored a part
  }

  const remember = (id) => history.replaceState(null, '', `?job=${id}`)

  choose.addEventListener('submit', async (event) => {
    event.preventDefault()
    await follow(choose, () => runJob(choose.action, new FormData(choose), status))
    if (jobId) remember(jobId)
  })
  review.addEventListener('submit', (event) => {
    event.preventDefault()
    const answers = new FormData(review, event.submitter)
    follow(review, () => runJob(`jobs/${jobId}`, answers, status))
  })
  // What is stored must be what was shown.
  review.addEventListener('input', () => {
    byId('store').hidden = true
    byId('read-again').hidden = false
  })
  choose.addEventListener('dragover', (event) => event.preventDefault())
  choose.addEventListener('drop', (event) => {
    event.preventDefault()
    byId('files').files = event.dataTransfer.files
  })

  const earlier = new URLSearchParams(location.search).get('job')
  if (!earlier) return
  getJson(`/api/v1/jobs/${encodeURIComponent(earlier)}`).then(
    (job) => follow(choose, () => followJob(job, status, choose.elements.csrfmiddlewaretoken.value)),
    () => history.replaceState(null, '', location.pathname), // it was cleared after a day
  )
}
