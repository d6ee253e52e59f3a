"""An estimate as the map and GIS programs take it."""

import io
from typing import Any

import numpy as np
import orjson
import shapely
from django.utils import translation

from apps.sensors.stamps import iso
from apps.streets.estimates import Period, SiteEstimate

METHOD = (
    "Estimated by a Gaussian process, and not measured. `low` to `high` is the 90 % interval. `support` falls from 1"
    " beside a sensor to 0 out of its reach. `error` is from leaving out each sensor in turn."
)


def light(estimate: SiteEstimate) -> bytes:
    more: dict[str, Any] = estimate.columns() if estimate.on_streets else {"features": _features(estimate)}
    return orjson.dumps(estimate.about | more, option=orjson.OPT_SERIALIZE_NUMPY)


def geojson(estimate: SiteEstimate) -> bytes:
    return orjson.dumps({"type": "FeatureCollection", **estimate.about, "features": _features(estimate)})


def geojson_file(estimate: SiteEstimate) -> bytes:
    features = [feature for feature in _features(estimate) if feature["properties"].get("support")]
    return orjson.dumps({"type": "FeatureCollection", **_described(estimate), "features": features})


def geopackage(estimate: SiteEstimate) -> bytes:
    import pyogrio.raw

    if estimate.on_streets:
        columns, shapes = estimate.labels() | estimate.columns(), estimate.ground.pieces
    else:
        bands = [(shape, told) for shape, told in estimate.contours() if "support" in told]
        columns = {name: np.array([told[name] for _, told in bands]) for name in ("from", "to", "value", "support")}
        shapes = np.array([shape for shape, _ in bands], object)
    supported, file = columns["support"] > 0, io.BytesIO()
    pyogrio.raw.write(
        file,
        shapely.to_wkb(shapes[supported]),
        [column[supported] for column in columns.values()],
        list(columns),
        layer=estimate.about["form"],
        driver="GPKG",
        geometry_type="LineString" if estimate.on_streets else "MultiPolygon",
        crs="EPSG:4326",
        layer_metadata={
            n: v if isinstance(v, str) else orjson.dumps(v).decode() for n, v in _described(estimate).items()
        },
    )
    return file.getvalue()


def _features(estimate: SiteEstimate) -> list[dict[str, Any]]:
    if estimate.on_streets:
        columns = {name: column.tolist() for name, column in (estimate.labels() | estimate.columns()).items()}
        del columns["id"]
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        pairs = list(zip(estimate.ground.pieces_json, rows, strict=True))
    else:
        pairs = [(orjson.Fragment(shapely.to_geojson(shape)), told) for shape, told in estimate.contours()]
    return [
        {"type": "Feature", "id": n, "geometry": shape, "properties": told} for n, (shape, told) in enumerate(pairs)
    ]


def _described(estimate: SiteEstimate) -> dict[str, Any]:
    indicator, question = estimate.indicator, estimate.question
    with translation.override(None):  # files are shared among readers of every language
        unit = str(indicator.unit) if indicator.factor == 1 else "share, from 0 to 1"
        meaning = {"unit": unit, "explanation": str(indicator.explanation), "method": METHOD}
    periods = {"period": _period(question.period), "minus": question.minus and _period(question.minus)}
    return estimate.about | meaning | periods | {"made": iso(estimate.made_s)}


def _period(period: Period) -> dict[str, str | None]:
    start, end = (None if bound is None else iso(bound) for bound in period[:2])
    return {"start": start, "end": end, "period": period.when.period, "days": period.when.days}
