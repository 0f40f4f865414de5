"""The test cases that an author writes for an exercise."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from numpy.random import Generator

from grader.values.plain import Function, Value


class Case:
    """Named inputs. The label says what kind of case it is, and students see it."""

    def __init__(self, label: str, /, **inputs: Value) -> None:
        self.label = label
        self.inputs = inputs


class SecretCase(Case):
    """A case that is marked but stays out of the handout, because it would give something away."""


Cases: TypeAlias = Callable[["Generator"], Iterable[Case]] | Iterable[Case]


@dataclass(frozen=True)
class Group:
    """Cases that earn their points together.

    `probe(function, **inputs)` replaces the direct call; it returns the value to compare or raises `Wrong`.
    `accept(actual, expected)` replaces the comparison; it raises `Wrong` to reject.
    """

    name: str
    points: float
    cases: Cases
    probe: Function | None = None
    accept: Function | None = None
