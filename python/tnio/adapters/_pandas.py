"""pandas' tables, with their labels and the type of each column."""

from typing import Any

import numpy as np
import pandas as pd

from tnio._errors import UnsupportedError
from tnio.adapters._python_standard import expect

# Their missing values are pd.NA, which the content holds as a mask.
_MASKED = pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray
_MISSING = {"NA": pd.NA, "NaT": pd.NaT}


def _pack_values(values: Any) -> Any:
    """Of a Series or a flat Index. Those of NumPy's types are just their array."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        return values.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        labels = _pack_labels(dtype.categories)
        return {"codes": values.array.codes, "categories": labels, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, pd.StringDtype):
        return {"texts": values.to_numpy(object, na_value=None).tolist(), "dtype": dtype.name}
    if isinstance(dtype, pd.IntervalDtype):
        ends = {side: _pack_values(getattr(values.array, side)) for side in ("left", "right")}
        return {**ends, "closed": dtype.closed}
    if isinstance(values.array, _MASKED):
        numbers = values.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return {"numbers": numbers, "missing": np.asarray(values.isna())}
    raise UnsupportedError(f"tnio cannot hold pandas' dtype {dtype}; cast it to another")


def _unpack_values(content: Any) -> Any:
    if isinstance(content, np.ndarray):
        return content
    if "codes" in expect(content, dict):
        codes, labels = expect(content["codes"], np.ndarray), _unpack_labels(content["categories"])
        return pd.Categorical.from_codes(codes, labels, content["ordered"])
    if "texts" in content:
        dtype = pd.api.types.pandas_dtype("str" if content["dtype"] == "str" else "string")
        texts = expect(content["texts"], list)
        # Before pandas 3, "str" is NumPy's, which would spell a missing text as "None".
        return np.array(texts, object) if isinstance(dtype, np.dtype) else pd.array(texts, dtype)
    if "closed" in content:
        left, right = _unpack_values(content["left"]), _unpack_values(content["right"])
        return pd.arrays.IntervalArray.from_arrays(left, right, content["closed"])
    kinds = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
    masked = kinds.get(content["numbers"].dtype.kind, pd.arrays.IntegerArray)
    return masked(content["numbers"], expect(content["missing"], np.ndarray))


def _pack_labels(index: Any) -> dict[str, Any]:
    """Of a flat Index, with each label."""
    content = {"name": index.name, "values": _pack_values(index)}
    step = getattr(index, "freq", None)
    if step is not None and pd.tseries.frequencies.to_offset(step.freqstr) != step:
        raise UnsupportedError(f"tnio cannot hold the frequency {step}; set it to None")
    return content if step is None else {**content, "freq": step.freqstr}


def _unpack_labels(content: dict[str, Any]) -> Any:
    values = _unpack_values(content["values"])
    index = pd.Index(values, dtype=values.dtype, name=content["name"], tupleize_cols=False)
    return type(index)(index, freq=content["freq"]) if "freq" in content else index


def _pack_index(index: Any) -> dict[str, Any]:
    if isinstance(index, pd.MultiIndex):
        return {"levels": list(map(_pack_labels, index.levels)), "codes": list(index.codes)}
    if isinstance(index, pd.RangeIndex):
        return {"name": index.name, "range": range(index.start, index.stop, index.step)}
    return _pack_labels(index)


def _unpack_index(content: dict[str, Any]) -> Any:
    if "levels" in expect(content, dict):
        levels = [_unpack_labels(level) for level in content["levels"]]
        codes = [expect(own, np.ndarray) for own in content["codes"]]
        return pd.MultiIndex(levels, codes, names=[level.name for level in levels])
    if "range" in content:
        return pd.RangeIndex.from_range(content["range"], name=content["name"])
    return _unpack_labels(content)


def _unpack_column(content: Any) -> Any:
    values = _unpack_values(content)
    return pd.Series(values, dtype=values.dtype)


def pack(value: Any) -> tuple[Any, str]:
    if value is pd.NA or value is pd.NaT:
        return None, "NA" if value is pd.NA else "NaT"
    if isinstance(value, pd.Timedelta) or (isinstance(value, pd.Timestamp) and not value.tzinfo):
        return value.to_numpy(), type(value).__name__
    if isinstance(value, pd.Index):
        return _pack_index(value), "Index"
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return {"data": _pack_values(pd.Series(value))}, "array"
    if type(value) not in (pd.Series, pd.DataFrame):
        zone = " with a time zone" * isinstance(value, pd.Timestamp)
        raise UnsupportedError(f"tnio cannot hold a {type(value).__name__}{zone}")
    content = {"index": _pack_index(value.index), "attrs": dict(value.attrs)}
    if isinstance(value, pd.Series):
        return {**content, "name": value.name, "data": _pack_values(value)}, "Series"
    data = [_pack_values(column) for _, column in value.items()]
    return {**content, "columns": _pack_index(value.columns), "data": data}, "DataFrame"


def _unpack_table(content: dict[str, Any], details: Any) -> Any:
    index = _unpack_index(content["index"])
    if details == "Series":
        result = _unpack_column(content["data"]).set_axis(index)
        result.name = content["name"]
    else:
        columns = dict(enumerate(map(_unpack_column, content["data"])))
        # A table without columns has rows all the same.
        result = pd.DataFrame(columns).set_axis(index) if columns else pd.DataFrame(index=index)
        result.columns = _unpack_index(content["columns"])
    result.attrs = expect(content["attrs"], dict)
    return result


def unpack(content: Any, details: Any) -> Any:
    try:
        if details in _MISSING:
            return _MISSING[details]
        if details in ("Timestamp", "Timedelta"):
            return getattr(pd, details)(expect(content, np.generic))
        if details == "array":
            return _unpack_column(content["data"]).array
        return _unpack_index(content) if details == "Index" else _unpack_table(content, details)
    except (TypeError, ValueError, AttributeError, OverflowError, NotImplementedError) as error:
        raise LookupError(f"it is no {details!s:.60}: {error}") from None
