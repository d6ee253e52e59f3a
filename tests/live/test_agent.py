import os
import subprocess
import sys
import time
import types

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from pytest import approx

from agent import audio, calibration
from agent.cli import main
from agent.measuring import measure
from ml.errors import InputError
from tests.live.mosquitto import free_port
from tests.live.test_timeline import cense_lines
from tests.product import TIERCE, eventually, run
from tests.sensors import T0, stamp

RATE_HZ = 32_000


def tone(length_s, rms, tone_hz=1000):
    return np.sqrt(2) * rms * np.sin(2 * np.pi * tone_hz * np.arange(round(length_s * RATE_HZ)) / RATE_HZ)


def noise(length_s, rms):
    return rms * np.random.default_rng(0).standard_normal(length_s * RATE_HZ)


def recorded(path, samples):
    soundfile.write(path, samples, RATE_HZ, "PCM_24")
    return path


def calibrate(folder, samples, *options, typed=None):
    arguments = ["calibrate", "--state", folder, "--input", recorded(folder / "heard.wav", samples), *options]
    return CliRunner().invoke(main, list(map(str, arguments)), input=typed)


@pytest.fixture
def env(tmp_path, product, device):
    names = {"SERVER": product.url, "SENSOR": device.slug, "TOKEN": device.token, "AGENT_HOME": tmp_path / "state"}
    return os.environ | {f"TIERCE_{name}": str(value) for name, value in names.items()}


@pytest.fixture
def start(env, tmp_path):
    started = []

    def start(*options):
        with (tmp_path / "log").open("w") as log:
            command = [*TIERCE, "agent", "run", "--batch-s", "1", *map(str, options)]
            started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, env=env))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_calibrated_recording_is_stored_at_its_level_and_time(tmp_path, env, device):
    street = "--input", recorded(tmp_path / "street.wav", tone(12, 0.01)), "--start", stamp(T0)
    assert "agent calibrate" in run("agent", "run", *street, env=env, succeeds=False).stderr
    said = run("agent", "calibrate", "--input", recorded(tmp_path / "tone.wav", tone(5, 0.1)), env=env).stdout
    assert "Full scale is 114.0 dB" in said
    assert "Sent 96 frames" in run("agent", "run", *street, env=env).stdout
    summary = device.summary(T0, T0 + 12)
    assert (summary["frames"], summary["covered_s"], summary["laeq_db"]) == (96, 12, approx(74, abs=0.1))


def test_a_pipe_is_live_and_what_was_measured_offline_survives_being_killed(tmp_path, env, device, start):
    raw = "--input", "-", "--raw", "S16_LE", "--rate", RATE_HZ, "--channels", 2, "--channel", 2
    agent = start(*raw, "--full-scale-db", 100, "--url", f"http://127.0.0.1:{free_port()}")
    eventually(lambda: "Measuring" in (tmp_path / "log").read_text(), 60)
    block = (np.column_stack([tone(0.25, 0.5), tone(0.25, 0.01)]) * 2**15).round().astype("<i2").tobytes()
    began_s, written = time.time(), 0
    while written < 20 or "wait in the spool" not in (tmp_path / "log").read_text():
        written += 1
        time.sleep(max(began_s + written / 4 - time.time(), 0))
        agent.stdin.write(block)
        agent.stdin.flush()
        assert written < 400
    agent.kill()
    agent.wait()
    kept = b"".join(path.read_bytes() for path in (tmp_path / "state").iterdir())
    assert block[:64] not in kept and len(kept) < len(block) * written / 4
    assert all(path.stat().st_mode & 0o077 == 0 for path in (tmp_path / "state").iterdir())
    run("agent", "send", env=env)
    summary = device.summary(began_s - 1, time.time())
    assert summary["frames"] >= 1 and summary["laeq_db"] == approx(60, abs=0.15)
    assert device.summary(began_s - 3600, time.time() + 3600)["frames"] == summary["frames"]


def test_a_wrong_token_is_named_and_loses_nothing(tmp_path, env, device):
    street = "--input", recorded(tmp_path / "street.wav", noise(2, 0.01)), "--start", stamp(T0), "--full-scale-db", 100
    said = run("agent", "run", *street, "--token", "tierce_s_wrong", env=env, succeeds=False).stderr
    assert "not the token" in said and "agent send" in said and "tierce_s_wrong" not in said
    assert "Sent 16 frames" in run("agent", "send", env=env).stdout


def test_a_cense_sensor_is_read_until_a_signal_and_nothing_read_is_lost(serve, start, env, device):
    answers = [cense_lines(T0 + np.arange(1, 81) / 8).encode()]
    agent = start("--cense", serve(lambda path: answers.pop() if path == "/fast" and answers else b""))
    eventually(device.sensor.blocks.exists, 60)
    agent.terminate()
    assert agent.wait(30) == 0
    run("agent", "send", env=env)
    assert device.summary(T0, T0 + 10)["frames"] == 80


def test_a_recording_on_a_pipe_needs_its_start(tmp_path, env, device):
    command = [*TIERCE, "agent", "run", "--input", "-", "--full-scale-db", "100"]
    wav = recorded(tmp_path / "street.wav", noise(40, 0.01)).read_bytes()
    refused = subprocess.run(command, input=wav, env=env, capture_output=True)
    assert refused.returncode == 1 and b"--start" in refused.stderr
    subprocess.run([*command, "--start", stamp(T0)], input=wav, env=env, check=True)
    assert device.summary(T0, time.time() + 60)["frames"] == 320


def test_it_imports_nothing_of_the_server():
    code = "import agent, pkgutil, sys; [__import__(m.name) for m in pkgutil.iter_modules(agent.__path__, 'agent.')]"
    modules = run("-c", f"{code}; print(*sys.modules)", command=[sys.executable]).stdout.split()
    assert "agent.uplink" in modules
    assert not {name.split(".")[0] for name in modules} & {"tierce", "apps", "django", "celery", "redis", "onnxruntime"}
    assert {name.split(".")[1] for name in modules if name.startswith("ml.")} == {"acoustics", "errors"}


def test_a_pistonphone_and_a_meter_calibrate_too(tmp_path):
    assert "Full scale is 134.0" in calibrate(tmp_path, tone(5, 0.1, 250) + noise(5, 0.001), "--level-db", 114).output
    said = calibrate(tmp_path, tone(5, 0.1, 100), "--beside-meter", 4, typed="74.9\n").output
    assert "Full scale is 114.0 dB for files and pipes, channel 1, a change of -20." in said
    assert calibration.load(tmp_path, "Another microphone, channel 1") is None


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (noise(5, 0.1), "No clear tone"),
        (tone(5, 0.1) * np.linspace(1, 0.7, 5 * RATE_HZ), "The tone varied"),
        (tone(5, 1).clip(-1, 1), "clipped"),
        (tone(5, 0), "silent"),
        (tone(0.5, 0.1), "at least a second"),
        (tone(5, 1e-4), "which no microphone has"),
    ],
)
def test_a_doubtful_calibration_is_refused(tmp_path, samples, cause):
    result = calibrate(tmp_path, samples)
    assert result.exit_code == 1 and cause in result.output and not (tmp_path / "calibration.json").exists()


def test_a_microphone_settles_first_and_is_neither_silent_when_muted_nor_quiet_when_gone(monkeypatch):
    """PortAudio is stood in for, since the tests have no sound card."""

    class InputStream:
        def __init__(self, rate_hz, size, *_, callback):
            for samples in np.concatenate([tone(1, 0.7), tone(1, 0.01), tone(1, 0)]).reshape(-1, size, 1):
                callback(samples, size, None, None)

        __enter__ = __exit__ = lambda *_: None

    found = {"name": "UMIK-1: USB Audio (hw:2,0)", "index": 2}
    fake = types.SimpleNamespace(InputStream=InputStream, PortAudioError=OSError, query_devices=lambda *_: found)
    monkeypatch.setitem(sys.modules, "sounddevice", fake)
    monkeypatch.setattr(audio, "SILENT_S", 0.01)
    microphone, levels_db = audio.microphone("UMIK", RATE_HZ, 0), []
    with pytest.raises(InputError, match="UMIK-1: USB Audio has stopped"):
        for reading in measure(microphone, 100):
            levels_db.extend(reading.levels_db[:, 17])
    assert levels_db == approx([60] * 8 + [np.nan] * 8, abs=0.3, nan_ok=True)
