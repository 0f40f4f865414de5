"""The `grade` command."""

import gc
import os
import signal
import sys

import click

from grader.cli import author, batch, doctor, export, mark, send, student
from grader.cli.console import say
from grader.errors import UserError
from grader.machine import check_room
from grader.sandbox.host.threads import ONE_THREAD

_COMMANDS = [
    *(student.check, student.pack),
    *(batch.batch, mark.mark, export.export, send.send, batch.forget),
    *(author.verify, author.release, author.new),
    doctor.doctor,
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> None:
        try:
            try:
                super().invoke(ctx)
            except OSError as error:
                check_room(error)
                raise
        except UserError as error:
            say(str(error), error=True)
            sys.exit(2)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)


@click.group(cls=_Commands, commands=_COMMANDS)
@click.version_option(package_name="sheet-grader", message="%(package)s %(version)s")
def grade() -> None:
    """Grades numerical coursework against reference solutions."""


def main() -> None:
    os.environ.update(ONE_THREAD)
    gc.set_threshold(50_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments = sys.argv[1:]
    if not arguments or arguments[0] not in {*grade.commands, "--help", "--version"}:
        arguments.insert(0, "check")
    grade(arguments, prog_name="grade", max_content_width=120)
