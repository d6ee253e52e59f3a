"""From a site's frames to a model that awaits its staff's decision."""

import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from django.conf import settings
from django.contrib.auth.models import User
from django.template.defaultfilters import floatformat
from django.utils.translation import gettext as _

from apps.jobs.running import Work
from apps.sensors.models import Site
from apps.soundscape.judges import models_of
from apps.soundscape.models import SiteModel
from ml.adaptation.methods import DEFAULT, MIN_MINUTES
from ml.errors import InputError
from ml.presence.model import CARD, GRAPH, Model


def make_model(
    site: Site,
    method: str = DEFAULT,
    recordings: Path | None = None,
    seed: int = 0,
    user: User | None = None,
    progress: Callable[[float], object] = float,
    scratch: Path | None = None,
) -> SiteModel:
    """It always starts from the general model, so that mistakes do not pile up from one adaptation to the next."""
    from apps.adaptation.gathering import gather  # it loads the simulator, and every process imports this module

    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        # This very Python, since `make run` leaves its environment inactive.
        command = shlex.join([sys.executable, "-m", "pip", "install", "tierce[train]"])
        raise InputError(
            _("Adapting needs torch, which is not installed. On the server, run this and try again: %(command)s")
            % {"command": command}
        )
    town, held_out = gather(site, np.random.default_rng(seed))
    if (minutes := town.minutes + held_out.minutes) < MIN_MINUTES:
        raise InputError(
            _("%(site)s has %(minutes)s minutes of frames in which sources were judged. Adapting takes ten.")
            % {"site": site, "minutes": floatformat(minutes, 1)}
        )
    current = models_of([site.pk])[site.pk]
    with tempfile.TemporaryDirectory(prefix="tierce-adapt-", dir=scratch) as name:
        folder = Path(name)
        order = {"method": method, "seed": seed, "recordings": recordings and str(recordings.resolve())}
        (folder / "order.json").write_text(json.dumps(order))
        town.save(folder / "town.npz")
        held_out.save(folder / "held-out.npz")
        (folder / "current").mkdir()
        for file, content in zip((GRAPH, CARD), current.files, strict=True):
            (folder / "current" / file).write_bytes(content)
        _train(folder, progress)
        adapted = Model(folder / "adapted")
        return SiteModel.objects.update_or_create(
            site=site,
            version=adapted.version,
            defaults={
                "graph": adapted.files[0],
                "card": adapted.files[1],
                "method": method,
                "minutes": minutes,
                "with_recordings": recordings is not None,
                "scores": json.loads((folder / "scores.json").read_text()),
                "compared_with": current.version,
                "made_by": user,
            },
        )[0]


def adapt_site(work: Work) -> dict[str, int]:
    """The admin's job. Its folder is cleared even after a crash, so the frames go there."""
    job = work.job
    made = make_model(job.site, job.arguments["method"], user=job.user, progress=work.progress, scratch=work.folder)
    return {"model": made.pk}


def _train(folder: Path, progress: Callable[[float], object]) -> None:
    command = [sys.executable, "-m", "ml.adaptation", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=settings.BASE_DIR) as training:
        try:
            for line in training.stdout or ():
                progress(float(line))
        except BaseException:
            training.kill()
            raise
    if (refusal := folder / "refusal.txt").exists():
        raise InputError(refusal.read_text())
    if training.returncode:
        raise subprocess.CalledProcessError(training.returncode, command)
