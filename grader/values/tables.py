"""pandas frames and series as plain values, and how the columns of two of them are paired."""

from typing import Any

_INDEX = " (index)"
_VALUES = "(values)"


class PandasColumns(dict[str, Any]):
    """A pandas frame or series as a dict of columns.

    The levels of an index with labels come first, under names such as "town (index)". A series has one other column,
    "(values)".
    """

    @property
    def data(self) -> dict[str, Any]:
        """The columns that are not part of the index."""
        return {name: column for name, column in self.items() if not name.endswith(_INDEX)}

    @property
    def is_series(self) -> bool:
        return list(self.data) == [_VALUES]

    def as_dict(self) -> dict[Any, Any]:
        """A series as a dict by label, or a frame as a dict by column."""
        columns = list(self.values())
        if not self.is_series or len(columns) < 2 or not all(hasattr(column, "__len__") for column in columns):
            return {name.removesuffix(_INDEX): column for name, column in self.items()}
        *labels, entries = (column.tolist() if hasattr(column, "tolist") else column for column in columns)
        return {_hashable(row): entry for *row, entry in zip(*labels, entries, strict=False)}


def columns_of(value: Any) -> dict[str, Any] | None:
    """The columns of a pandas object whose labels are not just 0, 1, 2, ... For any other value, None."""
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
    """A column as an array, with NaN for each missing entry."""
    array = column.to_numpy()
    return column.to_numpy(dtype=object, na_value=float("nan")) if array.dtype == object else array


def line_up(actual: PandasColumns, expected: PandasColumns) -> list[tuple[str, Any, Any]] | None:
    """Pairs the columns of two tables as `compare.paired` does, or None if they do not pair.

    Columns pair by name, whether or not they are the index. A series or an unnamed index pairs by position.
    """
    got, wanted = ({name.removesuffix(_INDEX): column for name, column in t.items()} for t in (actual, expected))
    if got.keys() == wanted.keys():
        return [(f"[{name!r}]", got[name], column) for name, column in wanted.items()]
    if len(actual) != len(expected):
        has_no_labels = len(actual) == len(actual.data) or len(expected) == len(expected.data)
        pairs_without_index = len(actual.data) == len(expected.data) and has_no_labels
        return line_up(PandasColumns(actual.data), PandasColumns(expected.data)) if pairs_without_index else None
    if actual.data.keys() == expected.data.keys():
        order = [name for name in actual if name not in actual.data] + list(expected.data)
    elif actual.is_series or expected.is_series:
        order = list(actual)
    else:
        return None
    return [(f"[{name!r}]", actual[other], expected[name]) for other, name in zip(order, expected, strict=True)]


def _hashable(row: list[Any]) -> Any:
    labels = tuple(label if isinstance(label, str | int | float) else repr(label) for label in row)
    return labels if len(labels) > 1 else labels[0]
