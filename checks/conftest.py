"""Checks on real data, and of the installed package. TIERCE_DATA names a folder that holds `sounds` and `eval`."""

import os
from pathlib import Path

import pytest

from tests.conftest import *  # noqa: F403


@pytest.fixture(scope="session")
def data():
    assert "TIERCE_DATA" in os.environ, "Set TIERCE_DATA to the folder of real data."
    return Path(os.environ["TIERCE_DATA"]).resolve()
