"""The agent installs alone, as on a sensor, and works with nothing of the server there."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

ROOT = Path(__file__).parent.parent


def test_the_agent_installs_without_the_server(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, capture_output=True, text=True).stdout

    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--no-compile", ROOT / "agent")
    assert "django" not in run("venv/bin/pip", "list").lower()
    soundfile.write(tmp_path / "tone.wav", np.sqrt(0.02) * np.sin(2 * np.pi * np.arange(240_000) / 48), 48_000)
    assert "114.0 dB" in run("venv/bin/tierce-agent", "calibrate", "--input", "tone.wav", "--state", "state")
    run("venv/bin/python", "-c", "import agent.running, agent.cense")
