"""Fixtures that the tests against all other libraries share."""

import pytest

from tests.interop.libtnio import Library


@pytest.fixture
def library(build):
    opened = Library(build)
    yield opened
    opened.close()


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
