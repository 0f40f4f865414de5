"""Replies that tell a student whose mail could not be used what to send again."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import EmailMessage
from pathlib import Path, PurePosixPath

from grader.decisions import AskedToResend, Slot, slot
from grader.digest import digest
from grader.gradebook.book import Gradebook
from grader.inbox.submission import Unassigned
from grader.inbox.tree import Envelope, Problem
from grader.publish.composing import new_mail
from grader.publish.letters import MailState, addresses, is_usable
from grader.sheet.outline import Sheet

# For each problem: how a TA's list calls it, and what the student is told about the file.
_WORDS: dict[Problem, tuple[str, str]] = {
    "link": ("only a link", "It has only a link, and we do not open links. Please attach the files themselves."),
    "no attachment": ("no attachment", "It has no attachment. If you meant to hand in your work, please attach it."),
    "encrypted mail": ("an encrypted mail", "It is encrypted. Please send it again without encryption."),
    "wrapped": (
        "damaged attachments",
        "Your mail program packed the attachments into {}, which arrived damaged. "
        "Please attach them to a plain-text mail, or use webmail.",
    ),
    "password": ("an archive with a password", "{} needs a password. Please send the files without one."),
    "format": ("an archive of another kind", "We cannot open {}. Please send the files themselves, or a zip."),
    "empty": ("an empty archive", "{} is empty. Please send the files themselves, or pack them again."),
    "damaged": ("a damaged archive", "{} is damaged. Please send the files themselves, or pack them again."),
    "too large": ("too large an archive", "{} holds too much. Please leave out data sets and installed packages."),
}


@dataclass(frozen=True, eq=False)
class Request:
    """The one reply to a mail. `id` is the student's or, if that is not known, the address."""

    id: str
    key: str
    thread: Envelope
    summary: str
    advice: tuple[str, ...]
    state: MailState

    @property
    def address(self) -> str:
        return self.thread.address

    @property
    def slot(self) -> Slot:
        return slot(AskedToResend, subject=self.key)

    @property
    def draft_name(self) -> str:
        name = re.sub(r"[^\w.@-]", "_", self.id)[:80]
        return f"resend-{name}-{self.key[:6]}"

    def record(self, is_accepted: bool) -> AskedToResend:
        return AskedToResend(self.address, is_accepted)

    def compose(self, sheet: Sheet, sender: str, reports: Path) -> EmailMessage:
        paragraphs = [
            "Hello,",
            f"Your mail for “{sheet.title}” has arrived, but there is a problem with it.",
            *self.advice,
            "You can reply to this mail with the files attached.",
        ]
        subject = f"Please send your work again: {sheet.title}"
        return new_mail(sender, self.address, subject, "\n\n".join(paragraphs) + "\n", self.thread)


def requests(book: Gradebook, staff: set[str]) -> list[Request]:
    found: dict[str, list[tuple[str, Envelope, str, str]]] = defaultdict(list)
    for id, thread, summary, advice in [*_unopened(book), *_unreadable(book)]:
        if is_usable(thread.address) and thread.address not in staff and not thread.failed_check:
            found[digest(thread.address, thread.message_id or thread.time)].append((id, thread, summary, advice))
    listed = []
    for key, problems in found.items():
        ids, threads, summaries, paragraphs = (tuple(dict.fromkeys(column)) for column in zip(*problems, strict=True))
        asked = book.decisions.get(AskedToResend, subject=key)
        state: MailState = "new" if asked is None else "sent" if asked.is_accepted else "unknown"
        listed.append(Request(ids[0], key, threads[0], ", ".join(summaries), paragraphs, state))
    return listed


def _unopened(book: Gradebook) -> Iterator[tuple[str, Envelope, str, str]]:
    owners = {address: id for id, student in book.students.items() for address in addresses(student)}
    for item in book.run.unassigned:
        if item.problem and (thread := item.thread):
            id = item.student or owners.get(thread.address, thread.address)
            if not _has_sent_again(item, id, book):
                summary, advice = _WORDS[item.problem]
                yield id, thread, summary, advice.format(PurePosixPath(item.path).name)


def _has_sent_again(item: Unassigned, id: str, book: Gradebook) -> bool:
    """Whether a notebook or module of theirs has come since."""
    if not (item.thread and item.thread.time):
        return False
    theirs = [book.submissions[one] for one in (id, *item.suggestions[:1]) if one in book.submissions]
    times = [attempt.time for submission in theirs for attempt in submission.attempts if attempt.has_code]
    loose = (other.thread for other in book.run.unassigned if other.files and other.thread)
    times += [thread.time for thread in loose if thread.address == item.thread.address]
    return any(time and time.timestamp() > item.thread.time.timestamp() for time in times)


def _unreadable(book: Gradebook) -> Iterator[tuple[str, Envelope, str, str]]:
    """Only the owner who sent the work is told, and not once a TA has given points for it by hand."""
    for submission in book.run.submissions:
        thread, result = submission.thread, submission.result
        if thread and result.status == "unreadable" and book.totals[submission.student.id].score is None:
            for owner in submission.owners:
                if thread.address in addresses(owner):
                    advice = f"We could not read your work. {result.cause} Please check it, and send it again."
                    yield owner.id, thread, "unreadable work", advice
