"""Fixtures for all tests in Python."""

import pytest

from tests.support.command import Tnio
from tests.support.paths import BUILD, DATA, ROOT


@pytest.fixture
def tnio(tmp_path, monkeypatch):
    """The command, with an empty directory as the working one."""
    monkeypatch.chdir(tmp_path)
    return Tnio()


@pytest.fixture
def data():
    return DATA


@pytest.fixture
def build():
    return BUILD


@pytest.fixture
def root():
    return ROOT
