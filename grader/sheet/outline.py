"""The public part of a sheet: its statements, points and limits. The handout stores all of it."""

from dataclasses import dataclass, replace
from typing import Annotated

from msgspec import Meta, Struct, structs

from grader.values.compare import Tolerance

Positive = Annotated[float, Meta(gt=0, le=1e9)]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """The table `[limits]` of `sheet.toml`. `seconds` is for each exercise and each top-level statement."""

    seconds: Positive = 10
    memory_mb: Positive = 2048
    scratch_mb: Positive = 512
    processes: Annotated[int, Meta(ge=4)] = 256


class Exercise(Struct, frozen=True, tag=True):
    """A part that is marked automatically: a function, a class or, if `parameters` is None, a short answer."""

    name: str
    statement: str
    points: float
    parameters: tuple[str, ...] | None
    tolerance: Tolerance
    options: tuple[str, ...] = ()
    # Its outputs would give the answer away, so public cases hold only their form.
    is_secret: bool = False
    # What the stub shows: the function's signature, or that of each method of a class.
    signatures: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()
    builds_on: tuple[str, ...] = ()
    seconds: float | None = None
    memory_mb: float | None = None

    @property
    def is_short_answer(self) -> bool:
        """Whether it is a short answer."""
        return self.parameters is None


class Written(Struct, frozen=True, tag=True):
    """A part that a TA marks by hand."""

    name: str
    statement: str
    points: float
    bonus: bool


class Given(Struct, frozen=True, tag=True):
    """Code that the handout supplies, ready to run."""

    statement: str
    code: str


Part = Exercise | Written | Given


@dataclass(frozen=True)
class Question:
    title: str
    statement: str
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Sheet:
    name: str
    title: str
    introduction: str
    packages: tuple[str, ...]
    limits: Limits
    questions: tuple[Question, ...]
    max_group_size: int = 1

    @property
    def exercises(self) -> list[Exercise]:
        return [part for question in self.questions for part in question.parts if isinstance(part, Exercise)]

    @property
    def written(self) -> list[Written]:
        return [part for question in self.questions for part in question.parts if isinstance(part, Written)]

    @property
    def points(self) -> float:
        """Full marks, which bonus parts may exceed."""
        return sum(part.points for part in self.exercises) + sum(part.points for part in self.written if not part.bonus)

    def with_timeout(self, seconds: float) -> "Sheet":
        """This sheet with one time limit for every exercise and top-level statement."""

        def without_own_limit(part: Part) -> Part:
            return structs.replace(part, seconds=None) if isinstance(part, Exercise) else part

        questions = tuple(replace(q, parts=tuple(map(without_own_limit, q.parts))) for q in self.questions)
        return replace(self, limits=structs.replace(self.limits, seconds=seconds), questions=questions)
