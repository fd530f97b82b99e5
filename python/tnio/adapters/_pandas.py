"""pandas' tables, with their labels and the type of each column."""

from typing import Any

import numpy as np
import pandas as pd

from tnio._errors import UnsupportedError

# Their missing values are pd.NA, which the content holds as a mask.
_MASKED = pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray


def _pack_values(values: Any) -> Any:
    """Of a Series or a flat Index. Those of NumPy's types are just their array."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        return values.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        labels = _pack_index(dtype.categories)
        return {"codes": values.array.codes, "categories": labels, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, pd.StringDtype):
        return {"texts": values.to_numpy(object, na_value=None).tolist(), "dtype": dtype.name}
    if isinstance(values.array, _MASKED):
        numbers = values.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return {"numbers": numbers, "missing": np.asarray(values.isna())}
    raise UnsupportedError(f"tnio cannot hold pandas' dtype {dtype}; cast it with astype")


def _unpack_values(content: Any) -> Any:
    if isinstance(content, np.ndarray):
        return content
    if "codes" in content:
        labels = _unpack_index(content["categories"])
        return pd.Categorical.from_codes(content["codes"], labels, content["ordered"])
    if "texts" in content:
        return pd.array(content["texts"], "str" if content["dtype"] == "str" else "string")
    kinds = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
    masked = kinds.get(content["numbers"].dtype.kind, pd.arrays.IntegerArray)
    return masked(content["numbers"], content["missing"])


def _pack_index(index: Any) -> dict[str, Any]:
    if isinstance(index, pd.MultiIndex):
        return {"levels": [_pack_index(index.get_level_values(i)) for i in range(index.nlevels)]}
    if isinstance(index, pd.RangeIndex):
        return {"name": index.name, "values": range(index.start, index.stop, index.step)}
    return {"name": index.name, "values": _pack_values(index)}


def _unpack_index(content: dict[str, Any]) -> Any:
    if "levels" in content:
        return pd.MultiIndex.from_arrays([_unpack_index(level) for level in content["levels"]])
    if isinstance(content["values"], range):
        return pd.RangeIndex.from_range(content["values"], name=content["name"])
    values = _unpack_values(content["values"])
    return pd.Index(values, dtype=values.dtype, name=content["name"], tupleize_cols=False)


def _unpack_column(content: Any) -> Any:
    values = _unpack_values(content)
    return pd.Series(values, dtype=values.dtype)


def pack(value: Any) -> tuple[dict[str, Any], str]:
    if isinstance(value, pd.Index):
        return _pack_index(value), "Index"
    if type(value) not in (pd.Series, pd.DataFrame):
        raise UnsupportedError(f"tnio cannot hold a {type(value).__name__}")
    content = {"index": _pack_index(value.index), "attrs": dict(value.attrs)}
    if isinstance(value, pd.Series):
        return {**content, "name": value.name, "data": _pack_values(value)}, "Series"
    data = [_pack_values(column) for _, column in value.items()]
    return {**content, "columns": _pack_index(value.columns), "data": data}, "DataFrame"


def _unpack(content: dict[str, Any], details: Any) -> Any:
    if details == "Index":
        return _unpack_index(content)
    index = _unpack_index(content["index"])
    if details == "Series":
        result = _unpack_column(content["data"]).set_axis(index)
        result.name = content["name"]
    else:
        columns = dict(enumerate(map(_unpack_column, content["data"])))
        # A table without columns has rows all the same.
        result = pd.DataFrame(columns).set_axis(index) if columns else pd.DataFrame(index=index)
        result.columns = _unpack_index(content["columns"])
    result.attrs = content["attrs"]
    return result


def unpack(content: Any, details: Any) -> Any:
    try:
        return _unpack(content, details)
    except (TypeError, ValueError, AttributeError) as error:
        raise LookupError(f"it is no {details!s:.60}: {error}") from None
