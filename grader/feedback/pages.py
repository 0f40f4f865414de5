"""Fills the templates."""

import base64
import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from platformdirs import user_cache_path

from grader.feedback.chart import chart
from grader.feedback.listing import list_program
from grader.feedback.overview import overview
from grader.feedback.prose import highlighted, markdown, with_code
from grader.feedback.wording import VERDICTS
from grader.gradebook.entries import Entry, Gradebook
from grader.gradebook.records import Record
from grader.result import Result
from grader.sheet.outline import Sheet
from grader.submission.work import Work


def _compiled_templates() -> FileSystemBytecodeCache | None:
    with suppress(OSError):
        folder = user_cache_path("sheet-grader", appauthor=False) / "templates"
        folder.mkdir(parents=True, exist_ok=True)
        return FileSystemBytecodeCache(str(folder)) if os.access(folder, os.W_OK) else None
    return None


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("grader.feedback"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled_templates(),
    )
    environment.filters |= {
        "anchor": lambda source: f"at-{hashlib.sha256(source.encode()).hexdigest()[:8]}",
        "chart": chart,
        "highlighted": highlighted,
        "markdown": markdown,
        "points": lambda points: "–" if points is None else f"{round(points, 2):g}",
        "with_code": with_code,
    }
    environment.globals["verdicts"] = VERDICTS
    return environment


def student_report(sheet: Sheet, entry: Entry, result: Result, work: Work | None, is_self_check: bool = False) -> str:
    listing = list_program(work.program) if work and work.program else None
    return (
        templates()
        .get_template("student.html")
        .render(sheet=sheet, entry=entry, result=result, listing=listing, is_self_check=is_self_check)
    )


def class_page(sheet: Sheet, book: Gradebook, records: Sequence[Record]) -> str:
    """Its one script sorts and filters the table. The page's policy names it by hash, so no other can run."""
    script = (files("grader.feedback") / "templates" / "table.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = templates().get_template("class.html")
    return page.render(
        sheet=sheet, book=book, overview=overview(sheet, book, records), script=script, script_hash=script_hash
    )
