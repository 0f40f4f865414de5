"""A result as lines of text. They carry the same explanations as the report."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grader.autograde.result import Evidence, ExerciseResult, Result, ValuePreview
from grader.reports.wording import VERDICTS
from grader.sheet.outline import Exercise, Sheet
from grader.text import clip, count, printable

_COLOURS = {"passed": "green", "partial": "yellow", "missing": None}
_WIDTH = 100


@dataclass(frozen=True)
class Line:
    text: str = ""
    colour: str | None = None
    bold: bool = False


def progress(sheet: Sheet, result: Result) -> list[Line]:
    lines = []
    width = max(map(len, result.marks), default=0)
    for number, question in enumerate(sheet.questions, 1):
        parts = [part for part in question.parts if isinstance(part, Exercise) and part.name in result.marks]
        marks = [result.marks[part.name] for part in parts]
        if all(mark.is_untouched for mark in marks):
            lines += [Line(f"{number}. {question.title}: not started")] if marks else []
            continue
        lines.append(Line(f"{number}. {question.title}", bold=True))
        for part, mark in zip(parts, marks, strict=True):
            sign, word = _verdict(mark)
            word = "form only; the value is checked when marked" if mark.is_unchecked else word
            word = "not started" if mark.is_untouched else word
            lines.append(Line(f"   {sign} {part.name:{width}}  {word}".rstrip(), _colour(mark)))
            lines += _notes(mark, "       ") if mark.status == "passed" else []
    return lines


def verdicts(result: Result) -> list[Line]:
    """Every exercise in the result, explained."""
    lines = [line for name, mark in result.marks.items() for line in _explain(name, mark)]
    return lines or [Line(result.cause, "red")]


def first_failure(result: Result) -> list[Line]:
    for name, mark in result.marks.items():
        if mark.status != "passed" and not mark.is_untouched:
            return [Line(), *_explain(name, mark)]
    return [Line(result.cause, "red")] if result.cause else []


def summary(sheet: Sheet, result: Result, named: str) -> list[Line]:
    checked = {name: mark for name, mark in result.marks.items() if not mark.is_unchecked}
    passed = sum(mark.status == "passed" for mark in checked.values())
    failed = [name for name, mark in checked.items() if mark.status != "passed" and not mark.is_untouched]
    tally = f"{passed} of {count(len(checked), 'exercise')} pass."
    lines = [Line(), Line(tally, "green" if passed == len(checked) > 0 else None, True)]
    if unchecked := len(result.marks) - len(checked):
        told = (
            "1 more has the right form, but is" if unchecked == 1 else f"{unchecked} more have the right form, but are"
        )
        lines.append(Line(f"{told} unchecked until your work is marked."))
    if failed[1:]:
        file = f"{named} " * bool(named)
        lines.append(Line(f"To see the next failure: grade check {file}--only {failed[1]}"))
    if blank := [part.name for part in sheet.written if part.name not in result.written]:
        told = f"{len(blank)} of {count(len(sheet.written), 'written part')} have no text yet"
        lines += _wrapped(f"{told}: {', '.join(blank)}." if len(blank) < 4 else f"{told}.", "")
    return lines


def _verdict(mark: ExerciseResult) -> tuple[str, str]:
    return VERDICTS["unchecked" if mark.is_unchecked else mark.status]


def _colour(mark: ExerciseResult) -> str | None:
    return None if mark.is_unchecked else _COLOURS.get(mark.status, "red")


def _notes(mark: ExerciseResult, indent: str = "  ") -> list[Line]:
    return [line for note in mark.notes for line in _wrapped(f"Note: {note}", indent, "yellow")]


def _explain(name: str, mark: ExerciseResult) -> Iterator[Line]:
    sign, word = _verdict(mark)
    if mark.is_untouched:
        yield Line(f"{sign} {name}: not started")
        return
    where = f" ({mark.definition.place})" if mark.definition and mark.status != "passed" else ""
    told = mark.message if mark.status == "passed" else word
    yield Line(f"{sign} {name}: {told}{where}", _colour(mark), bold=True)
    if mark.status != "passed":
        yield from _wrapped(mark.message)
    if mark.diagnosis:
        yield from _wrapped(f"Likely cause: {mark.diagnosis}", colour="yellow")
    yield from _notes(mark)
    if mark.evidence:
        yield from map(Line, _evidence(mark.evidence))


def _evidence(found: Evidence) -> Iterator[str]:
    yield f"\n  Public case: {found.label}"
    for title, values in [("", found.inputs), ("expected", found.expected), ("yours", found.actual)]:
        yield from _values(title, values)
    if found.error and found.error.frames:
        yield "  Traceback:"
        for frame in found.error.frames:
            yield printable(f"    {frame.place}, in {frame.function}\n      {frame.code}")
    if found.printed.strip():
        yield f"  It printed:\n{textwrap.indent(clip(found.printed.strip(), 600), '    ')}"


def _values(title: str, values: Sequence[ValuePreview]) -> Iterator[str]:
    """An entry that is too far off has a star."""
    for shown in values:
        star = "*" if title == "yours" else " "
        rows = [
            [text + (star if (i, j) in shown.wrong else " ") for j, text in enumerate(row)]
            for i, row in enumerate(shown.rows)
        ]
        width = max(len(text) for row in rows for text in row)
        for i, row in enumerate(rows):
            label = "" if i else title + shown.name
            yield f"    {label:12} {' '.join(text.rjust(width) for text in row)}".rstrip()


def _wrapped(text: str, indent: str = "  ", colour: str | None = None) -> list[Line]:
    return [Line(textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent), colour)]
