import gzip
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from apps.gateways import dnms, influx, payloads, rail4earth
from ml.acoustics.frames import MAX_DB, MIN_DB, US
from ml.errors import InputError
from tests.live.devices import DNMS_HZ, RAIL_HZ, dnms_fields, dnms_json, dnms_line, rail_document
from tests.sensors import T0

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def only(message):
    assert not message.refused
    (piece,) = message.pieces
    return piece.frames


def is_sound_or_refused(read, *arguments):
    with suppress(InputError):
        for frames, _ in read(*arguments).pieces:
            levels_db = frames.levels_db
            assert len(frames) and (frames.duration_us > 0).all() and (np.diff(frames.start_us) > 0).all()
            assert not ((levels_db < MIN_DB) | (levels_db > MAX_DB)).any()


@pytest.mark.parametrize(
    ("spectra", "layout"),
    [("AZ", (DNMS_HZ, "Z", "third")), ("A", (DNMS_HZ, "A", "third")), ("", ((1000,), "A", "broadband"))],
)
def test_a_dnms_gives_its_best_spectrum_or_its_laeq_and_both_forms_agree(spectra, layout):
    fields = dnms_fields(spectra=spectra)
    pushed = only(dnms.read_json(dnms_json(fields), T0, None))
    written = only(dnms.read_points(dnms_line(T0, fields, interval=145_000), None, None))
    for frames in (pushed, written):
        assert (frames.bands_hz, frames.weighting, frames.width) == layout
        assert frames.span_us == ((T0 - 145) * US, T0 * US)
        laeq_db = 10 * np.log10(frames.energy()[0] @ frames.gains("A"))
        assert laeq_db == approx(float(fields["DNMS_noise_LAeq"]), abs=0.06)


def test_the_second_interval_is_never_mixed_with_the_first():
    second = dnms_fields(80, suffix="_2nd")
    assert dnms.read_points(dnms_line(T0, second), None, None) == dnms.Message()
    assert only(dnms.read_points(dnms_line(T0, second | dnms_fields(40)), None, None)).levels_db.max() == 40


def test_lines_are_read_with_the_quirks_of_stock_firmware():
    more = {"signal": "  0", "last_transmission_time": "12i", "GPS_timestamp": '"2027, 1 = x"', "DIN01": "0"}
    line = dnms_line(T0, dnms_fields() | {"DNMS_noise_LZeq20": '"nan"', "DNMS_noise_LZeq25": "-inf"}, **more)
    frames = only(dnms.read_points(b"# a comment\r\n" + line + b"\r\n\r\n", None, 2))
    assert (frames.bands_hz, frames.span_us) == (DNMS_HZ[2:], ((T0 - 2) * US, T0 * US))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (dnms_line(T0, {"SDS_P1": "3"}), "Is the DNMS switched on?"),
        (dnms_line(T0, dict.fromkeys(dnms_fields(), "0.00")), "Is the DNMS switched on?"),
        (dnms_line(T0, {"DNMS_noise_LAeq": '"54,3"'}), "not a number"),
        (dnms_line(T0, {"DNMS_noise_LAeq": "540"}), "540 dB"),
        (dnms_line(T0, {"DNMS_noise_LAeq1100": "54"}), "1100 Hz is not the centre"),
        (dnms_line(T0, interval=0), "period of 0 s"),
        (dnms_line(None), "no time"),
        (b"54.3", "not line protocol"),
        (rail_document(T0, count=1), "period cannot be told"),
        (rail_document(T0, **{"1000HZ": [50]}), "`1000HZ` has 1 values"),
        (rail_document(T0, date_start="2025-03-10T10:00:00"), "no time zone"),
        (rail_document(T0, -np.inf), "NaN or Infinity"),
        (rail_document(T0, late_s=-20), "not later than its first"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_refused_with_its_cause(body, cause):
    message = payloads.read(body, None)
    assert not message.pieces and cause in message.refused[0]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b" \n", "empty"),
        (dnms_line(T0) + b"\n" + dnms_line(T0, node="raspi-2"), "both 'raspi-1' and 'raspi-2'"),
        (b"a\n" * 5002, "at most 5000 lines"),
        (gzip.compress(bytes(2**24 + 1)), "over 16 MiB"),
        (dnms_json(dnms_fields()), "has no time"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_whole(body, cause):
    with pytest.raises(InputError, match=cause):
        payloads.read(body, None)


def test_deep_json_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="500 lists"):
        dnms.read_json(b'{"sensordatavalues":[{"value":' + b"[" * 1000 + b"]" * 1000 + b"}]}", T0, None)


def test_a_rail4earth_document_has_n_minus_1_steps_and_its_stamps_are_ends():
    frames = only(rail4earth.read(rail_document(T0, [40, 50], late_s=0.04), None))
    assert (frames.bands_hz, frames.weighting, frames.span_us) == (RAIL_HZ, "Z", (T0 * US, (T0 + 10) * US))
    assert frames.levels_db[:3, 0].tolist() == [40, 50, 40]
    assert only(rail4earth.read(rail_document(T0, count=3, period_s=1), None)).span_us == (T0 * US, (T0 + 3) * US)
    assert only(rail4earth.read(rail_document(T0, count=1), 0.125)).span_us == (T0 * US, T0 * US + 125_000)


def test_a_stop_in_a_documents_timestamps_is_a_gap():
    ends_s = T0 + np.arange(1, 17) / 8 + np.repeat([0, 60], 8)
    message = rail4earth.read(rail_document(T0, count=16, timestamps=ends_s.tolist()), None)
    assert [frames.span_us for frames, _ in message.pieces] == [(s * US, (s + 1) * US) for s in (T0, T0 + 61)]


def test_how_a_document_was_saved_changes_nothing():
    plain = rail_document(T0, [40, 50])
    indented = json.dumps(json.loads(plain), indent=2).replace("\n", "\r\n").encode()
    for body in (indented, b"\xef\xbb\xbf" + plain, gzip.compress(plain), b'{"create":{}}\n' + plain + b"\n" + plain):
        assert only(payloads.read(body, None)).tenths.tolist() == only(payloads.read(plain, None)).tenths.tolist()


@given(
    st.dictionaries(st.text("ab ,=é", min_size=1, max_size=5), st.floats(allow_nan=False), min_size=1),
    st.text('a ,="\\'),
    st.none() | st.integers(0, 2**63),
)
def test_any_line_gives_back_its_fields(numbers, text, stamp):
    def escaped(name):
        return "".join(f"\\{letter}" if letter in " ,=" else letter for letter in name)

    fields = {escaped(name): repr(number) for name, number in numbers.items()}
    written = ",".join(f"{name}={value}" for name, value in fields.items())
    point = influx.parse(f"a\\ b,node=x note={json.dumps(text)},{written}{'' if stamp is None else f' {stamp}'}")
    assert point == ({"node": "x"}, {"note": json.dumps(text)[1:-1], **fields}, stamp)


@settings(max_examples=400)
@given(
    st.sampled_from([dnms_line(T0, dnms_fields(spectra="Z"), interval=1000), rail_document(T0, count=3)]),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.text('0189e-.,=" \\\n[]{}:\0é', max_size=4)), max_size=3),
)
def test_a_damaged_message_gives_sound_frames_or_a_refusal(body, changes):
    for place, length, text in changes:
        at = int(place * len(body))
        body = body[:at] + text.encode() + body[at + length :]
    is_sound_or_refused(payloads.read, body, None)


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(["8HZ", "0HZ", "LAeq", "timestamps", "date_start", "date_end", "hwa"]), JSON))
def test_any_json_in_a_document_gives_sound_frames_or_a_refusal(fields):
    document = {"8HZ": [50, 51], "date_start": "2025-03-10T10:00:00Z", "date_end": "2025-03-10T10:00:01Z"}
    is_sound_or_refused(rail4earth.read, json.dumps(document | fields).encode(), None)


@settings(max_examples=200)
@given(
    st.dictionaries(st.sampled_from(["DNMS_noise_LAeq", "DNMS_noise_LZeq20", "DNMS_noise_LZeq20.0", "interval"]), JSON)
)
def test_any_json_in_a_push_gives_sound_frames_or_a_refusal(fields):
    entries = [{"value_type": name, "value": value} for name, value in fields.items()]
    is_sound_or_refused(dnms.read_json, json.dumps({"sensordatavalues": entries}).encode(), T0, None)
