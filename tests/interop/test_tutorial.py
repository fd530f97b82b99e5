"""The tutorial for Python runs, and prints what its comments say."""

import re
import shlex
import warnings

import pytest

import tnio as package
from tests.interop.physics import exact_ground_state, heisenberg
from tests.system.docs.pages import snippets


def test_the_tutorial(tnio, capsys):
    program = "".join(snippets("python-tutorial", "python"))
    shown = [float(x) for x in re.findall(r"^print.*# (\S+)$", program, re.MULTILINE)]
    assert shown[0] == pytest.approx(exact_ground_state(heisenberg(10, 0)).energy)
    for _ in "first start", "finished run":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", package.Note)
            exec(program, {})
        assert [float(x) for x in capsys.readouterr().out.split()] == pytest.approx(shown)
    for line in "".join(snippets("python-tutorial", "sh")).splitlines():
        assert tnio(*shlex.split(line)[1:])
