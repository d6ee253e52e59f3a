"""A site's own model, from its frames to going live and back."""

import re
import sys

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from pytest import approx

from apps.adaptation import gathering, making
from ml.acoustics.bands import OCTAVES
from ml.adaptation import adapting
from ml.adaptation.material import CLIP_SHAPE, TRAINING_SPECTRUM_DB, Material
from ml.adaptation.methods import CLIP_S, METHODS
from ml.errors import InputError
from ml.presence.context import PAST_S, pad_context
from ml.presence.export import load_network
from ml.presence.model import SHIPPED
from ml.scenes.manifest import read_manifest
from tests.sensors import T0, street


def material_of(scenes):
    return Material(np.stack(list(map(pad_context, scenes))), np.arange(len(scenes)), np.arange(len(scenes)) * 5.0)


def test_a_microphones_response_is_read_from_the_frames():
    rng, response_db = np.random.default_rng(0), 2 * OCTAVES
    scenes = TRAINING_SPECTRUM_DB + response_db + 7 + rng.normal(0, 3, (6, 384, 29))
    scenes[..., :3] = np.nan
    assert material_of(scenes).response_db == approx([0, 0, 0, *response_db[3:]], abs=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_and_a_frozen_encoder_only_from_its_pretext(method, monkeypatch):
    monkeypatch.setattr(adapting, "steps_for", lambda minutes: 1)
    network, scenes = load_network(SHIPPED), np.stack([street(48, sensor) for sensor in (4, 9)])
    scenes[0, 100:200] = scenes[1, :, :4] = np.nan
    adapted = adapting.adapt(network, method, material_of(scenes))
    assert all(parameter.isfinite().all() for parameter in adapted.parameters())
    assert not torch.equal(adapted.presence.weight, network.presence.weight)
    assert not torch.equal(adapted.merge[0].weight, network.merge[0].weight)
    assert torch.equal(network.presence.weight, load_network(SHIPPED).presence.weight)
    if method != "mean-teacher":
        assert adapted.merge[0].weight.requires_grad == (not method.endswith("frozen"))


def held_out_and_seen_seconds(cells):
    """Each clip's levels are its own times."""
    starts_s = np.array(cells) * CLIP_S
    times_s = starts_s[:, None] - PAST_S + np.arange(CLIP_SHAPE[0], dtype=float)
    town, held_out = gathering.split(Material(times_s[..., None, None], np.full(len(cells), 3), starts_s), starts_s)
    return set(held_out.levels_db[:, PAST_S : PAST_S + CLIP_S].ravel()), set(town.levels_db.ravel())


@given(st.integers(0, 20), st.integers(0, 20), st.integers(12, 60))
def test_no_second_that_is_scored_was_seen_by_this_model_or_an_earlier_one(earlier, first, count):
    scored, seen = held_out_and_seen_seconds(range(first, first + count))
    assert scored and not scored & seen
    assert not scored & held_out_and_seen_seconds(range(earlier, earlier + 20))[1]


@pytest.mark.parametrize("first", range(gathering.HELD_OUT))
def test_scattered_files_still_leave_some_to_score_and_most_to_learn_from(first):
    scored, seen = held_out_and_seen_seconds(range(first, 98, 7))
    assert len(scored) == 2 * CLIP_S and not scored & seen


@pytest.mark.parametrize("missing", ["torch", "onnxscript"])
def test_without_torch_the_message_names_the_python_that_needs_it(missing, monkeypatch):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(InputError, match=re.escape(f"{sys.executable} -m pip install 'tierce[train]'")):
        making.make_model(None)


def test_local_recordings_are_learnt_from_and_only_the_others_scored(product, device, tmp_path):
    device.send(T0, street(600))
    device.settle()
    adapt = "adapt", "--site", device.site.slug, "--recordings", tmp_path
    (tmp_path / "birds").mkdir()
    (tmp_path / "birds/0.wav").write_text("This is no audio.")
    assert "0.wav cannot be read as audio" in product.run(*adapt, succeeds=False).stderr
    assert not device.site.presence_models.exists()

    times_s = np.arange(64_000) / 32_000
    for number in range(5):
        song = np.sin(2 * np.pi * (3000 + 200 * number) * times_s + 60 * np.sin(40 * times_s)) * (times_s % 0.5 < 0.2)
        soundfile.write(tmp_path / f"birds/{number}.wav", song / 2 * (number > 0), 32_000)  # the first is silent
    rows = [f"birds/{number}.wav,birds,{'test' if number > 2 else 'train'}" for number in range(5)]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,class,split", *rows]))
    said, made = product.run(*adapt).stdout, device.site.presence_models.get()
    assert (made.with_recordings, made.is_live) == (True, False)
    assert 0.5 < made.scores["adapted"]["accuracy"] < 1
    assert re.search(r"\d % +[\d.]+ % +Right in scenes of local recordings", said)
    assert "kept back for scoring: 2." in said and "fewer than three sensors" in said


def test_too_few_frames_are_refused(product, device):
    device.send(T0, street(120))
    device.settle()
    assert "2.0 minutes" in product.run("adapt", "--site", device.site.slug, succeeds=False).stderr


def test_a_model_goes_live_only_when_accepted_and_can_be_rolled_back(
    product, make_device, make_user, page, sign_in, accessible
):
    device, elsewhere = make_device(), make_device()
    device.send(T0, street(600))
    general = device.summary()["model"]

    def judge(minute):
        for each in (device, elsewhere):
            each.send(T0 + 3600 * minute, street(5))
        return [each.summary(T0 + 3600 * minute)["model"] for each in (device, elsewhere)]

    sign_in(make_user("change_site", sites=[device.site], is_staff=True))
    page.goto("/admin/sensors/site/")
    page.locator(".action-select").check()
    page.locator("select[name=action]").select_option("adapt_model")
    page.locator("button[name=index]").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_text("This model is not live.")).to_be_visible(timeout=900_000)
    expect(page.get_by_text("too little to be sure of helping")).to_be_visible()
    accessible()
    made = device.site.presence_models.get()
    assert (made.compared_with, made.scores["adapted"]["accuracy"]) == (general, None)
    assert judge(1) == [general, general]
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("This model is live.")).to_be_visible()
    assert judge(2) == [made.version, general]
    assert re.search(f"{made.version}.*live", product.run("model", "list", "--site", device.site.slug).stdout)
    assert general in product.run("model", "roll-back", "--site", device.site.slug).stdout
    assert judge(3) == [general, general]

    address = page.url
    sign_in(make_user("change_site", sites=[elsewhere.site], is_staff=True))
    assert page.goto(address).status == 404


def test_local_recordings_are_found_by_their_folders(tmp_path):
    for name in ("Birds/a.WAV", "traffic/bus/b.flac", "traffic/.hidden.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / name, np.zeros(100), 8000)
    assert [entry.source for entry in read_manifest(tmp_path)] == ["birds", "traffic"]
    (tmp_path / "Birds").rename(tmp_path / "oiseaux")
    with pytest.raises(InputError, match="oiseaux is not named after a source"):
        read_manifest(tmp_path)
