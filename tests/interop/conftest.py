"""Fixtures that the tests against all other libraries share."""

import pytest

from tests.interop.libtnio import Library


@pytest.fixture
def library(build):
    opened = Library(build)
    yield opened
    opened.close()
