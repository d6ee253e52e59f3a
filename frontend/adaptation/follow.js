// Shows the progress of each adaptation, and opens its model once it is made.

import { html } from '../dom.js'
import { followJob } from '../jobs/job.js'

const box = document.getElementById('adapting')
const csrfToken = box.querySelector('input').value

for (const job of JSON.parse(document.getElementById('jobs').textContent)) {
  const status = html('div')
  box.append(html('h2', {}, job.site), status)
  followJob(job, status, csrfToken).then((done) => done && location.assign(`${done.result.model}/change/`))
}
