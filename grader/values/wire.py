"""Encodes values as bytes for another process. Decoding runs no code, and needs only bounded memory."""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Literal, TypeAlias, get_args

import msgspec
import numpy as np
from msgspec import Meta, Struct

from grader.values.plain import MAX_ARRAYS, MAX_DEPTH, MAX_ITEMS, Function, Opaque, Oversized, Unordered, Value
from grader.values.tables import PandasColumns, entries

# A byte of structure can become 50 bytes of Python objects, so it has a lower limit than the arrays' content.
MAX_STRUCTURE = 2**20

Dtype = Literal["?", "b", "B", "h", "H", "i", "I", "q", "Q", "e", "f", "d", "F", "D"]
_CODES = {np.dtype(code): code for code in get_args(Dtype)}


class Garbled(ValueError):
    """The bytes are not a valid message or value."""


class Packed(Struct, frozen=True, array_like=True):
    """An encoded value: its structure as MessagePack, and the contents of its arrays one after another."""

    structure: Annotated[bytes, Meta(max_length=MAX_STRUCTURE)]
    arrays: bytes


class _Array(Struct, tag=0, array_like=True):
    dtype: Dtype
    shape: Annotated[tuple[Annotated[int, Meta(ge=0)], ...], Meta(max_length=12)]


class _List(Struct, tag=1, array_like=True):
    items: list["_Node"]


class _Tuple(Struct, tag=2, array_like=True):
    items: list["_Node"]


class _Dict(Struct, tag=3, array_like=True):
    items: list[tuple["_Node", "_Node"]]
    is_table: bool


class _Complex(Struct, tag=4, array_like=True):
    real: float
    imag: float


class _Handle(Struct, tag=5, array_like=True):
    number: int


class _Opaque(Struct, tag=6, array_like=True):
    name: str
    fetch: int | None


class _Container(Struct, tag=7, array_like=True):
    kind: str
    parts: "_Node"


class _Set(Struct, tag=8, array_like=True):
    items: list["_Node"]


_Node: TypeAlias = (
    bool | int | float | str | _Array | _List | _Set | _Tuple | _Dict | _Complex | _Handle | _Opaque | _Container | None
)
_DECODER: msgspec.msgpack.Decoder[_Node] = msgspec.msgpack.Decoder(_Node)


def pack(value: Value, export: Callable[[Function], int], opens_objects: bool = False) -> Packed:
    """Encodes a value. A function stays in this process, and is sent as the handle that `export` gives it.

    `opens_objects` lets the receiver fetch the attributes of an `Opaque`. Only a submission sets it: through the
    attributes of one of the grader's objects, a student could reach anything.
    """
    arrays: list[bytes] = []

    def node(value: Value) -> _Node:
        if type(value) is np.ndarray and value.dtype in _CODES:
            arrays.append(value.tobytes())
            return _Array(_CODES[value.dtype], value.shape)
        match value:
            case np.generic():
                return node(value.item())
            case None | int() | float():
                return value
            case str():
                return value.encode(errors="replace").decode()
            case list():
                return (_Set if isinstance(value, Unordered) else _List)([node(item) for item in value])
            case tuple():
                return _Tuple([node(item) for item in value])
            case dict():
                return _Dict([(node(key), node(item)) for key, item in value.items()], isinstance(value, PandasColumns))
            case complex():
                return _Complex(value.real, value.imag)
            case Opaque():
                return _Opaque(value._type, export(value._fetch) if value._fetch and opens_objects else None)
        if callable(value):
            return _Handle(export(value))
        if taken_apart := take_apart(value):
            return _Container(taken_apart[0], node(taken_apart[1]))
        raise TypeError(
            f"a {type(value).__name__} cannot be an input; use numbers, text, arrays, pandas objects, functions, "
            "and lists, tuples and dicts of these"
        )

    structure = msgspec.msgpack.encode(node(value))
    if len(structure) > MAX_STRUCTURE or sum(map(len, arrays)) > MAX_ARRAYS:
        raise Oversized(f"it takes more than {MAX_ARRAYS >> 20} MB as arrays, or 1 MB as lists and text")
    return Packed(structure, b"".join(arrays))


def unpack(packed: Packed, adopt: Callable[[int], Function], is_trusted: bool = False) -> Value:
    """Decodes a value from any source. `adopt` turns a handle into a function that calls the sender's.

    Frames, sparse matrices and the like are rebuilt only if the sender `is_trusted`, which a submission never is.
    """
    offset = empty_rows = 0

    def array(node: _Array) -> Value:
        nonlocal offset, empty_rows
        flat = np.frombuffer(packed.arrays, node.dtype, math.prod(node.shape), offset)
        offset += flat.nbytes
        # An empty array costs no bytes, yet a loop over it may have any number of rows.
        empty_rows += 0 if flat.size else math.prod(n or 1 for n in node.shape)
        if empty_rows > MAX_ITEMS:
            raise Garbled("an empty array is too long")
        return (flat.view(np.uint8) != 0 if node.dtype == "?" else flat.copy()).reshape(node.shape)

    def value(node: _Node, depth: int) -> Value:
        if depth > MAX_DEPTH + 3:
            raise Garbled("the value is nested too deep")
        match node:
            case _Array():
                return array(node)
            case _List():
                return [value(item, depth + 1) for item in node.items]
            case _Set():
                return Unordered(value(item, depth + 1) for item in node.items)
            case _Tuple():
                return tuple([value(item, depth + 1) for item in node.items])
            case _Dict():
                pairs = [(value(key, depth + 1), value(item, depth + 1)) for key, item in node.items]
                return PandasColumns({str(name): column for name, column in pairs}) if node.is_table else dict(pairs)
            case _Complex():
                return complex(node.real, node.imag)
            case _Handle():
                return adopt(node.number)
            case _Opaque():
                return Opaque(node.name, None if node.fetch is None else adopt(node.fetch))
            case _Container():
                if not is_trusted:
                    raise Garbled("only plain values are accepted")
                return _put_together(node.kind, value(node.parts, depth + 1))
        return node

    try:
        return value(_DECODER.decode(packed.structure), 0)
    except (msgspec.MsgspecError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise Garbled(str(error)) from None


def take_apart(value: Value) -> tuple[str, Value] | None:
    """The kind and the parts of a frame, series, sparse matrix or array of text or dates; otherwise None.

    As inputs, these must reach a student's function with their own type, not as plain values.
    """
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


def _put_together(kind: str, parts: Value) -> Value:
    """Undoes `take_apart`."""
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
