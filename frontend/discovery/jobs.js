import { followJob } from '../jobs/job.js'

export const follow = (job, element) => followJob(job, element, document.querySelector('[name=csrfmiddlewaretoken]').value)
