"""Long work that a page asks for and the background worker does. Its state and files are in PostgreSQL.

The work is a function at the top of a module. It returns anything that JSON can hold, as the job's `result`:

    def count_lines(work: Work) -> dict[str, int]:
        for number, path in enumerate(work.inputs):       # the uploaded files, under their own names
            work.progress(number / len(work.inputs), path.name)
        work.output("lines.csv").write_text("...")        # stored for download once the function has returned
        return {"lines": work.job.arguments["guess"]}     # `work.job` also has `user` and `site`

An `InputError` fails the job with its message. The function runs in its maker's language and in no transaction, so it
opens its own; progress shows meanwhile, and is where a cancelled job stops, by an exception. A job whose worker died
starts again from the top, so doing the work twice must do no harm.

A view checks permissions and arguments, and makes the job:

    job = Job.make(request.user, site, count_lines, {"guess": 3}, uploads=announced_files(request.POST))
    return JsonResponse(job.describe(), status=202)

It is queued once its files have come, or at once if it has none. `job.again(arguments)` queues an ended job anew, with
the same uploads. `frontend/jobs/job.js` posts a form, uploads, shows progress and gives the ended job. It uses:

    GET    /api/v1/jobs/{id}                    `describe()`
    DELETE /api/v1/jobs/{id}                    cancels it
    PUT    /api/v1/jobs/{id}/files/{n}/{part}   the bytes of one part of an upload, both counted from 0
    GET    /api/v1/jobs/{id}/files/{n}          downloads an output

Work that takes many minutes names a `queue` of its own, which the worker must serve, so as to hold up no other.

Only its maker sees a job, and only while they see its site and all of `job.sensors`, which the work sets; with the
argument `"fine": True`, also only while they may read its frames shorter than 1 s. A visitor who is not signed in has
no name to check, so their job is for whoever holds its random address. The limits are at the top of `models.py`.
"""
