import gzip
import http.server
import json
import sqlite3
import struct
import threading
import zipfile
from contextlib import closing

import numpy as np
import pyogrio.raw
import pytest
import shapely

from apps.streets.reading import files
from apps.streets.reading.projection import to_degrees
from ml.errors import InputError
from tests.streets.town import feature, streets, write_geojson

# Lambert-93's origin is at 3° E, 46.5° N by definition.
ORIGIN = np.array([700_000, 6_600_000])
LAMBERT = shapely.linestrings([[ORIGIN, ORIGIN + (0, 200)], [ORIGIN, ORIGIN + (300, 0)]])  # noqa: RUF005
OSM = """<?xml version="1.0" encoding="UTF-8"?><osm version="0.6">
<node id="-9" lat="47.750" lon="-3.360"/><node id="2" lat="47.750" lon="-3.359"/>
<node id="3" lat="47.751" lon="-3.359"/>
<node id="4" lat="47.751" lon="-3.360"/><node id="5" lat="47.749" lon="-3.358"/><node id="6" lat="47.752" lon="-3.358"/>
<node id="7" lat="47.749" lon="-3.350"/><node id="8" lat="47.752" lon="-3.350"/>
<way id="1"><nd ref="-9"/><nd ref="2"/><tag k="highway" v="primary"/><tag k="name" v="Rue de l'Église"/></way>
<way id="2"><nd ref="-9"/><nd ref="2"/><nd ref="3"/><nd ref="-9"/><tag k="building" v="yes"/></way>
<way id="3"><nd ref="-9"/><nd ref="3"/><nd ref="4"/><nd ref="-9"/><tag k="leisure" v="park"/></way>
<way id="4"><nd ref="2"/><nd ref="3"/><nd ref="4"/><nd ref="2"/><tag k="landuse" v="residential"/></way>
<way id="5"><nd ref="2"/><nd ref="4"/><tag k="highway" v="trunk"/><tag k="tunnel" v="yes"/></way>
<way id="6"><nd ref="3"/><nd ref="4"/><tag k="barrier" v="fence"/></way>
<way id="7"><nd ref="5"/><nd ref="6"/><tag k="natural" v="coastline"/></way>
<way id="8"><nd ref="7"/><nd ref="8"/><tag k="railway" v="rail"/></way>
</osm>"""


def write_layer(path, shapes=LAMBERT, crs="EPSG:2154", **options):
    columns = [np.array(["Allée", "Quai"], object), np.array(["primary", "footway"], object)]
    kind = shapes[0].geom_type
    pyogrio.raw.write(path, shapely.to_wkb(shapes), columns, ["NOM", "fclass"], crs=crs, geometry_type=kind, **options)
    return path


def rows(site):
    return sorted(site.shapes.values_list("kind", "subkind", "name"))


def test_the_same_streets_in_any_format_and_projection_load_once(make_site, load_into, tmp_path, product):
    site, shapefile = make_site(), write_layer(tmp_path / "voies.shp")
    with zipfile.ZipFile(tmp_path / "VOIES.ZIP", "w") as archive:
        for part in tmp_path.glob("voies.*"):
            archive.write(part, f"../export/{part.name.upper()}")
            archive.writestr(f"__MACOSX/._{part.name}", "not a shapefile")
    backwards = shapely.reverse(to_degrees(LAMBERT, "EPSG:2154"))
    others = [write_layer(tmp_path / name) for name in ("a.gpkg", "b.geojson")]
    others += [tmp_path / "VOIES.ZIP", write_layer(tmp_path / "c.geojson", backwards, "EPSG:4326")]
    assert "streets: 2," in product.run("basemap", shapefile, "--site", site.slug).stdout
    for paths in [*([path] for path in others), others]:
        assert "these replace: 2." in load_into(site, *paths)
        assert rows(site) == [("street", "footway", "Quai"), ("street", "primary", "Allée")]
        assert all(shape.geometry.extent[0] == 3 and (3, 46.5) in shape.geometry.coords for shape in site.shapes.all())
    assert site.map_sources.count() == 1
    assert "Removed shapes: 2." in product.run("basemap", "--clear", "--site", site.slug).stdout


def test_a_second_file_adds_unless_told_to_replace(make_site, load_into, tmp_path):
    site, path = make_site(), tmp_path / "export.geojson"
    load_into(site, write_geojson(path, [*streets()[:5], feature(shapely.box(0, 0, 9, 9), building="yes")]))
    load_into(site, write_geojson(path, streets()[3:]))
    assert site.shapes.count() == 13
    load_into(site, write_geojson(path, streets()[:2]), replace=True)
    assert [row[0] for row in rows(site)] == ["building", "street", "street"]


def pbf():
    """One street, encoded by the format's own description."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def field(number, value):
        return varint(number << 3 | 2) + varint(len(value)) + value

    def deltas(*numbers):
        return b"".join(varint(2 * n if n >= 0 else -2 * n - 1) for n in numbers)

    def blob(kind, data):
        header = field(1, kind) + b"\x18" + varint(len(field(1, data)))
        return struct.pack(">I", len(header)) + header + field(1, data)

    nodes = field(2, field(1, deltas(1, 1)) + field(8, deltas(477_500_000, 0)) + field(9, deltas(-33_600_000, 10_000)))
    way = field(3, b"\x08\x01" + field(2, b"\x01") + field(3, b"\x02") + field(8, deltas(1, 1)))
    words = field(1, b"".join(field(1, word) for word in (b"", b"highway", b"service")))
    data = words + field(2, nodes) + field(2, way)
    return blob(b"OSMHeader", field(4, b"OsmSchema-V0.6") + field(4, b"DenseNodes")) + blob(b"OSMData", data)


def test_an_openstreetmap_extract_gives_all_four_kinds_and_its_credit(make_site, load_into, tmp_path, product):
    site = make_site()
    (tmp_path / "map.osm").write_text(OSM)
    (tmp_path / "map.osm.gz").write_bytes(gzip.compress(OSM.encode()))
    (tmp_path / "map.osm.pbf").write_bytes(pbf())
    for name in ("map.osm", "map.osm.gz"):
        load_into(site, tmp_path / name)
        roads = [("street", "primary", "Rue de l'Église"), ("street", "rail", "")]
        assert rows(site) == [("building", "", ""), ("park", "park", ""), *roads, ("water", "sea", "")]
    assert site.shapes.get(kind="water").geometry.extent == (-3.358, 47.749, -3.35, 47.752)
    answer = product.http.get(f"/api/v1/sites/{site.slug}/basemap.geojson")
    assert answer.json()["credits"] == [
        {"text": "© OpenStreetMap contributors", "url": "https://www.openstreetmap.org/copyright"}
    ]
    (tmp_path / "again.geojson").write_bytes(answer.content)
    load_into(copy := make_site(), tmp_path / "again.geojson")
    assert rows(copy) == rows(site)
    load_into(site, tmp_path / "map.osm.pbf", replace=True)
    assert site.shapes.get(kind="street").geometry.coords == ((-3.36, 47.75), (-3.359, 47.75))


def test_what_a_file_leaves_open_is_asked_for(make_site, make_device, load_into, tmp_path):
    site, path = make_site(), write_layer(tmp_path / "a.shp")
    path.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match="Give its EPSG code"):
        load_into(site, path)
    with pytest.raises(InputError, match="no field label. It has: nom, fclass"):  # noqa: RUF043
        load_into(site, path, crs="EPSG:2154", name_field="label")
    with pytest.raises(InputError, match=r"latitude 46\.500, longitude 3\.000, far from every sensor"):
        load_into(make_device().site, path, crs="EPSG:2154")
    bow_tie = shapely.Polygon([(0, 0), (9, 9), (9, 0), (0, 9)])
    areas = write_geojson(tmp_path / "areas.geojson", [feature(bow_tie), feature(shapely.Point(0, 0))])
    with pytest.raises(InputError, match="Say which kind"):
        load_into(site, areas)
    assert not site.shapes.exists()
    assert "no known kind: 1." in load_into(site, areas, kind="park")
    assert [shape.geometry.valid for shape in site.shapes.filter(kind="park")] == [True, True]


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.osm", "a.osm.gz", "a.pbf", "a.zip", "a.dxf"])
def test_a_broken_file_is_named_and_nothing_is_loaded(name, make_site, load_into, tmp_path):
    site = make_site()
    (tmp_path / name).write_bytes(b"<osm \x00\xff broken")
    with pytest.raises(InputError, match=f"^{name.removesuffix('.gz')}") as refusal:
        load_into(site, write_geojson(tmp_path / "good.geojson", streets()), tmp_path / name)
    assert "/tmp" not in str(refusal.value) and not site.shapes.exists()


def test_a_broken_geometry_is_named(make_site, load_into, tmp_path):
    features = streets()
    features[1]["geometry"]["coordinates"][0][0] = "NA"
    with pytest.raises(InputError, match="Feature 2 has a broken geometry"):
        load_into(make_site(), write_geojson(tmp_path / "a.geojson", features))


def test_a_cut_off_extract_is_refused(make_site, load_into, tmp_path):
    (tmp_path / "map.osm").write_text(OSM[:-200])
    with pytest.raises(InputError, match=r"map\.osm"):
        load_into(make_site(), tmp_path / "map.osm")


def test_unpacking_stops_at_its_limit(make_site, load_into, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    (tmp_path / "map.osm.gz").write_bytes(gzip.compress(bytes(10**6)))
    with pytest.raises(InputError, match="Unpacked, this is over"):
        load_into(make_site(), tmp_path / "map.osm.gz")


@pytest.fixture
def listener():
    """The address of a server of the test's own, which must be asked nothing."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}/a.geojson"
        server.shutdown()
    assert not asked


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.osm"])
def test_a_file_cannot_point_at_another_file_or_an_address(name, make_site, load_into, tmp_path, listener):
    site, other = make_site(), write_geojson(tmp_path / "lines.geojson", streets())
    layer = "<OGRVRTLayer name='{}'><SrcDataSource>{}</SrcDataSource><SrcLayer>lines</SrcLayer></OGRVRTLayer>"
    (tmp_path / "a.dbf").touch()
    for target in (other, listener):
        layers = "".join(layer.format(each, target) for each in ("a", "lines", "multipolygons"))
        (tmp_path / name).write_text(f"<OGRVRTDataSource><!-- <osm --> {layers}</OGRVRTDataSource>")
        with pytest.raises(InputError):
            load_into(site, tmp_path / name)
    assert not site.shapes.exists()


def test_a_linked_projection_is_not_fetched_and_a_view_is_not_run(make_site, load_into, tmp_path, listener):
    link = {"type": "link", "properties": {"href": listener, "type": "proj4"}}
    assert "streets: 12" in load_into(make_site(), write_geojson(tmp_path / "a.json", streets(), crs=link))
    with closing(sqlite3.connect(write_layer(tmp_path / "a.gpkg"))) as database, database:
        database.execute("CREATE VIEW b AS SELECT * FROM a")
        database.execute("UPDATE gpkg_geometry_columns SET table_name = 'b'")
    with pytest.raises(InputError, match="not a plain table"):
        load_into(make_site(), tmp_path / "a.gpkg")
    with pytest.raises(InputError, match="refers to another file"):
        to_degrees(LAMBERT, f'PROJCS["a",EXTENSION["PROJ4","+proj=merc +nadgrids={tmp_path}/a.gsb"]]')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_geojson_as_windows_saves_it(encoding, make_site, load_into, tmp_path):
    text = json.dumps({"type": "FeatureCollection", "features": streets()[:1]}, ensure_ascii=False, indent=1)
    (tmp_path / "a.json").write_text(text, encoding, newline="\r\n")
    load_into(site := make_site(), tmp_path / "a.json")
    assert rows(site) == [("street", "residential", "Rue de l'Église")]
