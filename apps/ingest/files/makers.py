"""What a maker's files leave unsaid. Everything else is read from the header, so most makers need no entry."""

import re
from dataclasses import dataclass, field

from ml.errors import gettext_noop as _


@dataclass(frozen=True)
class Maker:
    name: str
    mark: str  # a pattern in the title lines or the header, whose cells are joined by tabs
    weighting: str | None = None  # of the bands, where neither their names nor the broadband column tell
    weighting_in_title: str | None = None  # a pattern whose group is the letter
    names: dict[str, str] = field(default_factory=dict)  # its own names of columns, in lower case, to usual ones
    stamps: str = "start"  # which end of a frame they mark
    period_s: float | None = None  # where stamps are too unsteady to tell it
    placeholder: float | None = None  # stands for no value, even in a lone cell
    summary_after: str | None = None  # a pattern of a line under which the next row sums up the others
    zone_column: str | None = None


MAKERS = (
    Maker(
        "NTi Audio XL2",
        r"LOG Results|\tTimer\t.*(Band \[Hz\]|_dt)|_dt\t.*\n.*\tTimer\t",
        weighting_in_title=r"RTA.*Results\W+L([AZC])eq",
        stamps="end",
        summary_after="over the whole log period",
    ),
    Maker("NTi Audio XL2", r"XL2 .*Reporting|Band \[Hz\]", weighting_in_title=r"RTA.*Results\W+L([AZC])eq"),
    Maker("Brüel & Kjær", r"Project Name\tStart Time\tElapsed Time"),
    Maker("Larson Davis", r"Record Type\tDate"),
    Maker("Svantek", r"P1 \([AZC], \w+\)|\((SR|TH)\) \[dB\]", placeholder=532.48, names={"measure_time": "duration_s"}),
    Maker("Norsonic", r"\tLfeq [\d.,]+ k?Hz", weighting="Z"),
    Maker("01dB", r"\tLFeq 1/[13]\t|^(FUSION|DUO|CUBE)\t", weighting="Z"),
    Maker("Rion", r"\tMain\tSub\t", names={"main": "LAeq"}),
    Maker("Noise Sentry", r"Time \(Date hh:mm:ss\.ms\)"),
    Maker("OpeNoise", r"^DataTime\tdB\(A\)|\tLAeq\(t\)\tLAeq\(1s\)", weighting="Z"),
    Maker(
        "NoiseCapture",
        r"\bleq_utc\b",
        weighting="A",
        names={"leq_utc": "time", "leq_mean": "LAeq", "leq_id": "id"},
        period_s=1,
    ),
    Maker("NPS NVSPL", r"\bH12p5\b", weighting="Z", zone_column="gpstimeadjustment"),
    Maker("Sensor.Community DNMS", r"\tEnd time\tDNMS\t"),
    Maker("CENSE", r"\bepoch\t(date\t)?(laeq\tleq|leq\tlaeq)\b", weighting="Z"),
)
PLAIN = Maker(_("Plain frames file"), "", weighting="Z")
UNKNOWN = Maker(_("Table"), "")


def recognise(top: str) -> Maker:
    return next((maker for maker in MAKERS if re.search(maker.mark, top, re.IGNORECASE | re.MULTILINE)), UNKNOWN)
