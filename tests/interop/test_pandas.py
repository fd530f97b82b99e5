"""Trajectories as pandas takes them. Run by scripts/interop."""

import io

import numpy as np
import pandas
import pytest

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
    frame = pandas.read_csv(text)
    assert frame["E"].tolist() == pytest.approx(names["frame"]["E"].tolist(), rel=1e-15)
    assert frame.filter(like="Sz[").shape == (3, 4) and frame["G.imag"][0] == 0.5


def sweep():
    columns = {
        "U": [2.0, 4.0, 8.0],
        "seed": [2**62 + 1, 2**62 + 2, 3],
        "G": [1j, 0, 1],
        "model": ["a", None, "σ"],
        "label": pandas.array(["x", None, "z"], "string"),
        "phase": pandas.Categorical(["m", None, "i"], ["m", "i", "sc"], ordered=True),
        "sweeps": pandas.array([1, None, 3], "Int32"),
        "done": pandas.array([True, None, False], "boolean"),
        "when": np.array(["2024-01-01", "NaT", "2024-01-03"], "M8[s]"),
        "chi": pandas.Series([(16, 32), "any", None], dtype=object),
        "words": pandas.Series(["a", "b", "c"], dtype=object),
    }
    frame = pandas.DataFrame(columns)
    frame.attrs["L"] = 8
    return frame


TABLES = {
    "plain": sweep,
    "indexed": lambda: sweep().set_index("U"),
    "two levels": lambda: sweep().set_index(["phase", "seed"]),
    "pivoted": lambda: sweep().pivot(index="when", columns="words", values=["U", "seed"]),
    "equal names": lambda: pandas.DataFrame(np.eye(2), index=[5, 5], columns=["a", "a"]),
    "unsorted levels": lambda: pandas.Series(
        [1, 2, 3], pandas.MultiIndex([["z", "a"], [2**60 + 1, 2**60 + 2]], [[0, 1, 1], [0, 1, -1]])
    ),
    "binned": lambda: pandas.cut(sweep()["U"], 2),
    "daily": lambda: pandas.Series([1, 2], pandas.date_range("2024-01-01", periods=2)),
    "no rows": lambda: sweep()[:0],
    "no columns": lambda: sweep()[[]],
    "series": lambda: sweep().set_index("model")["seed"],
    "index": lambda: sweep().columns,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", ["a.tnio", "a.npz", "a.h5"])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_comes_back_with_its_labels_and_types(path, name):
    table = TABLES[name]()
    package.save(path, {"table": table, "again": table.copy()})
    package.save(f"alone{path}", table)
    for back in *package.restore(path).values(), package.restore(f"alone{path}"):
        if isinstance(table, pandas.Index):
            pandas.testing.assert_index_equal(back, table, exact=True)
            continue
        kind = "frame" if table.ndim == 2 else "series"
        getattr(pandas.testing, f"assert_{kind}_equal")(back, table, check_exact=True)
        assert back.attrs == table.attrs
        assert repr(getattr(back.index, "levels", 0)) == repr(getattr(table.index, "levels", 0))


def test_a_type_that_would_not_come_back_is_refused():
    table = pandas.DataFrame({"span": pandas.period_range("2024", periods=2, freq="D")})
    with pytest.raises(package.UnsavableError, match=r"value\['t'\].*period.*cast it"):
        package.save("a.tnio", {"t": table})


def test_what_a_table_hands_out_comes_back():
    table = sweep()
    values = [table["when"].max(), table["when"].diff(2)[2], pandas.NA, pandas.NaT]
    values += [table["model"].unique(), table["phase"].array, table.to_dict("records")]
    package.save("a.tnio", values)
    assert repr(package.restore("a.tnio")) == repr(values)
