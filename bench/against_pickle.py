"""What the scripts that time `save` and `restore` beside pickle have in common."""

import gc
import os
import pickle
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

import tnio

ROUNDS = 15
MOST_RATIO = 1.5
MOST_GROWTH = 12


def timed(action: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    gc.collect()
    start = time.perf_counter()
    result = action(*arguments)
    return 1000 * (time.perf_counter() - start), result


def pickle_dump(path: str, value: Any) -> None:
    with open(path, "wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)


def pickle_load(path: str) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


def tnio_save(path: str, value: Any) -> None:
    tnio.save(path, value, sync=False)


def there_and_back(
    path: str, peps: Any, is_same: Callable[[Any, Any], bool]
) -> tuple[float, float]:
    save, load = (pickle_dump, pickle_load) if path == "a.pkl" else (tnio_save, tnio.restore)
    saving, _ = timed(save, path, {"psi": peps, "E": -1.0})
    loading, back = timed(load, path)
    os.remove(path)
    if not is_same(peps, back["psi"]):
        sys.exit(f"{path} gave another network back")
    return saving, loading


def medians(rounds: list[Any]) -> Any:
    return np.apply_along_axis(statistics.median, 0, rounds)


def run(*measurements: Callable[[], bool]) -> NoReturn:
    """Runs all in a temporary directory, and exits with 1 if any missed its target."""
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        results = [measure() for measure in measurements]
        sys.exit(0 if all(results) else 1)
