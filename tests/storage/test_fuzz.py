"""The codec and the parsers on whatever may come: they give back the frames, or say what is wrong."""

import gzip
import json
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.ingest import codec, prediction, wire
from ml.acoustics.bands import NOMINAL_HZ
from ml.acoustics.frames import MAX_DB, MIN_DB, MISSING, US, Frames
from ml.errors import InputError
from tests.sensors import T0, stamp, street

MANY = settings(max_examples=150)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from([10**400, 2**63]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)
BATCH = {"start": stamp(T0), "period_s": 1, "levels_db": [[50, 51]], "bands_hz": [500, 1000], "weighting": "A"}
VERSION_1 = (
    "014100000048000000000300000000000000000028b52ffd2434300000ea039a3bc3ff050100a803000800ffff48e8010040420f50c30000"
    "0000000004008000b8b3422000487ee90b3e"
)
VERSION_2 = (
    "025a0000007800000000280048e80100000000000001010028b52ffd24d8e40000b0edededed46464647003100003d1e007f423101020300"
    "01003238028c0200e2861116b025e90cc3300cc3300cc3300058dbc8267b6f99a40ccfb5e3f3084004a1f5022c4bd4abcd55c28ce96b5d61"
    "27a7b2d9b886d70d7ee9a976255dd95087268d531849b71e0102003e055fae0205400100ff8c561422bc6e562443de283e250e469a001d43"
    "d628002541462e000e432028840cab86161f39ff280000e905d8d8e8790000020002020200000000000000000000d83bfdb8"
)


@st.composite
def runs(draw, regular=False):
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    count = draw(st.sampled_from([1, 2, 3, 8, 17, 64, 65, 400]))
    width, bands_hz = draw(
        st.sampled_from(
            [("third", NOMINAL_HZ), ("third", (63, 80)), ("octave", (63, 125, 250)), ("broadband", (1000,))]
        )
    )
    shape = count, len(bands_hz)
    tenths = draw(
        st.sampled_from(
            [
                random.normal(0, 20, (count, 1)).cumsum(axis=0) + random.normal(500, 5, shape),
                random.integers(-600, 1600, shape),
                random.choice([-600, 1600], shape),
                np.zeros(shape),
            ]
        )
    ).clip(-600, 1600)
    tenths[random.random(shape) < draw(st.sampled_from([0, 0, 0.01, 0.5]))] = MISSING
    durations = np.full(count, 125_000) if regular else random.choice([1000, 125_000, 60 * US], count)
    gaps = 0 if regular else random.choice([0, 7, 3 * US, -1000], count)
    starts = T0 * US + np.cumsum(durations + gaps) - durations - gaps
    return Frames(starts, durations, bands_hz, "A", tenths.astype(np.int16), width)


def facts(run):
    return run.bands_hz, run.weighting, run.width, run.start_us.tolist(), run.duration_us.tolist(), run.tenths.tolist()


def mutated(data, body):
    body = bytearray(body)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, min(len(body), 40)) | st.integers(0, len(body)))
        size = data.draw(st.integers(0, 3))
        body[at : at + size] = data.draw(st.binary(min_size=size, max_size=size) | st.binary(max_size=3))
    return bytes(body)


def assert_valid(frames):
    levels_db = frames.levels_db[frames.tenths != MISSING]
    assert len(frames) and frames.tenths.shape == (len(frames), len(frames.bands_hz))
    assert ((levels_db >= MIN_DB) & (levels_db <= MAX_DB)).all()
    assert (np.diff(frames.start_us) > 0).all() and list(frames.bands_hz) == sorted(set(frames.bands_hz))


@MANY
@given(runs())
def test_prediction_is_exact(run):
    assert np.array_equal(prediction.restore(prediction.predict(run.tenths)), run.tenths)


@MANY
@given(runs(), st.data())
def test_a_sealed_block_gives_back_its_parts(run, data):
    bounds = sorted({0, len(run), *data.draw(st.lists(st.integers(0, len(run)), max_size=5))})
    shifts_us = st.integers(-499_999, 499_999)
    parts = [codec.Part(run[a:b], data.draw(shifts_us)) for a, b in pairwise(bounds)]
    block = codec.unpack(codec.seal(parts), int(run.start_us[0]), parts[0].shift_us)
    assert [(facts(frames), shift) for frames, shift in block.parts()] == [(facts(f), shift) for f, shift in parts]
    assert facts(codec.decode(codec.encode(run), int(run.start_us[0]))) == facts(run)


def test_sealing_makes_a_street_smaller():
    run = Frames.of(0, 125_000, NOMINAL_HZ[13:42], "Z", street(300))
    assert len(codec.seal([codec.Part(run)])) < 0.95 * len(codec.encode(run))


def test_blocks_of_version_1_are_still_read():
    frames = codec.decode(bytes.fromhex(VERSION_1), 0)
    tenths = [[501, -30], [499, MISSING], [1600, 0]]
    assert facts(frames) == ((500, 1000), "A", "third", [0, 125_000, 300_000], [125_000, 125_000, US], tenths)


def test_blocks_that_were_sealed_by_version_2_are_still_read():
    frames, bands = np.mgrid[:40, :4]
    tenths = 500 + frames * 7919 % 307 * (bands + 1) // 2 + frames * bands % 3
    block = bytes.fromhex(VERSION_2)
    assert codec.read_header(block).coding == codec.PREDICTED
    assert np.array_equal(codec.decode(block, 0).tenths, tenths)


@MANY
@given(runs(), st.data())
def test_a_damaged_block_is_known_as_such_or_keeps_its_levels(run, data):
    block = codec.seal([codec.Part(run)])
    with suppress(codec.DamagedError):
        assert np.array_equal(codec.decode(mutated(data, block), 0).tenths, run.tenths)


def test_a_block_that_claims_to_be_huge_is_not_inflated():
    header = codec.encode(Frames.of(0, US, [1000], "Z", np.ones((1, 1))))[: codec.HEADER_BYTES]
    with pytest.raises(codec.DamagedError, match="size"):
        codec.decode(header + zstandard.compress(bytes(2**24)), 0)


@MANY
@given(runs(regular=True), st.data())
def test_a_binary_batch_is_read_exactly_and_a_damaged_one_is_valid_or_refused(run, data):
    assert facts(wire.read_binary(wire.write_binary(run))) == facts(run)
    with suppress(InputError):
        assert_valid(wire.read_binary(mutated(data, wire.write_binary(run))))


@MANY
@given(st.sampled_from([*BATCH, "width"]), VALUES, st.integers(0, 2))
@pytest.mark.filterwarnings("error")
def test_any_json_in_any_field_is_valid_or_refused(name, value, depth):
    value = [value, [value, value], [[value, value]]][depth]
    with suppress(InputError):
        assert_valid(wire.read_json(json.dumps(BATCH | {name: value}).encode()))


@MANY
@given(st.data(), st.booleans())
def test_damaged_json_and_gzip_are_valid_or_refused(data, packed):
    body = json.dumps(BATCH).encode()
    body = mutated(data, gzip.compress(body, mtime=0) if packed else body)
    with suppress(InputError):
        assert_valid(wire.read_body(body, "application/json", "gzip" if packed else ""))


@given(st.lists(st.integers(0, 40_000), min_size=1, max_size=4))
def test_gzip_members_follow_each_other(sizes):
    members = [np.random.default_rng(size).bytes(size) for size in sizes]
    assert wire.gunzip(b"".join(map(gzip.compress, members))) == b"".join(members)


@pytest.mark.parametrize("body", [gzip.compress(b"") * 10_001, gzip.compress(bytes(2**20)) * 17], ids=["many", "large"])
def test_gzip_members_are_bounded(body):
    with pytest.raises(wire.TooLargeError):
        wire.gunzip(body)
