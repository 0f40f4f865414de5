"""Who gets which mail, and who has had theirs."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid, parseaddr
from pathlib import Path
from typing import Literal

from grader.gradebook.decisions import Decisions, Mailed
from grader.gradebook.records import Run
from grader.gradebook.totals import Gradebook, Totals
from grader.inbox.tree import Envelope, digest
from grader.sheet.outline import Sheet
from grader.students.names import ADDRESS

State = Literal["new", "sent", "changed", "unknown", "no address", "shared address", "no mark"]


@dataclass(frozen=True, eq=False)
class Letter:
    entry: Totals
    address: str
    thread: Envelope | None
    state: State

    @property
    def can_go(self) -> bool:
        return self.state in ("new", "sent", "changed", "unknown")

    def record(self, is_accepted: bool) -> Mailed:
        return Mailed(self.address, self.entry.score, _marks(self.entry), is_accepted)


def letters(run: Run, book: Gradebook, decisions: Decisions) -> list[Letter]:
    threads = {record.student.id: record.receipt.thread for record in run.records}
    sharing = Counter(entry.email for entry in book.students)

    def state(entry: Totals) -> State:
        if not (entry.email and entry.email.isascii() and ADDRESS.fullmatch(entry.email)):
            return "no address"
        if sharing[entry.email] > 1:
            return "shared address"
        if entry.score is None and entry.status == "grader_error":
            return "no mark"
        if (mailed := decisions.get(Mailed, entry.id)) is None:
            return "new"
        if not mailed.is_accepted:
            return "unknown"
        return "sent" if (mailed.address, mailed.marks) == (entry.email, _marks(entry)) else "changed"

    return [Letter(entry, entry.email or "", threads[entry.id], state(entry)) for entry in book.students]


def choose(listed: list[Letter], changed: bool, again: Collection[str]) -> tuple[list[Letter], list[Letter]]:
    """Those that are due, and the others."""
    wanted = ("new", "changed") if changed else ("new",)
    due = dict.fromkeys(one for one in listed if one.state in wanted or (one.can_go and one.entry.id in again))
    return list(due), [letter for letter in listed if letter not in due]


def draft(letter: Letter, sheet: Sheet, sender: str, reports: Path) -> tuple[str, bytes]:
    """The name and content of a file that mail programs open as unsent."""
    message = compose(letter, sheet, sender, reports)
    message["X-Unsent"] = "1"
    return f"drafts/{Path(str(letter.entry.report)).stem}.eml", message.as_bytes()


def total(entry: Totals) -> str:
    if entry.score is None:
        return "no mark yet"
    return f"{round(entry.score, 2):g} of {entry.max_score:g}{', provisional' if entry.provisional else ''}"


def compose(letter: Letter, sheet: Sheet, sender: str, reports: Path) -> EmailMessage:
    """A reply to the mail that was graded, if there is one."""
    entry, thread = letter.entry, letter.thread or Envelope()
    message = EmailMessage(SMTP.clone(cte_type="7bit", max_line_length=998))
    message["To"] = letter.address
    if sender:
        message["From"] = sender
    # The library would decode what looks like an encoded word, which could hold a line break.
    subject = re.sub(r"^re: *", "", thread.subject, flags=re.IGNORECASE).replace("=?", "= ?")
    message["Subject"] = f"Re: {subject}" if subject else f"Your report: {sheet.title}"
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=parseaddr(sender)[1].partition("@")[2] or "grader.invalid")
    if thread.message_id:
        message["In-Reply-To"] = thread.message_id
        message["References"] = f"{thread.references} {thread.message_id}".strip()
    message.set_content(
        f"Hello{f' {entry.name}' if entry.name else ''},\n\n"
        f"Your report on “{sheet.title}” is attached. Open it in a browser.\n\n"
        f"Total: {total(entry)}.\n\n"
        "If anything in it looks wrong, reply to this mail.\n",
        cte="quoted-printable",
    )
    report = (reports / str(entry.report)).read_bytes()
    message.add_attachment(report, "text", "html", filename=f"{sheet.name}-report.html", params={"charset": "utf-8"})
    return message


def _marks(entry: Totals) -> str:
    parts = [(name, part.score) for name, part in (entry.exercises | entry.written).items()]
    return digest(
        entry.score, entry.max_score, entry.provisional, parts, [part.comment for part in entry.written.values()]
    )
