"""Files into a site's base map: all of them, or nothing."""

import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import shapely
from django.db import connection, transaction
from django.utils.translation import gettext as _
from scipy.spatial import KDTree

from apps.jobs.running import Work
from apps.maps.listing import listed
from apps.maps.models import OSM_CREDIT, Shape, Source
from apps.sensors.models import Site
from apps.streets.reading.files import read_files
from apps.streets.reading.kinds import Found, Options
from apps.streets.reading.layers import MAX_SHAPES, MAX_VERTICES
from apps.streets.shapes import geometries
from ml.errors import InputError
from ml.interpolation.plane import METRES_PER_DEGREE

SAME_DEGREES = 5e-6  # half a metre: more than rounding and a change of projection move a shape
FARTHEST_KM = 50
AT_ONCE = 5000
LOADING_LOCKS = 3  # the first key of the advisory locks that give a site to one loading at a time
Progress = Callable[[float, str], None]


def load(
    site: Site, paths: list[Path], options: Options, progress: Progress, *, credit: str = "", replace: bool = False
) -> list[str]:
    """Returns what happened, in sentences. With `replace`, the site's other shapes of the same kinds go."""
    if site.simulated:
        raise InputError(_("The demo town keeps its own map."))
    found, credits, vertices = Found(), {}, 0
    with tempfile.TemporaryDirectory(prefix="tierce-basemap-") as folder:
        for layer in read_files(paths, Path(folder), lambda share, note: progress(share / 2, note)):
            vertices += shapely.get_num_coordinates(layer.geometries).sum()
            _check_size(len(found.rows) + len(layer.geometries), vertices)
            found.add(layer, options)
            if layer.is_osm or {"osm_id", "@id"} & set(layer.fields) or "openstreetmap" in layer.credit.lower():
                credits[OSM_CREDIT] = True
            elif layer.credit:
                credits[layer.credit.replace("\0", "").encode(errors="replace").decode()] = True
    if not found.rows:
        raise InputError(_("No streets, buildings, parks or water were recognised. Say which kind the file holds."))
    _check_near_sensors(site, found)
    source = Source(site=site, name=", ".join(p.name for p in paths)[:200], credit=(credit or "; ".join(credits))[:200])
    return _store(source, found, replace, progress)


def load_uploads(work: Work) -> list[str]:
    arguments, user = dict(work.job.arguments), work.job.user
    if user is None or not Site.objects.of_member(user).filter(pk=work.job.site_id).exists():
        raise InputError(_("You no longer manage this site."))
    credit, replace = arguments.pop("credit"), arguments.pop("replace")
    return load(work.job.site, work.inputs, Options(**arguments), work.progress, credit=credit, replace=replace)


def _check_size(shapes: int, vertices: int = 0) -> None:
    if shapes > MAX_SHAPES or vertices > MAX_VERTICES:
        text = _("A site takes %(shapes)d shapes, and one loading %(vertices)d vertices. Cut out the town first.")
        raise InputError(text % {"shapes": MAX_SHAPES, "vertices": MAX_VERTICES})


def _check_near_sensors(site: Site, found: Found) -> None:
    """A wrong projection, or latitude before longitude, gives valid shapes in the wrong place."""
    if sensors := [place.spot[:2] for sensor in listed(site.sensors.all()) for place in sensor.places]:
        tree = shapely.STRtree(found.geometries)
        if not tree.query(shapely.points(sensors), "dwithin", FARTHEST_KM * 1000 / METRES_PER_DEGREE).size:
            lon, lat = shapely.get_coordinates(found.geometries[0])[0]
            text = _(
                "These shapes lie at latitude %(lat).3f, longitude %(lon).3f, far from every sensor of the site."
                " Check their projection, and that longitude comes first."
            )
            raise InputError(text % {"lat": lat, "lon": lon})


@transaction.atomic
def _store(source: Source, found: Found, replace: bool, progress: Progress) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [LOADING_LOCKS, source.site_id])
    kinds, shapes = np.array([row[0] for row in found.rows]), np.array(found.geometries)
    marks = _marks(kinds, shapes)
    # Files given together can overlap too.
    fresh = np.sort(np.unique(marks, axis=0, return_index=True)[1])
    tree = KDTree(marks[fresh])
    fresh = np.delete(fresh, tree.query_pairs(SAME_DEGREES, p=np.inf, output_type="ndarray")[:, 1])
    replaced = 0
    for kind in set(kinds.tolist()):
        old = source.site.shapes.filter(kind=kind)
        if not replace and old.exists():
            old_shapes, (keys,) = geometries(old, "pk")
            distance = tree.query(_marks(np.full(len(keys), kind), old_shapes), p=np.inf)[0]
            old = old.filter(pk__in=keys[distance <= SAME_DEGREES].tolist())
        replaced += old.delete()[0]
    _check_size(source.site.shapes.count() + len(fresh))
    source.save()
    for start in range(0, len(fresh), AT_ONCE):
        progress(0.5 + start / len(fresh) / 2, _("Storing the shapes"))
        some = fresh[start : start + AT_ONCE]
        with connection.cursor() as cursor:  # the ORM would build a GEOS object of its own for each
            cursor.execute(
                "INSERT INTO maps_shape (site_id, source_id, kind, subkind, name, geometry)"
                " SELECT %s, %s, kind, subkind, name, ST_GeomFromWKB(wkb, 4326)"
                " FROM unnest(%s::text[], %s::text[], %s::text[], %s::bytea[]) AS new (kind, subkind, name, wkb)",
                [
                    source.site_id,
                    source.pk,
                    *map(list, zip(*(found.rows[number] for number in some), strict=True)),
                    shapely.to_wkb(shapes[some]).tolist(),
                ],
            )
    source.site.map_sources.filter(shapes=None).delete()
    return _account(found, fresh, replaced)


def _marks(kinds: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Numbers that are close for two copies of a shape, whichever way their vertices run."""
    centres = shapely.get_coordinates(shapely.centroid(shapes))
    return np.column_stack([(kinds[:, None] == Shape.Kind.values).argmax(axis=1), shapely.bounds(shapes), centres])


def _account(found: Found, fresh: np.ndarray, replaced: int) -> list[str]:
    rows = [found.rows[number] for number in fresh]
    counts = Counter(dict.fromkeys(Shape.Kind.values, 0))
    counts.update(kind for kind, subkind, name in rows)
    told = [_("Loaded streets: %(street)d, buildings: %(building)d, parks: %(park)d, water: %(water)d.") % counts]
    if replaced:
        told.append(_("Earlier shapes that these replace: %(count)d.") % {"count": replaced})
    for layer, count in found.left_out.items():
        text = _("Left out of %(layer)s, as points, tunnels or of no known kind: %(count)d.")
        told.append(text % {"layer": layer, "count": count})
    streets = [row for row in rows if row[0] == Shape.Kind.STREET]
    if count := sum(not subkind for kind, subkind, name in streets):
        told.append(_("Streets with no known class, which count as residential: %(count)d.") % {"count": count})
    if streets and not any(name for kind, subkind, name in streets):
        told.append(_("No street has a name, so none can be searched for. Say which field holds the names."))
    return told
