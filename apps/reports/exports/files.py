"""An export written to disk, by a job or by the command."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import orjson
from django.contrib.auth.models import AnonymousUser
from django.http import QueryDict

from apps.jobs.running import Work
from apps.reports.exports import rows
from apps.reports.exports.formats import FORMATS, csv
from apps.reports.exports.plan import Export


def save(
    export: Export, suffix: str, place: Callable[[str], Path], name: str, progress: Callable[[float], object]
) -> None:
    """`place` says where a file of a given name goes. A CSV file gets its description beside it."""
    description = export.describe()
    with place(name).open("wb") as file:
        file.writelines(FORMATS[suffix].write(rows.batches(export, progress), description))
    if suffix == "csv":
        metadata = orjson.dumps(csv.metadata(description, quote(name)), option=orjson.OPT_INDENT_2)
        place(csv.SIDECAR.format(name)).write_bytes(metadata)


def export_job(work: Work) -> None:
    site, arguments = work.job.site, work.job.arguments
    sensors = site.sensors.visible_to(work.job.user or AnonymousUser())
    export = Export(site, sensors, QueryDict(arguments["query"]), fine=arguments["fine"])
    work.job.sensors.set(sensor for sensor, _, _ in export.spans)
    save(export, arguments["suffix"], work.output, f"{export.name}.{arguments['suffix']}", work.progress)
