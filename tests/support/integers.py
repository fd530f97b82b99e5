"""Arrays of each integer type, and of booleans."""

import numpy as np

INTEGER_CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


def integer_arrays():
    """By NumPy's code. Each spans its type's range, and is large enough to be compressed."""
    random = np.random.default_rng(1)
    arrays = {"b1": random.random((70, 90)) < 0.5}
    for code in INTEGER_CODES[1:]:
        ends = np.iinfo(code).min, np.iinfo(code).max
        arrays[code] = random.integers(*ends, (70, 90), code, endpoint=True)
        arrays[code][0, :2] = ends
    return arrays
