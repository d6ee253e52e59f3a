import { byId, html } from '../dom.js'
import { runJob } from '../jobs/job.js'
import { gettext } from '../words.js'

const form = byId('loading')
const maps = JSON.parse(byId('maps').textContent)

form.addEventListener('submit', async (event) => {
  event.preventDefault()
  const [button, status, fields] = [form.querySelector('[type=submit]'), byId('status'), new FormData(form)]
  button.disabled = true
  const running = runJob(location.pathname, fields, status)
  status.scrollIntoView()
  const job = await running
  button.disabled = false
  if (job) {
    const link = html('a', { href: maps[fields.get('site')] }, gettext("See the map"))
    const told = [...job.result, link].map((sentence) => html('p', {}, sentence))
    status.replaceChildren(html('div', { class: 'job-result', role: 'status' }, ...told))
  }
  status.scrollIntoView()
})
