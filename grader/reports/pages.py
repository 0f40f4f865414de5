"""Fills the templates. Only a student's report needs nbconvert, which is slow to import."""

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from markupsafe import Markup
from platformdirs import user_cache_path

from grader.autograde.result import Result
from grader.gradebook.book import Gradebook
from grader.gradebook.totals import Totals
from grader.interrupts import held_back
from grader.notebook.program import Program
from grader.reports.chart import chart
from grader.reports.code import highlighted, with_code
from grader.reports.overview import overview
from grader.reports.wording import VERDICTS, without_name
from grader.sheet.outline import Sheet


def _compiled_templates() -> FileSystemBytecodeCache | None:
    with suppress(OSError):
        folder = user_cache_path("sheet-grader", appauthor=False) / "templates"
        folder.mkdir(parents=True, exist_ok=True)
        return FileSystemBytecodeCache(str(folder)) if os.access(folder, os.W_OK) else None
    return None


def _markdown(text: str) -> Markup:
    from grader.reports.prose import markdown

    return markdown(text)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("grader.reports"),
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
        "markdown": _markdown,
        "points": lambda points: "–" if points is None else f"{round(points, 2):g}",
        "with_code": with_code,
        "without_name": without_name,
    }
    environment.globals["verdicts"] = VERDICTS
    return environment


@held_back()
def prepare_reports(sheet: Sheet) -> None:
    """Does what every report needs, so that forks made afterwards need not."""
    templates().get_template("student.html")
    for question in sheet.questions:
        for statement in [question.statement, *(part.statement for part in question.parts)]:
            _markdown(statement)


def student_report(
    sheet: Sheet,
    totals: Totals,
    result: Result,
    programs: Sequence[Program],
    is_self_check: bool = False,
    partners: Sequence[str] = (),
) -> str:
    from grader.reports.listing import list_programs

    listing = list_programs([*programs]) if programs else None
    return (
        templates()
        .get_template("student.html")
        .render(
            sheet=sheet, totals=totals, result=result, listing=listing, is_self_check=is_self_check, partners=partners
        )
    )


def points_only_report(sheet: Sheet, totals: Totals) -> str:
    """For when the full report cannot be written. It shows nothing of the student's files."""
    return templates().get_template("points_only.html").render(sheet=sheet, totals=totals)


def class_page(book: Gradebook, failed_reports: Mapping[str, str]) -> str:
    """Its one script sorts and filters the table. The page's policy names it by hash, so no other can run."""
    script = (files("grader.reports") / "templates" / "table.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = templates().get_template("class.html")
    return page.render(
        sheet=book.sheet,
        book=book,
        overview=overview(book),
        failed_reports=failed_reports,
        script=script,
        script_hash=script_hash,
    )
