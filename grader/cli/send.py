"""`grade send`."""

import os
import sys
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING

from click import Context, command, option, pass_context

from grader.cli import options
from grader.cli.console import say, warn
from grader.errors import UserError
from grader.text import count

if TYPE_CHECKING:
    from grader.gradebook.book import Gradebook
    from grader.publish.letters import Letter

PASSWORD = "GRADER_SMTP_PASSWORD"
_LEFT_OUT = {
    "changed": "was sent a report whose marks or address have changed since; --changed sends the new one",
    "unknown": "may or may not have been sent a report; ask, and if it did not come, use --again {id}",
    "no address": "has no usable address; add one to the roster",
    "shared address": "has the same address as another student, so neither is sent anything",
    "no mark": "has no report, since the grader failed",
}


@command()
@options.inbox
@option("--yes", is_flag=True, help="Send the mails. Without this, they are only listed.")
@option("--drafts", is_flag=True, help="Write the mails as .eml files instead.")
@option("--server", metavar="HOST:PORT", help="The SMTP server.")
@option("--sender", metavar="ADDRESS", help="Your address, perhaps as 'Name <address>'.")
@option("--user", metavar="LOGIN", help="Your login. Default: your address. Empty for none.")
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
    server: str | None,
    sender: str | None,
    user: str | None,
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
    from grader.publish.letters import choose, draft, letters, total
    from grader.students.names import ADDRESS

    if yes and drafts:
        raise UserError("--yes sends the mails and --drafts only writes them. Choose one.")
    job = find_job(context.with_resource(opened_course(course, inbox, out)), inbox, sheet, out)
    book = pipeline.published_gradebook(job, warn)
    check_ids([*student, *again], [book])
    settings = job.course.settings.mail
    server, sender = server or settings.server, " ".join((sender or settings.sender).split())
    if sender and not (ADDRESS.fullmatch(address := parseaddr(sender)[1]) and address.isascii()):
        raise UserError(f"“{sender}” is not an email address. Correct --sender.")
    listed = [letter for letter in letters(book) if not student or letter.totals.id in student]
    due, others = choose(listed, changed, again)
    for letter in others:
        if letter.state != "sent":
            say(f"! {letter.totals.id} {_LEFT_OUT[letter.state].format(id=letter.totals.id)}.", colour="yellow")
    if done := sum(letter.state == "sent" for letter in others):
        say(f"Sent before, and unchanged: {done}")
    if (yes or drafts) and not provisional:
        book.require_final([letter.totals.id for letter in due])
    if yes:
        if not (server and sender):
            raise UserError("Add --server and --sender, or put them under [mail] in reference/course.toml.")
        login = user if user is not None else settings.user or parseaddr(sender)[1]
        sys.exit(0 if _send(due, book, job.out, server, sender, login) else 1)
    for letter in due:
        reply = f", in reply to “{letter.thread.subject}”" if letter.thread and letter.thread.message_id else ""
        say(f"{letter.totals.id} <{letter.address}>: {letter.totals.report}, {total(letter.totals)}{reply}")
    if drafts:
        job.reports.add(draft(letter, book.sheet, sender, job.out) for letter in due)
        say(f"{count(len(due), 'draft')} in {options.shown(job.out / 'drafts')}. Nothing was sent.", bold=True)
    else:
        say(f"Nothing was sent. Add --yes to send {count(len(due), 'mail')}, or --drafts to write them.", bold=True)


def _send(due: list["Letter"], book: "Gradebook", reports: Path, server: str, sender: str, user: str) -> bool:
    from grader.publish.letters import compose
    from grader.publish.smtp import Interrupted, Rejected, connect, deliver

    sent = 0
    if due:
        with connect(server, user, lambda: _password(user)) as connection:
            for letter in due:
                who = f"{letter.totals.id} <{letter.address}>"
                message = compose(letter, book.sheet, sender, reports)
                try:
                    deliver(connection, letter, message, book)
                except Rejected as error:
                    say(f"! {who}: refused by the server: {error}", colour="yellow")
                except Interrupted as error:
                    say(f"! {who}: {error}", colour="yellow")
                    break
                else:
                    say(f"{who}: sent")
                    sent += 1
    rest = " Run the same command again to send what is left." if sent < len(due) else ""
    say(f"Sent {sent} of {count(len(due), 'mail')}.{rest}", bold=True)
    return sent == len(due)


def _password(user: str) -> str:
    if PASSWORD not in os.environ and not sys.stdin.isatty():
        raise UserError(f"There is no terminal to ask for the password of {user}. Set {PASSWORD}.")
    return os.environ.get(PASSWORD) or getpass(f"Password of {user}: ")
