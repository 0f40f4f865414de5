"""Who gets which report, and who has had theirs."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from pathlib import Path
from typing import Literal, Protocol

from grader.decisions import Decision, Mailed, Slot, slot
from grader.digest import digest
from grader.gradebook.book import Gradebook
from grader.gradebook.totals import Totals
from grader.inbox.submission import Submission
from grader.inbox.tree import Envelope
from grader.publish.composing import new_mail
from grader.sheet.outline import Sheet
from grader.students.names import ADDRESS
from grader.students.student import Student

MailState = Literal["new", "sent", "changed", "unknown", "no address", "shared address", "no mark"]


class Outgoing(Protocol):
    """Any mail that goes once. Its `record` is kept in its `slot`."""

    @property
    def id(self) -> str: ...
    @property
    def address(self) -> str: ...
    @property
    def thread(self) -> Envelope | None: ...
    @property
    def state(self) -> MailState: ...
    @property
    def summary(self) -> str: ...
    @property
    def slot(self) -> Slot: ...
    @property
    def draft_name(self) -> str: ...
    def record(self, is_accepted: bool) -> Decision: ...
    def compose(self, sheet: Sheet, sender: str, reports: Path) -> EmailMessage: ...


@dataclass(frozen=True, eq=False)
class Letter:
    """A student's report, as a reply if there is a `thread`."""

    totals: Totals
    address: str
    thread: Envelope | None
    state: MailState

    @property
    def id(self) -> str:
        return self.totals.id

    @property
    def summary(self) -> str:
        return f"{self.totals.report}, {_total(self.totals)}"

    @property
    def slot(self) -> Slot:
        return slot(Mailed, self.id)

    @property
    def draft_name(self) -> str:
        return Path(str(self.totals.report)).stem

    def record(self, is_accepted: bool) -> Mailed:
        return Mailed(self.address, self.totals.score, _marks(self.totals), is_accepted)

    def compose(self, sheet: Sheet, sender: str, reports: Path) -> EmailMessage:
        totals = self.totals
        text = (
            f"Hello{f' {totals.name}' if totals.name else ''},\n\n"
            f"Your report on “{sheet.title}” is attached. Open it in a browser.\n\n"
            f"Total: {_total(totals)}.\n\n"
            "If anything in it looks wrong, reply to this mail.\n"
        )
        message = new_mail(sender, self.address, f"Your report: {sheet.title}", text, self.thread)
        report, name = (reports / str(totals.report)).read_bytes(), f"{sheet.name}-report.html"
        message.add_attachment(report, "text", "html", filename=name, params={"charset": "utf-8"})
        return message


def letters(book: Gradebook) -> list[Letter]:
    sharing = Counter(totals.email for totals in book.totals.values())

    def state(totals: Totals) -> MailState:
        if not is_usable(totals.email or ""):
            return "no address"
        if sharing[totals.email] > 1:
            return "shared address"
        if totals.score is None and totals.status == "grader_error":
            return "no mark"
        if (mailed := book.decisions.get(Mailed, totals.id)) is None:
            return "new"
        if not mailed.is_accepted:
            return "unknown"
        return "sent" if (mailed.address, mailed.marks) == (totals.email, _marks(totals)) else "changed"

    return [
        Letter(totals, totals.email or "", own_thread(book.students[id], book.submissions[id]), state(totals))
        for id, totals in book.totals.items()
    ]


def own_thread(student: Student, submission: Submission) -> Envelope | None:
    """The mail that was graded, unless it is a partner's that this student has not seen."""
    thread = submission.thread
    if thread and len(submission.owners) > 1 and addresses(student).isdisjoint([thread.address, *thread.recipients]):
        return None
    return thread


def addresses(student: Student) -> set[str]:
    return {address.lower() for address in (student.email, *student.known_by("mail")) if address}


def is_usable(address: str) -> bool:
    return address.isascii() and bool(ADDRESS.fullmatch(address))


def choose(listed: Sequence[Outgoing], changed: bool, again: Collection[str]) -> tuple[list[Outgoing], list[Outgoing]]:
    """Those that are due, and the others."""
    wanted, possible = ("new", "changed") if changed else ("new",), ("new", "sent", "changed", "unknown")
    due = dict.fromkeys(one for one in listed if one.state in (possible if one.id in again else wanted))
    return list(due), [letter for letter in listed if letter not in due]


def _total(totals: Totals) -> str:
    if totals.score is None:
        return "no mark yet"
    return f"{round(totals.score, 2):g} of {totals.max_score:g}{', provisional' if totals.provisional else ''}"


def _marks(totals: Totals) -> str:
    parts = [(name, part.score) for name, part in (totals.exercises | totals.written).items()]
    return digest(
        totals.score, totals.max_score, totals.provisional, parts, [part.comment for part in totals.written.values()]
    )
