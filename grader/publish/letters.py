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

from grader.decisions import Mailed
from grader.digest import digest
from grader.gradebook.book import Gradebook
from grader.gradebook.totals import Totals
from grader.inbox.tree import Envelope
from grader.sheet.outline import Sheet
from grader.students.names import ADDRESS

MailState = Literal["new", "sent", "changed", "unknown", "no address", "shared address", "no mark"]


@dataclass(frozen=True, eq=False)
class Letter:
    totals: Totals
    address: str
    thread: Envelope | None
    state: MailState

    @property
    def can_go(self) -> bool:
        return self.state in ("new", "sent", "changed", "unknown")

    def record(self, is_accepted: bool) -> Mailed:
        return Mailed(self.address, self.totals.score, _marks(self.totals), is_accepted)


def letters(book: Gradebook) -> list[Letter]:
    sharing = Counter(totals.email for totals in book.totals.values())

    def state(totals: Totals) -> MailState:
        if not (totals.email and totals.email.isascii() and ADDRESS.fullmatch(totals.email)):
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
        Letter(totals, totals.email or "", book.submissions[totals.id].thread, state(totals))
        for totals in book.totals.values()
    ]


def choose(listed: list[Letter], changed: bool, again: Collection[str]) -> tuple[list[Letter], list[Letter]]:
    """Those that are due, and the others."""
    wanted = ("new", "changed") if changed else ("new",)
    due = dict.fromkeys(one for one in listed if one.state in wanted or (one.can_go and one.totals.id in again))
    return list(due), [letter for letter in listed if letter not in due]


def draft(letter: Letter, sheet: Sheet, sender: str, reports: Path) -> tuple[str, bytes]:
    """The name and content of a file that mail programs open as unsent."""
    message = compose(letter, sheet, sender, reports)
    message["X-Unsent"] = "1"
    return f"drafts/{Path(str(letter.totals.report)).stem}.eml", message.as_bytes()


def total(totals: Totals) -> str:
    if totals.score is None:
        return "no mark yet"
    return f"{round(totals.score, 2):g} of {totals.max_score:g}{', provisional' if totals.provisional else ''}"


def compose(letter: Letter, sheet: Sheet, sender: str, reports: Path) -> EmailMessage:
    """A reply to the mail that was graded, if there is one."""
    totals, thread = letter.totals, letter.thread or Envelope()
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
        f"Hello{f' {totals.name}' if totals.name else ''},\n\n"
        f"Your report on “{sheet.title}” is attached. Open it in a browser.\n\n"
        f"Total: {total(totals)}.\n\n"
        "If anything in it looks wrong, reply to this mail.\n",
        cte="quoted-printable",
    )
    report = (reports / str(totals.report)).read_bytes()
    message.add_attachment(report, "text", "html", filename=f"{sheet.name}-report.html", params={"charset": "utf-8"})
    return message


def _marks(totals: Totals) -> str:
    parts = [(name, part.score) for name, part in (totals.exercises | totals.written).items()]
    return digest(
        totals.score, totals.max_score, totals.provisional, parts, [part.comment for part in totals.written.values()]
    )
