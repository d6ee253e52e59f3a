"""Importing and undoing, below the page."""

import pytest
from django.db import transaction

from apps.ingest.files.reader import read
from apps.uploads import importing
from apps.uploads.models import Import
from apps.uploads.undoing import undo
from ml.errors import InputError
from tests.files.layouts import table
from tests.sensors import T0


@pytest.fixture
def log(tmp_path, monkeypatch):
    """A file and its frames, which are stored ten at a time."""
    monkeypatch.setattr(importing, "SLICE_FRAMES", 10)

    def log(seconds, level_db=70):
        rows = [[T0 + second, level_db] for second in seconds]
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv").write_text(table([["time_s", 1000], *rows]))
        return path, read(path).frames

    return log


def interrupt(count):
    raise KeyboardInterrupt


def test_undoing_leaves_other_data_and_its_figures_as_they_were(device, log):
    device.send_level(T0 + 20, 40, count=10)
    importing.store_file(device.sensor, *log(range(7200, 7230), 50))
    before = device.summary(T0, T0 + 86_400)
    receipt = importing.store_file(device.sensor, *log(range(90)))
    assert (receipt.stored, receipt.conflicting, len(receipt.conflicts)) == (80, 10, 1)
    assert device.summary(T0, T0 + 86_400)["lamax_db"] == 70
    undo(device.sensor.imports.first(), None)
    assert device.summary(T0, T0 + 86_400) == before


def test_an_undone_file_leaves_nothing_and_can_be_imported_again(device, log):
    file = log(range(30))
    importing.store_file(device.sensor, *file)
    device.settle()
    undo(device.sensor.imports.get(), None)
    assert (device.sensor.blocks.exists(), device.summary(T0, T0 + 86_400)["laeq_db"]) == (False, None)
    assert importing.store_file(device.sensor, *file).stored == device.summary()["frames"] == 30


def test_undoing_drops_the_analysis_that_was_still_waiting(device, log):
    with transaction.atomic():  # so that no worker gets to it first
        importing.store_file(device.sensor, *log(range(30)))
        assert device.sensor.pending.exists()
        undo(device.sensor.imports.get(), None)
        assert not device.sensor.pending.exists()


def test_an_interrupted_import_is_listed_and_the_same_file_completes_it(device, log):
    file = log(range(35))
    with pytest.raises(KeyboardInterrupt):
        importing.store_file(device.sensor, *file, progress=interrupt)
    assert list(device.sensor.imports.values_list("state", "stored")) == [("partial", 10)]
    for _ in range(2):
        importing.store_file(device.sensor, *file)
        assert list(device.sensor.imports.values_list("state", "stored")) == [("done", 35)]
    assert device.summary()["frames"] == 35


def test_an_import_that_is_undone_as_it_runs_stops(device, log):
    with pytest.raises(InputError, match="undone while it ran"):
        importing.store_file(device.sensor, *log(range(35)), progress=lambda _: undo(device.sensor.imports.get(), None))
    assert not device.sensor.blocks.exists()


def test_a_file_that_leaned_on_an_undone_one_shows_as_incomplete(device, log):
    first, second = log(range(20)), log(range(10, 30))
    for file in (first, second):
        importing.store_file(device.sensor, *file)
    undo(device.sensor.imports.last(), None)
    assert device.sensor.imports.first().state == Import.State.PARTIAL
    assert importing.store_file(device.sensor, *second).stored == 10
    assert (device.sensor.imports.first().state, device.summary()["frames"]) == (Import.State.DONE, 20)


def test_live_batches_get_in_while_an_import_runs(device, log):
    sent = iter(range(T0 + 3600, T0 + 7200))
    importing.store_file(device.sensor, *log(range(30)), progress=lambda _: device.send_level(next(sent), 50))
    assert device.summary()["frames"] == 33


def test_repeated_stamps_at_the_edge_of_a_slice_are_all_frames(device, log):
    receipt = importing.store_file(device.sensor, *log([*range(10), 9, 9, *range(10, 30)]))
    assert (receipt.stored, device.summary()["frames"]) == (32, 32)


def test_a_rehearsal_tells_what_an_import_would_and_stores_nothing(device, log):
    device.send_level(T0, 70, count=5)
    device.send_level(T0 + 8, 40, count=4)
    path, frames = log(range(40))
    foreseen = importing.rehearse(device.sensor, frames)
    assert (foreseen.stored, foreseen.resent, foreseen.conflicting, device.summary()["frames"]) == (31, 5, 4, 9)
    assert importing.store_file(device.sensor, path, frames) == foreseen


def test_a_file_that_ends_in_the_future_stores_nothing(device, log):
    with pytest.raises(InputError, match="in the future"):
        importing.store_file(device.sensor, *log([*range(30), 10**9]))
    assert not device.sensor.blocks.exists()


def test_the_command_lists_its_import_and_can_leave_the_analysis_to_the_workers(product, device, log):
    path, _ = log(range(30))
    assert "workers" in product.run("import", path, "--sensor", device.slug, "--no-wait").stdout
    assert list(device.sensor.imports.values_list("name", "state", "made_by")) == [(path.name, "done", None)]
    assert device.summary()["frames"] == 30
