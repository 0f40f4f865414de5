"""The secret part of a sheet: solutions, known mistakes and model answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from grader.sheet.cases import Group
from grader.sheet.outline import Sheet
from grader.values.plain import Function

Files: TypeAlias = Mapping[str, str | bytes]


@dataclass(frozen=True)
class Mistake:
    """A wrong solution that the author foresaw. `credit` is the share of the points that it earns."""

    function: Function
    hint: str
    credit: float


@dataclass(frozen=True)
class Solution:
    """An exercise's reference implementation, and its cases with the main group first."""

    function: Function
    groups: tuple[Group, ...]
    mistakes: list[Mistake] = field(default_factory=list)
    alternatives: list[Function] = field(default_factory=list)


@dataclass(frozen=True)
class ModelAnswer:
    text: str
    rubric: dict[str, float]


@dataclass(frozen=True)
class Reference:
    """A sheet as loaded from its folder under `reference/`."""

    folder: Path
    sheet: Sheet
    solutions: dict[str, Solution]
    model_answers: dict[str, ModelAnswer]
    data_sources: tuple[Callable[[], Files], ...]

    def public_data(self) -> dict[str, bytes]:
        """The files that students find in `data/`."""
        files = {name: content for source in self.data_sources for name, content in source().items()}
        return {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
