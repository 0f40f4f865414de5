"""Printing. Whatever is printed may hold a student's text, so none of it is ever read as markup or control."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from grader.text import printable

_REDRAW_SECONDS = 0.05


def say(text: str = "", *, colour: str | None = None, bold: bool = False, error: bool = False) -> None:
    encoding = (sys.stderr if error else sys.stdout).encoding or "ascii"
    safe = printable(text).encode(encoding, "replace").decode(encoding)
    click.secho(safe, fg=colour, bold=bold or None, err=error)


def warn(text: str) -> None:
    say(f"  ! {text}", colour="yellow")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function to call with the stage, the number done and the total."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # A thread that redraws the bar would make it unsafe to fork the workers.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(printable(title), total=None)
        drawn = -math.inf

        def advance(stage: str, done: int, total: int) -> None:
            nonlocal drawn
            if time.monotonic() - drawn > _REDRAW_SECONDS or done == total:
                drawn = time.monotonic()
                bar.update(task, description=f"{printable(title)}: {stage}", completed=done, total=total, refresh=True)

        yield advance
