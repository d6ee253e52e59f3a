// Starts a job, uploads its files in parts, and follows it to its end. apps/jobs/__init__.py describes the server's side.
//
//   const job = await runJob(form.action, new FormData(form), statusElement)   // has `result` and `files`
//
// The form's files go in parts, and its other fields are posted, with the CSRF token that must be among them. While the
// job runs, the element shows a bar and a button to cancel. A refusal or failure is shown there too, and gives null.

import { html } from '../dom.js'
import { gettext } from '../words.js'

const ENDED = ['done', 'failed', 'cancelled']
const TRIES = 30 // outlasts a restart of the server

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))

async function send(address, options = {}, tries = TRIES) {
  const response = await fetch(address, options).catch(() => null)
  if (tries > 1 && (!response || response.status > 500)) return pause(2000).then(() => send(address, options, tries - 1))
  if (!response) throw new Error(gettext("The server cannot be reached."))
  const body = await response.json().catch(() => null)
  if (response.ok && body) return body
  throw new Error(body?.detail ?? gettext("The server refused this. Load the page again, and sign in if it asks."))
}

function progressBar(element, cancel) {
  const words = {
    uploading: gettext("Uploading…"),
    waiting: gettext("Waiting for its turn…"),
    running: gettext("Working…"),
  }
  const bar = html('progress', { 'aria-label': gettext("Progress") })
  const text = html('span', { role: 'status' })
  const button = html('button', { type: 'button', class: 'button', onclick: cancel }, gettext("Cancel"))
  element.replaceChildren(html('p', { class: 'job' }, bar, ' ', button, ' ', text))
  return ({ state, progress, note }) => {
    if (progress) bar.value = progress
    else bar.removeAttribute('value')
    const said = note || (words[state] ?? '')
    if (text.textContent !== said) text.textContent = said
  }
}

async function upload(job, files, headers, show) {
  const warn = (event) => event.preventDefault()
  addEventListener('beforeunload', warn)
  try {
    for (const [number, file] of files.entries()) {
      for (let part = 0; job.state === 'uploading' && part * job.part_bytes < file.size; part++) {
        const body = file.slice(part * job.part_bytes, (part + 1) * job.part_bytes)
        show((job = await send(`${job.url}/files/${number}/${part}`, { method: 'PUT', headers, body })))
      }
    }
    return job
  } finally {
    removeEventListener('beforeunload', warn)
  }
}

function showError(element, message) {
  element.replaceChildren(html('p', { class: 'error errornote', role: 'alert' }, message))
  return null
}

/** Follows a job that the server has described, as after a reload. Gives it once it is done, or else null. */
export async function followJob(job, element, csrfToken, files = []) {
  const headers = { 'X-CSRFToken': csrfToken }
  const show = progressBar(element, () => send(job.url, { method: 'DELETE', headers }).catch(console.warn))
  try {
    show(job)
    if (files.length) job = await upload(job, files, headers, show)
    for (let waitMs = 150; !ENDED.includes(job.state); waitMs = Math.min(waitMs * 1.5, 1000)) {
      await pause(waitMs)
      show((job = await send(job.url)))
    }
  } catch (error) {
    return showError(element, error.message)
  }
  if (job.state === 'failed') return showError(element, job.error)
  element.replaceChildren(job.state === 'done' ? '' : html('p', { role: 'status' }, gettext("Cancelled.")))
  return job.state === 'done' ? job : null
}

export async function runJob(address, form, element) {
  const body = new FormData()
  const files = []
  for (const [name, value] of form) {
    if (!(value instanceof File)) body.append(name, value)
    else if (value.name) files.push(value)
  }
  if (files.length) body.set('files', JSON.stringify(files.map(({ name, size }) => ({ name, size }))))
  const csrfToken = form.get('csrfmiddlewaretoken')
  // Only once: a second try could make a second job.
  return send(address, { method: 'POST', body, headers: { 'X-CSRFToken': csrfToken } }, 1).then(
    (job) => followJob(job, element, csrfToken, files),
    (error) => showError(element, error.message),
  )
}
