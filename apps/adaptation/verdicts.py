"""An adapted model's scores beside those of the one that was live, in words."""

from django.template.defaultfilters import floatformat
from django.utils.translation import gettext as _

from apps.soundscape.indicators import SOURCE_LABELS
from apps.soundscape.models import SiteModel
from ml.adaptation.methods import ENOUGH_MINUTES, ENOUGH_RECORDINGS, ENOUGH_SENSORS
from ml.sources import MAIN_SOURCES


def rows(model: SiteModel) -> list[tuple[str, str, str]]:
    """Each figure's meaning, its value before, and its value now."""
    meanings = {
        "accuracy": _("Right in scenes of local recordings that it did not learn from (more is better)"),
        **{name: _("%(source)s: time of presence") % {"source": SOURCE_LABELS[name]} for name in MAIN_SOURCES},
        "undecided": _("Undecided (less is better)"),
        "unsteady": _("Changes its mind with a slightly different microphone (less is better)"),
        "false_alarms": _("Hears voices or birds in the sensors' own hiss (less is better)"),
    }
    before, now = model.scores["current"], model.scores["adapted"]
    return [
        (text, f"{floatformat(100 * before[name], 1)} %", f"{floatformat(100 * now[name], 1)} %")
        for name, text in meanings.items()
        if now[name] is not None
    ]


def cautions(model: SiteModel) -> list[str]:
    found = []
    if model.minutes < ENOUGH_MINUTES:
        found.append(
            _(
                "%(minutes).0f minutes are too little to be sure of helping: a few scenes' own sound can pass for "
                "the microphone's. Adapt again with an hour or more, from several sensors, by day and night."
            )
            % {"minutes": model.minutes}
        )
    if model.scores.get("sensors", ENOUGH_SENSORS) < ENOUGH_SENSORS:
        found.append(
            _(
                "It learnt from fewer than three sensors. What they always hear, such as a busy road, passes for "
                "the microphone's own sound, and this model may hear too little of it."
            )
        )
    if model.scores["adapted"]["accuracy"] is None:
        found.append(
            _(
                "Nobody labelled these frames, so no figure here is an accuracy. "
                "Check the times of presence against what you hear there."
            )
        )
    else:
        found.append(
            _(
                "The recordings were scored through the microphone response that this model learnt. "
                "If that response is wrong, its accuracy is too high."
            )
        )
    if (
        model.with_recordings
        and (count := model.scores.get("held_out_recordings", ENOUGH_RECORDINGS)) < ENOUGH_RECORDINGS
    ):
        found.append(
            _("Recordings kept back for scoring: %(count)d. An accuracy needs %(wanted)d or more to be trusted.")
            % {"count": count, "wanted": ENOUGH_RECORDINGS}
        )
    return found
