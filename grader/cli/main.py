"""The `grade` command."""

import os
import signal
import sys
from typing import Annotated

import typer

from grader.cli import author, batch, doctor, export, mark, send, student
from grader.cli.console import say
from grader.refusal import Refusal
from grader.sandbox.threads import ONE_THREAD

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    student.check,
    student.pack,
    batch.batch,
    mark.mark,
    export.export,
    send.send,
    author.verify,
    author.release,
    author.new,
    doctor.doctor,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sheet-grader {version('sheet-grader')}")
        raise typer.Exit


@app.callback()
def grade(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Grades numerical coursework against reference solutions."""


def _with_command(arguments: list[str]) -> list[str]:
    """`grade` and `grade FILE` mean `grade check`."""
    commands = {command.name or getattr(command.callback, "__name__", "") for command in app.registered_commands}
    commands |= {group.name or "" for group in app.registered_groups}
    return arguments if arguments and arguments[0] in {*commands, "--help", "--version"} else ["check", *arguments]


def main() -> None:
    os.environ.update(ONE_THREAD)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(_with_command(sys.argv[1:]), prog_name="grade")
    except Refusal as refusal:
        say(str(refusal), error=True)
        sys.exit(2)
