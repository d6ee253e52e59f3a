"""GeoPackage, Shapefile and OpenStreetMap, read by GDAL in a process of its own.

GDAL goes by a file's content, and some of its formats, such as VRT, point to other files and addresses. That process
has only the one driver that the file's name calls for. If a broken file crashes or hangs it, the worker lives on.
"""

import os
import pickle
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import shapely
from django.utils.translation import gettext as _

from apps.streets.reading.layers import MAX_SHAPES, Layer
from ml.errors import InputError

DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".osm": "OSM", ".pbf": "OSM"}
PATIENCE_S = 900
TAGS = ("name", "highway", "railway", "waterway", "building", "natural", "landuse", "leisure", "tunnel")
# Which tags become columns, and which make a closed way an area.
OSM_CONFIGURATION = f"""closed_ways_are_polygons=building,landuse,leisure,natural=water,natural=wood,natural=scrub,\
natural=grassland,waterway=riverbank,waterway=dock
[points]\n[multilinestrings]\n[other_relations]
[lines]\nother_tags=no\nattributes={",".join(TAGS)}
[multipolygons]\nother_tags=no\nattributes={",".join(TAGS)}
"""


def read(path: Path, alive: Callable[[], None]) -> list[Layer]:
    import pyogrio

    if path.suffix == ".shp" and not path.with_suffix(".dbf").exists():
        raise InputError(_("A Shapefile needs its .dbf, .shx and .prj files too. Give them all, or a ZIP of them."))
    others = ",".join(set(pyogrio.list_drivers()) - {DRIVERS[path.suffix], "MEM"})
    # Editors save OpenStreetMap files unsorted, which the usual index cannot take.
    options = {"GDAL_SKIP": others, "SHAPE_RESTORE_SHX": "YES", "OSM_USE_CUSTOM_INDEXING": "NO", "PROJ_NETWORK": "OFF"}
    answer, deadline = path.with_suffix(".answer"), time.monotonic() + PATIENCE_S
    environment = os.environ | options | {"CPL_TMPDIR": str(path.parent)}
    command = [sys.executable, "-P", "-m", __name__, str(path), str(answer)]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
                alive()
        finally:
            process.kill()
    if process.returncode:
        text = _("Reading it failed, or took over %(minutes)d minutes. It may be damaged, or too large.")
        raise InputError(text % {"minutes": PATIENCE_S // 60})
    if isinstance(layers := pickle.loads(answer.read_bytes()), str):
        raise InputError(
            _("It cannot be read as %(format)s: %(why)s") % {"format": DRIVERS[path.suffix], "why": layers}
        )
    return layers


def _layers(path: Path) -> Iterator[Layer]:
    import pyogrio.raw

    is_osm, options, left = DRIVERS[path.suffix] == "OSM", {}, MAX_SHAPES
    if is_osm:
        (configuration := path.with_suffix(".ini")).write_text(OSM_CONFIGURATION)
        tagged = " OR ".join(f'"{tag}" IS NOT NULL' for tag in TAGS[1:])
        options = {"CONFIG_FILE": str(configuration), "where": tagged}
    names = ["lines", "multipolygons"] if is_osm else _tables(path) if path.suffix == ".gpkg" else [path.stem]
    for name in names:
        meta, _ids, wkb, columns = pyogrio.raw.read(
            path, layer=name, force_2d=True, max_features=left + 1, datetime_as_string=True, **options
        )
        if wkb is None:
            continue
        if (left := left - len(wkb)) < 0:
            raise InputError(f"it has over {MAX_SHAPES:,} features. Cut out the town first.")
        fields = {
            field.lower(): {number: value for number, value in enumerate(column.tolist()) if value is not None}
            for field, column in zip(meta["fields"], columns, strict=True)
            if column.dtype == object or np.issubdtype(column.dtype, np.integer)
        }
        label = name if is_osm or name == path.stem else f"{path.stem}: {name}"
        yield Layer(label, shapely.from_wkb(wkb, on_invalid="fix"), fields, meta["crs"], is_osm=is_osm)


def _tables(path: Path) -> list[str]:
    """A GeoPackage's own tables of features. A view or a virtual table is a program, which could reach outside it."""
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA trusted_schema = OFF")
        kinds = {row[1].lower(): row[2] for row in database.execute("PRAGMA main.table_list")}
        if any(kind != "table" for name, kind in kinds.items() if name.startswith("gpkg_") and "_rtree" not in name):
            raise InputError("its list of contents is not a plain table.")
        names = [name for (name,) in database.execute("SELECT table_name FROM gpkg_geometry_columns")]
    if others := [name for name in names if kinds.get(name.lower()) != "table"]:
        raise InputError(f"the layer {others[0]} is not a plain table. Export it as one.")
    return names


if __name__ == "__main__":
    found: list[Layer] | str
    try:
        found = list(_layers(Path(sys.argv[1])))
    except Exception as error:
        found = str(error).partition("; It might help")[0]
    Path(sys.argv[2]).write_bytes(pickle.dumps(found))
