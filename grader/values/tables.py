"""pandas frames and series as plain values, and how two of them line up."""

from typing import Any

_INDEX = " (index)"
_VALUES = "(values)"


class Table(dict[str, Any]):
    """Columns by name. The levels of a meaningful index come first, as "town (index)"; a series has "(values)"."""

    @property
    def data(self) -> dict[str, Any]:
        return {name: column for name, column in self.items() if not name.endswith(_INDEX)}

    @property
    def is_series(self) -> bool:
        return list(self.data) == [_VALUES]

    def as_dict(self) -> dict[Any, Any]:
        """A series by its labels, or a frame by its columns."""
        columns = list(self.values())
        if not self.is_series or len(columns) < 2 or not all(hasattr(column, "__len__") for column in columns):
            return {name.removesuffix(_INDEX): column for name, column in self.items()}
        *labels, entries = (column.tolist() if hasattr(column, "tolist") else column for column in columns)
        return {_hashable(row): entry for *row, entry in zip(*labels, entries, strict=False)}


def columns_of(value: Any) -> dict[str, Any] | None:
    """The columns of a pandas object that has any labels of its own, with each missing entry as NaN."""
    if not type(value).__module__.startswith("pandas") or not hasattr(value, "index") or callable(value.index):
        return None
    index, is_series = value.index, value.ndim == 1
    has_labels = any(name is not None for name in index.names) or index.tolist() != list(range(len(index)))
    if not has_labels and (is_series or value.columns.tolist() == list(range(value.shape[1]))):
        return None
    levels = enumerate(index.names if has_labels else [])
    columns = {f"{'#' * (k + 1) if name is None else name}{_INDEX}": index.get_level_values(k) for k, name in levels}
    for k, name in enumerate([_VALUES] if is_series else map(str, value.columns)):
        columns[name + "'" * k * (name in columns)] = value if is_series else value.iloc[:, k]
    return {name: entries(column) for name, column in columns.items()}


def entries(column: Any) -> Any:
    array = column.to_numpy()
    return column.to_numpy(dtype=object, na_value=float("nan")) if array.dtype == object else array


def line_up(actual: Table, expected: Table) -> list[tuple[str, Any, Any]] | None:
    """Columns pair by name, whether or not they are the index. A series or an unnamed index pairs by place."""
    ours, theirs = ({name.removesuffix(_INDEX): column for name, column in t.items()} for t in (actual, expected))
    if ours.keys() == theirs.keys():
        return [(f"[{name!r}]", ours[name], column) for name, column in theirs.items()]
    if len(actual) != len(expected):
        has_no_labels = len(actual) == len(actual.data) or len(expected) == len(expected.data)
        is_new = len(actual.data) == len(expected.data) and has_no_labels
        return line_up(Table(actual.data), Table(expected.data)) if is_new else None
    if actual.data.keys() == expected.data.keys():
        order = [name for name in actual if name not in actual.data] + list(expected.data)
    elif actual.is_series or expected.is_series:
        order = list(actual)
    else:
        return None
    return [(f"[{name!r}]", actual[own], expected[name]) for own, name in zip(order, expected, strict=True)]


def _hashable(row: list[Any]) -> Any:
    labels = tuple(label if isinstance(label, str | int | float) else repr(label) for label in row)
    return labels if len(labels) > 1 else labels[0]
