"""The result of marking one submission. It depends only on the sheet and the submission.

Results are stored, so the names of their fields must stay.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct, field, msgpack

from grader.flags import Flag, Kind
from grader.notebook.place import Place
from grader.sandbox.protocol.messages import Definition, Error, Problem
from grader.text import count

Status = Literal["graded", "unreadable", "no_submission", "grader_error"]
ExerciseStatus = Literal["passed", "partial", "wrong", "error", "timeout", "missing", "forbidden"]

DIED = "The grader's own process died while it worked on this submission."


class ValuePreview(Struct, frozen=True):
    """A value, or the top left of a large one, ready to print. `wrong` holds (row, column) of each wrong entry."""

    name: str
    form: str
    rows: tuple[tuple[str, ...], ...]
    wrong: tuple[tuple[int, int], ...] = ()


class Curve(Struct, frozen=True):
    """One line of a plot."""

    label: str
    points: tuple[tuple[float, float], ...]


class Evidence(Struct, frozen=True):
    """The failing public case that a student is shown. Nothing of a marked case is ever put here."""

    label: str
    inputs: tuple[ValuePreview, ...] = ()
    expected: tuple[ValuePreview, ...] = ()
    actual: tuple[ValuePreview, ...] = ()
    printed: str = ""
    error: Error | None = None
    snippet: str = ""
    curves: tuple[Curve, ...] = ()


class Label(Struct, frozen=True):
    """The name of a reading. A TA's choice is stored under its `key`, so that the `text` may be reworded."""

    key: str
    text: str


class Rival(Struct, frozen=True):
    """Another reading of an answer, which would earn other points."""

    reading: Label
    status: ExerciseStatus
    score: float
    definition: Definition | None


class ExerciseResult(Struct, frozen=True):
    """The points for one exercise. `message`, `diagnosis`, `evidence` and `notes` explain them to the student."""

    status: ExerciseStatus
    score: float
    max_score: float
    message: str
    diagnosis: str | None = None
    evidence: Evidence | None = None
    notes: tuple[str, ...] = ()
    definition: Definition | None = None
    curves: tuple[Curve, ...] = ()
    # A module that the answer needs and that is not installed.
    missing_package: str = ""
    # A name in the submission that may be this exercise's, misspelt.
    similar_name: str = ""
    # The student has not started it.
    is_untouched: bool = False
    # Only the form of the answer was checked, as in the self-check of a secret exercise.
    is_unchecked: bool = False
    # The failure could be due to other code that ran, or that was skipped.
    may_depend_on_state: bool = False
    # What a probe measured on the public case, such as a table of test errors.
    measurements: tuple[ValuePreview, ...] = field(default=(), name="readings")
    # The functions that follow-through replaced.
    follows: tuple[str, ...] = ()
    # Equal for answers that are wrong in the same way.
    fingerprint: str = ""
    # It passes every public case, and no marked case of the same kinds.
    looks_memorised: bool = False
    # It has a value on every case, and misses the tolerance narrowly.
    is_near_miss: bool = False
    # It fails a public case, so the student could have seen it fail.
    fails_in_public: bool = False
    # Why the status may not be due to the student's own logic. Only TAs see it.
    doubt: str = ""
    # A run on a less busy machine might give another status.
    rests_on_clock: bool = False
    # Where there are `rivals`: the label of the reading that counts, and whether a TA has picked it.
    reading: Label = Label("", "")
    rivals: tuple[Rival, ...] = ()
    is_chosen: bool = False


class Result(Struct, frozen=True):
    """The result of a whole submission. `cause` says why, if its status is not "graded".

    `file` and `other_files` hold the answers. `marks` has each exercise's result, and `written` the text of each
    written answer. `problems` and `skipped` are the top-level statements that failed or were not run. `notes` are for
    the student, and `flags` for a TA.
    """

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
        return self.status == "graded" and all(result.status == "passed" for result in self.marks.values())


@dataclass(frozen=True)
class Dispute:
    """Two readings, and the exercises on which `rival` would earn other points than `kept`, which counts."""

    kept: Label
    rival: Label
    is_settled: bool
    exercises: dict[str, tuple[ExerciseResult, Rival]]

    @property
    def points(self) -> tuple[float, float]:
        """The totals of the kept reading and of the rival."""
        pairs = self.exercises.values()
        return sum(result.score for result, _ in pairs), sum(rival.score for _, rival in pairs)

    @property
    def flag(self) -> Flag:
        names = [
            f"`{name}` ({result.score:g} or {count(rival.score, 'point')})"
            for name, (result, rival) in self.exercises.items()
        ]
        sides = f"{', '.join(names)}: {self.kept.text}, which counts for now, or {self.rival.text}"
        return Kind.two_readings(self.kept.key, self.rival.key, detail=sides)


def disputes(results: Mapping[str, ExerciseResult]) -> list[Dispute]:
    """Groups the exercises that have rivals by their pair of readings, so that a TA decides each pair once."""
    found: dict[tuple[Label, Label, bool], Dispute] = {}
    for name, result in results.items():
        for rival in result.rivals:
            sides = result.reading, rival.reading, result.is_chosen
            found.setdefault(sides, Dispute(*sides, {})).exercises[name] = result, rival
    return list(found.values())


def decode_result(content: bytes) -> Result:
    return msgpack.decode(content, type=Result)
