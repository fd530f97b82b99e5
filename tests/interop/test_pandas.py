"""Trajectories as pandas takes them. Run by scripts/interop."""

import io

import numpy as np
import pandas

import tnio as package
from tests.system.docs.pages import snippets


def test_the_page_runs(tnio, root):
    [program] = snippets("trajectories", "python")
    params = root / "examples/ground_state/heisenberg.yaml"
    names = {"tnio": package, "np": np, "pandas": pandas, "params": params, "state": np.eye(2)}
    exec(program, names)
    assert names["frame"]["G"].dtype == complex and names["frame"]["note"][2] == "warm-up"
    assert names["phases"].tolist() == [np.pi / 2] * 3
    assert names["profiles"].tolist() == [[0.5] * 4] * 3
    text = io.StringIO(tnio("run", "rows", "--csv", "results/quench"))
    frame = pandas.read_csv(text, float_precision="round_trip")
    assert frame["E"].tolist() == names["frame"]["E"].tolist()
    assert frame.filter(like="Sz[").shape == (3, 4) and frame["G.imag"][0] == 0.5
