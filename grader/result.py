"""What marking one submission finds. It is plain data, and depends only on the sheet and the submission."""

from typing import Literal

from msgspec import Struct, field, msgpack

from grader.protocol.messages import Definition, Error, Place, Problem

Status = Literal["graded", "unreadable", "no_submission", "grader_error"]
Verdict = Literal["passed", "partial", "wrong", "error", "timeout", "missing", "forbidden"]

DIED = "The grader's own process died while it worked on this submission."


class Shown(Struct, frozen=True):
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
    inputs: tuple[Shown, ...] = ()
    expected: tuple[Shown, ...] = ()
    actual: tuple[Shown, ...] = ()
    printed: str = ""
    error: Error | None = None
    snippet: str = ""
    curves: tuple[Curve, ...] = ()


class Mark(Struct, frozen=True):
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
    readings: tuple[Shown, ...] = ()
    # The functions that follow-through replaced.
    follows: tuple[str, ...] = ()
    # Equal for answers that are wrong in the same way.
    fingerprint: str = ""
    looks_memorised: bool = False


class Result(Struct, frozen=True):
    """`notes` are for the student. Each of the `flags` waits for a TA."""

    status: Status
    cause: str = ""
    file: str = ""
    marks: dict[str, Mark] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    # False if time ran out while the code slept or waited, or the system killed it: another run may differ.
    is_repeatable: bool = True
    skipped: tuple[Place, ...] = ()
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[object, ...]:
        """Between the harness's own processes, MessagePack is several times as fast as a pickle of each part."""
        return decode_result, (msgpack.encode(self),)


def decode_result(content: bytes) -> Result:
    return msgpack.decode(content, type=Result)
