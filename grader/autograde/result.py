"""What marking one submission finds. It is plain data, and depends only on the sheet and the submission."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct, field, msgpack

from grader.flags import Flag, Kind
from grader.sandbox.protocol.messages import Definition, Error, Place, Problem
from grader.text import count

Status = Literal["graded", "unreadable", "no_submission", "grader_error"]
Verdict = Literal["passed", "partial", "wrong", "error", "timeout", "missing", "forbidden"]

DIED = "The grader's own process died while it worked on this submission."


class ValuePreview(Struct, frozen=True):
    """A value, or the top left of a large one, ready to print. `wrong` lists (row, column) of bad entries."""

    name: str
    form: str
    rows: tuple[tuple[str, ...], ...]
    wrong: tuple[tuple[int, int], ...] = ()


class Curve(Struct, frozen=True):
    label: str
    points: tuple[tuple[float, float], ...]


class Evidence(Struct, frozen=True):
    """One public case. Nothing of a marked case is ever put here."""

    label: str
    inputs: tuple[ValuePreview, ...] = ()
    expected: tuple[ValuePreview, ...] = ()
    actual: tuple[ValuePreview, ...] = ()
    printed: str = ""
    error: Error | None = None
    snippet: str = ""
    curves: tuple[Curve, ...] = ()


class Rival(Struct, frozen=True):
    """Another reading of an answer, which earns other points."""

    reading: str
    status: Verdict
    score: float
    definition: Definition | None


class ExerciseResult(Struct, frozen=True):
    status: Verdict
    score: float
    max_score: float
    message: str
    diagnosis: str | None = None
    evidence: Evidence | None = None
    notes: tuple[str, ...] = ()
    definition: Definition | None = None
    curves: tuple[Curve, ...] = ()
    missing_package: str = ""
    similar_name: str = ""
    is_untouched: bool = False
    is_unchecked: bool = False
    may_depend_on_state: bool = False
    # What a probe measured on the public case, such as a table of test errors.
    measurements: tuple[ValuePreview, ...] = field(default=(), name="readings")
    # The functions that follow-through replaced.
    follows: tuple[str, ...] = ()
    # Equal for answers that are wrong in the same way.
    fingerprint: str = ""
    looks_memorised: bool = False
    # It has a value on every case, and misses the tolerance narrowly.
    is_near_miss: bool = False
    # The student could have seen it fail.
    fails_in_public: bool = False
    # Why the verdict may not be due to the student's own logic. It is for the TA only.
    doubt: str = ""
    # A run on a less busy machine might give another verdict.
    rests_on_clock: bool = False
    # Where there are `rivals`: the reading that counts, and whether a TA has picked it.
    reading: str = ""
    rivals: tuple[Rival, ...] = ()
    is_chosen: bool = False


class Result(Struct, frozen=True):
    """`file` and `other_files` hold the answers. `notes` are for the student. Each of the `flags` waits for a TA."""

    status: Status
    cause: str = ""
    file: str = ""
    marks: dict[str, ExerciseResult] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    # False if time ran out while the code slept or waited, or the system killed it: another run may differ.
    is_repeatable: bool = True
    skipped: tuple[Place, ...] = ()
    notes: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    other_files: tuple[str, ...] = ()

    @property
    def files(self) -> list[str]:
        return [self.file, *self.other_files] if self.file else []

    @property
    def is_flawless(self) -> bool:
        return self.status == "graded" and all(mark.status == "passed" for mark in self.marks.values())


@dataclass(frozen=True)
class Dispute:
    """Two readings, and the exercises on which the `rival` would earn other points than the one that is `kept`."""

    kept: str
    rival: str
    is_settled: bool
    exercises: dict[str, tuple[ExerciseResult, Rival]]

    @property
    def points(self) -> tuple[float, float]:
        pairs = self.exercises.values()
        return sum(mark.score for mark, _ in pairs), sum(rival.score for _, rival in pairs)

    @property
    def flag(self) -> Flag:
        names = [
            f"`{name}` ({mark.score:g} or {count(rival.score, 'point')})"
            for name, (mark, rival) in self.exercises.items()
        ]
        return Kind.two_readings(self.kept, self.rival, *self.exercises, detail=", ".join(names))


def disputes(marks: Mapping[str, ExerciseResult]) -> list[Dispute]:
    found: dict[tuple[str, str, bool], Dispute] = {}
    for name, mark in marks.items():
        for rival in mark.rivals:
            sides = mark.reading, rival.reading, mark.is_chosen
            found.setdefault(sides, Dispute(*sides, {})).exercises[name] = mark, rival
    return list(found.values())


def decode_result(content: bytes) -> Result:
    return msgpack.decode(content, type=Result)
