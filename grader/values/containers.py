"""Inputs that must reach a student's function as what they are: frames, series, sparse and text arrays."""

from importlib import import_module

import numpy as np

from grader.values.plain import Value
from grader.values.tables import entries


def take_apart(value: Value) -> tuple[str, Value] | None:
    """The kind of container, and its content in simpler values."""
    package, name = type(value).__module__.partition(".")[0], type(value).__name__
    if package == "pandas" and name == "DataFrame":
        return "frame", (value.index, value.columns, [value.iloc[:, k] for k in range(value.shape[1])])
    if package == "pandas" and name == "Series":
        return "series", (entries(value), str(value.dtype), value.name, value.index)
    if package == "pandas" and name.endswith("Index"):
        return "index", (value.tolist() if name == "MultiIndex" else entries(value), list(value.names))
    if package == "scipy" and hasattr(value, "tocoo"):
        return "sparse", (name, (triples := value.tocoo()).data, triples.row, triples.col, value.shape)
    if type(value) is np.ndarray and value.dtype.kind in "UO":
        return "array", (value.tolist(), value.dtype.str)
    if type(value) is np.ndarray and value.dtype.kind in "Mm":
        return "array", (value.view(np.int64), value.dtype.str)
    return None


def put_together(kind: str, parts: Value) -> Value:
    if kind == "array":
        return np.array(parts[0], dtype=parts[1])
    if kind == "sparse":
        name, data, rows, columns, shape = parts
        sparse = import_module("scipy.sparse")
        return getattr(sparse, name)(sparse.coo_array((data, (rows, columns)), shape=shape))
    pandas = import_module("pandas")
    if kind == "index":
        return pandas.Index(parts[0]).set_names(parts[1])
    if kind == "series":
        content, dtype, name, index = parts
        return pandas.Series(content, index=index, name=name).astype(dtype)
    index, names, columns = parts
    return pandas.DataFrame(dict(enumerate(column.array for column in columns)), index).set_axis(names, axis=1)
