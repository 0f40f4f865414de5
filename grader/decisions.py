"""The kinds of decision. Each is filed under a student and a subject, either of which may be empty.

An `answer` is a digest of what the TA was looking at, by which a later change to it is noticed. The names of the
classes and their fields are stored, so a change to one needs a migration.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

from msgspec import Struct

from grader.students.student import Handle


class _Decision(Struct, frozen=True, tag=True):
    pass


class WrittenMark(_Decision, frozen=True):
    """A student's written part: rubric `items`, with their points at the time, or else a typed `score`."""

    answer: str
    items: dict[str, float] = {}
    score: float | None = None
    comment: str = ""


class RubricChange(_Decision, frozen=True):
    """A written part's items whose points differ from the reference's, and those that a TA added."""

    items: dict[str, float]


class Override(_Decision, frozen=True):
    """A student's exercise."""

    answer: str
    score: float
    reason: str


class Alias(_Decision, frozen=True):
    """The name under which a student defined an exercise."""

    name: str


class ChosenReading(_Decision, frozen=True):
    """Which reading of a student's exercise counts, by its label's key. It lapses when the files change."""

    answer: str
    reading: str


class ManualScore(_Decision, frozen=True):
    """The points for code of a student whose work could not be graded, given while these exercises were `dropped`."""

    answer: str
    score: float
    reason: str
    dropped: tuple[str, ...] = ()


class Checked(_Decision, frozen=True):
    """A student's flag, whose key is the subject, has been looked into."""

    answer: str


class Dropped(_Decision, frozen=True):
    """An exercise that counts for nobody."""

    reason: str


class Extension(_Decision, frozen=True):
    until: datetime


class Choice(_Decision, frozen=True):
    """The attempt that counts for a student, `among` those that had come in by then."""

    attempt: str
    among: tuple[str, ...]


class Owner(_Decision, frozen=True):
    """Whose a delivery is, or all mail from an address. Without `handles` it is a student of its own."""

    handles: tuple[Handle, ...] = ()
    is_ignored: bool = False
    description: str = ""


class Partner(_Decision, frozen=True):
    """The student whose id is the subject shares the work `of` this other one or, without one, of nobody."""

    of: str = ""


class FixedIds(_Decision, frozen=True):
    """The ids have left the grader, in a table to fill in. Like any other decision, it keeps them from changing."""


class RosterFile(_Decision, frozen=True):
    """The roster that the sheet was last graded with."""

    path: str


class Mailed(_Decision, frozen=True):
    """A report was handed to a mail server. Until `is_accepted`, nobody knows whether it went."""

    address: str
    score: float | None
    marks: str
    is_accepted: bool


class AskedToResend(_Decision, frozen=True):
    """The answer to a mail that could not be used, whose key is the subject. `is_accepted` is as for `Mailed`."""

    address: str
    is_accepted: bool


Decision = (
    WrittenMark
    | RubricChange
    | Override
    | Alias
    | ChosenReading
    | ManualScore
    | Checked
    | Dropped
    | Extension
    | Choice
    | Owner
    | Partner
    | FixedIds
    | RosterFile
    | Mailed
    | AskedToResend
)
D = TypeVar("D", bound=_Decision)

# These change what is graded, where the others change only how it is added up.
NEED_REGRADE = (Alias, ChosenReading, Extension, Choice, Owner, Partner)


class Slot(NamedTuple):
    """The place of one decision."""

    kind: str
    student: str = ""
    subject: str = ""


def slot(kind: type[_Decision], student: str = "", subject: str = "") -> Slot:
    return Slot(kind.__name__, student, subject)


@dataclass(frozen=True)
class Decisions:
    """The decisions in force for one sheet. A slot's version changes whenever it is written or cleared."""

    current: Mapping[Slot, Decision] = field(default_factory=dict)
    versions: Mapping[Slot, int] = field(default_factory=dict)

    def get(self, kind: type[D], student: str = "", subject: str = "") -> D | None:
        return cast(D | None, self.current.get(slot(kind, student, subject)))

    def every(self, kind: type[D]) -> dict[Slot, D]:
        return {place: decision for place, decision in self.current.items() if isinstance(decision, kind)}

    def moves(self, heirs: Mapping[str, str]) -> dict[Slot, Decision | None]:
        """The changes that take decisions from each former id to today's. Where both have one, today's stays."""
        changes: dict[Slot, Decision | None] = {}
        for place, decision in self.current.items():
            if heir := heirs.get(place.student):
                changes[place] = None
                if (new := place._replace(student=heir)) not in self.current:
                    changes[new] = decision
        return changes

    def moved(self, heirs: Mapping[str, str]) -> "Decisions":
        changed = {**self.current, **self.moves(heirs)}
        return Decisions({place: decision for place, decision in changed.items() if decision is not None})

    @cached_property
    def marked_students(self) -> set[str]:
        """The ids under which a TA has given points for work."""
        return {
            place.student
            for place, one in self.current.items()
            if isinstance(one, WrittenMark | Override) or (isinstance(one, ManualScore) and one.score)
        }

    @property
    def students(self) -> set[str]:
        """The ids that something has been decided about."""
        return {place.student for place in self.current if place.student}
