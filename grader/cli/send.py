"""`grade send`."""

import os
import sys
from contextlib import closing
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING

from click import Context, FloatRange, command, option, pass_context

from grader.cli import options
from grader.cli.console import say, warn
from grader.errors import UserError
from grader.text import count

if TYPE_CHECKING:
    from grader.publish.letters import Outgoing
    from grader.publish.smtp import Outbox

PASSWORD = "GRADER_SMTP_PASSWORD"
_MOST_FAILURES_IN_A_ROW = 3
_LEFT_OUT = {
    "changed": "was sent a report whose marks or address have changed since; --changed sends the new one",
    "unknown": "may or may not have been sent the mail; ask, and if it did not come, use --again {id}",
    "no address": "has no usable address; add one to the roster",
    "shared address": "has the same address as another student, so neither is sent anything",
    "no mark": "has no report, since the grader failed",
}


@command()
@options.inbox
@option("--yes", is_flag=True, help="Send the mails. Without this, they are only listed.")
@option("--drafts", is_flag=True, help="Write the mails as .eml files instead.")
@option("--unusable", is_flag=True, help="No reports: tell those whose mail could not be used what to send again.")
@option("--server", metavar="HOST:PORT", help="The SMTP server.")
@option("--sender", metavar="ADDRESS", help="Your address, perhaps as 'Name <address>'.")
@option("--user", metavar="LOGIN", help="Your login. Default: your address. Empty for none.")
@option("--token-command", metavar="COMMAND", help="Log in with the OAuth token that this command prints.")
@option(
    "--patience",
    type=FloatRange(0, 3600),
    default=120,
    metavar="SECONDS",
    help="How long to wait for a busy server, for each mail. Default: 120.",
)
@option("--student", multiple=True, metavar="ID", help="Only this id. May be repeated.")
@option("--changed", is_flag=True, help="Also those whose marks changed after their mail.")
@option("--again", multiple=True, metavar="ID", help="Send to this id once more. May be repeated.")
@options.provisional
@options.sheet
@options.out
@options.course
@pass_context
def send(
    context: Context,
    inbox: Path,
    yes: bool,
    drafts: bool,
    unusable: bool,
    server: str | None,
    sender: str | None,
    user: str | None,
    token_command: str | None,
    patience: float,
    student: tuple[str, ...],
    changed: bool,
    again: tuple[str, ...],
    provisional: bool,
    sheet: str | None,
    out: Path | None,
    course: Path | None,
) -> None:
    """Mail each student their report. By default, only show who would get what."""
    from email.utils import parseaddr

    from grader import pipeline
    from grader.batch.jobs import find_job
    from grader.cli.course import check_ids, opened_course
    from grader.publish.composing import as_draft
    from grader.publish.letters import choose, is_usable, letters
    from grader.publish.login import Login
    from grader.publish.resending import requests
    from grader.publish.smtp import Outbox
    from grader.students.names import ADDRESS

    if yes and drafts:
        raise UserError("--yes sends the mails and --drafts only writes them. Choose one.")
    job = find_job(context.with_resource(opened_course(course, inbox, out)), inbox, sheet, out)
    book = pipeline.published_gradebook(job, warn)
    settings = job.course.settings.mail
    server, sender = server or settings.server, " ".join((sender or settings.sender).split())
    own = parseaddr(sender)[1]
    if sender and not is_usable(own):
        raise UserError(f"“{sender}” is not an email address. Correct --sender.")
    staff = set(ADDRESS.findall(" ".join([own, *job.course.settings.staff]).lower()))
    listed: list[Outgoing] = [*requests(book, staff)] if unusable else [*letters(book)]
    check_ids([id for id in (*student, *again) if all(id != letter.id for letter in listed)], [book])
    due, others = choose([letter for letter in listed if not student or letter.id in student], changed, again)
    for letter in others:
        if letter.state != "sent":
            say(f"! {letter.id} {_LEFT_OUT[letter.state].format(id=letter.id)}.", colour="yellow")
    if done := sum(letter.state == "sent" for letter in others):
        say(f"Sent before, and unchanged: {done}")
    if (yes or drafts) and not (provisional or unusable):
        book.require_final([letter.id for letter in due])
    if yes:
        if not (server and sender):
            raise UserError("Add --server and --sender, or put them under [mail] in reference/course.toml.")
        name = user if user is not None else settings.user or own
        login = Login(name, lambda: _password(name), settings.token_command if token_command is None else token_command)
        with closing(Outbox(server, login, book, patience, lambda text: say(f"  {text}"))) as outbox:
            sys.exit(0 if _send(due, outbox, sender, job.out) else 1)
    for letter in due:
        reply = f", in reply to “{letter.thread.subject}”" if letter.thread and letter.thread.message_id else ""
        say(f"{_who(letter)}: {letter.summary}{reply}")
    if drafts:
        job.reports.add(
            (f"drafts/{letter.draft_name}.eml", as_draft(letter.compose(book.sheet, sender, job.out))) for letter in due
        )
        say(f"{count(len(due), 'draft')} in {options.shown(job.out / 'drafts')}. Nothing was sent.", bold=True)
    else:
        say(f"Nothing was sent. Add --yes to send {count(len(due), 'mail')}, or --drafts to write them.", bold=True)


def _send(due: list["Outgoing"], outbox: "Outbox", sender: str, reports: Path) -> bool:
    from grader.publish.smtp import Deferred, Interrupted, Rejected

    sent = failures = 0
    for letter in due:
        try:
            outbox.send(letter, letter.compose(outbox.book.sheet, sender, reports))
        except Rejected as error:
            say(f"! {_who(letter)}: refused by the server: {error}", colour="yellow")
        except (Deferred, Interrupted) as error:
            fate = "not sent" if isinstance(error, Deferred) else "it is not known whether it went"
            say(f"! {_who(letter)}: {fate}: {error}", colour="yellow")
            if (failures := failures + 1) == _MOST_FAILURES_IN_A_ROW:
                break
        except UserError as error:
            if letter is due[0]:
                raise
            say(f"! {error}", colour="yellow")
            break
        else:
            say(f"{_who(letter)}: sent")
            sent, failures = sent + 1, 0
    rest = " Run the same command again to send what is left." if sent < len(due) else ""
    say(f"Sent {sent} of {count(len(due), 'mail')}.{rest}", bold=True)
    return sent == len(due)


def _who(letter: "Outgoing") -> str:
    return letter.id if letter.id == letter.address else f"{letter.id} <{letter.address}>"


def _password(user: str) -> str:
    if PASSWORD not in os.environ and not sys.stdin.isatty():
        raise UserError(f"There is no terminal to ask for the password of {user}. Set {PASSWORD}.")
    return os.environ.get(PASSWORD) or getpass(f"Password of {user}: ")
