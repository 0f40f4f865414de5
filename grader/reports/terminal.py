"""A result as lines for a terminal, with the same explanations as the HTML report."""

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
    """One line for each exercise, under its question."""
    lines = []
    width = max(map(len, result.marks), default=0)
    for number, question in enumerate(sheet.questions, 1):
        parts = [part for part in question.parts if isinstance(part, Exercise) and part.name in result.marks]
        results = [result.marks[part.name] for part in parts]
        if all(exercise.is_untouched for exercise in results):
            lines += [Line(f"{number}. {question.title}: not started")] if results else []
            continue
        lines.append(Line(f"{number}. {question.title}", bold=True))
        for part, exercise in zip(parts, results, strict=True):
            sign, word = _sign_and_word(exercise)
            word = "form only; the value is checked when marked" if exercise.is_unchecked else word
            word = "not started" if exercise.is_untouched else word
            lines.append(Line(f"   {sign} {part.name:{width}}  {word}".rstrip(), _colour(exercise)))
            lines += _notes(exercise, "       ") if exercise.status == "passed" else []
    return lines


def explanations(result: Result) -> list[Line]:
    """The full explanation of every exercise in the result."""
    lines = [line for name, each in result.marks.items() for line in _explain(name, each)]
    return lines or [Line(result.cause, "red")]


def first_failure(result: Result) -> list[Line]:
    """The full explanation of the first exercise that was started and fails."""
    for name, exercise in result.marks.items():
        if exercise.status != "passed" and not exercise.is_untouched:
            return [Line(), *_explain(name, exercise)]
    return [Line(result.cause, "red")] if result.cause else []


def summary(sheet: Sheet, result: Result, file_argument: str) -> list[Line]:
    """The closing count, and what to do next. `file_argument` is the file that the student named, if any."""
    checked = {name: each for name, each in result.marks.items() if not each.is_unchecked}
    passed = sum(each.status == "passed" for each in checked.values())
    failed = [name for name, each in checked.items() if each.status != "passed" and not each.is_untouched]
    tally = f"{passed} of {count(len(checked), 'exercise')} pass."
    lines = [Line(), Line(tally, "green" if passed == len(checked) > 0 else None, True)]
    if unchecked := len(result.marks) - len(checked):
        text = (
            "1 more has the right form, but is" if unchecked == 1 else f"{unchecked} more have the right form, but are"
        )
        lines.append(Line(f"{text} unchecked until your work is marked."))
    if failed[1:]:
        file = f"{file_argument} " * bool(file_argument)
        lines.append(Line(f"To see the next failure: grade check {file}--only {failed[1]}"))
    if blank := [part.name for part in sheet.written if part.name not in result.written]:
        text = f"{len(blank)} of {count(len(sheet.written), 'written part')} have no text yet"
        lines += _wrapped(f"{text}: {', '.join(blank)}." if len(blank) < 4 else f"{text}.", "")
    return lines


def _sign_and_word(result: ExerciseResult) -> tuple[str, str]:
    return VERDICTS["unchecked" if result.is_unchecked else result.status]


def _colour(result: ExerciseResult) -> str | None:
    return None if result.is_unchecked else _COLOURS.get(result.status, "red")


def _notes(result: ExerciseResult, indent: str = "  ") -> list[Line]:
    return [line for note in result.notes for line in _wrapped(f"Note: {note}", indent, "yellow")]


def _explain(name: str, result: ExerciseResult) -> Iterator[Line]:
    sign, word = _sign_and_word(result)
    if result.is_untouched:
        yield Line(f"{sign} {name}: not started")
        return
    where = f" ({result.definition.place})" if result.definition and result.status != "passed" else ""
    text = result.message if result.status == "passed" else word
    yield Line(f"{sign} {name}: {text}{where}", _colour(result), bold=True)
    if result.status != "passed":
        yield from _wrapped(result.message)
    if result.diagnosis:
        yield from _wrapped(f"Likely cause: {result.diagnosis}", colour="yellow")
    yield from _notes(result)
    if result.evidence:
        yield from map(Line, _evidence(result.evidence))


def _evidence(evidence: Evidence) -> Iterator[str]:
    yield f"\n  Public case: {evidence.label}"
    for title, values in [("", evidence.inputs), ("expected", evidence.expected), ("yours", evidence.actual)]:
        yield from _values(title, values)
    if evidence.error and evidence.error.frames:
        yield "  Traceback:"
        for frame in evidence.error.frames:
            yield printable(f"    {frame.place}, in {frame.function}\n      {frame.code}")
    if evidence.printed.strip():
        yield f"  It printed:\n{textwrap.indent(clip(evidence.printed.strip(), 600), '    ')}"


def _values(title: str, values: Sequence[ValuePreview]) -> Iterator[str]:
    """Prints values as aligned rows. In the student's, each wrong entry has a star."""
    for preview in values:
        star = "*" if title == "yours" else " "
        rows = [
            [text + (star if (i, j) in preview.wrong else " ") for j, text in enumerate(row)]
            for i, row in enumerate(preview.rows)
        ]
        width = max(len(text) for row in rows for text in row)
        for i, row in enumerate(rows):
            label = "" if i else title + preview.name
            yield f"    {label:12} {' '.join(text.rjust(width) for text in row)}".rstrip()


def _wrapped(text: str, indent: str = "  ", colour: str | None = None) -> list[Line]:
    return [Line(textwrap.fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent), colour)]
