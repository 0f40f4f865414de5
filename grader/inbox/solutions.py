"""Recognises the course's own solutions, which are nobody's work and must never reach a report."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from grader.inbox.delivery import Delivery, answers_in, program_in, summarise
from grader.inbox.tree import File, Skipped
from grader.sheet.outline import Sheet
from grader.sheet.reference import Reference


def solution_bodies(reference: Reference) -> tuple[str, ...]:
    """The code of each exercise's function after its docstring, without spaces and comments."""
    bodies = []
    for exercise in reference.sheet.exercises:
        with suppress(OSError, SyntaxError, TypeError):
            source = textwrap.dedent(inspect.getsource(reference.solutions[exercise.name].function))
            match ast.parse(source).body[0]:
                case ast.FunctionDef(body=[_, first, *_]) if not exercise.is_short_answer:
                    bodies.append(_squeezed("\n".join(source.splitlines()[first.lineno - 1 :])))
    return tuple(bodies)


def resembles_solutions(file: File, bodies: tuple[str, ...]) -> bool:
    """It has most of the reference's functions to the letter. With short ones, an honest student's work may too."""
    code = _squeezed(program.code) if (program := program_in(file)) else ""
    return 2 * sum(body in code for body in bodies) > len(bodies)


def without_reference(found: Iterable[Delivery | Skipped]) -> Iterator[Delivery | Skipped]:
    """Takes out each file that declares a sheet. Its sender is flagged, unless the staff may have added it."""
    for item in found:
        files = item.programs if isinstance(item, Delivery) else {}
        taken = {name: file for name, file in files.items() if summarise(file).declares_sheet}
        if isinstance(item, Skipped) or not taken:
            yield item
            continue
        left = [
            Skipped(file.path, file.name, "It holds the reference's code, so it is nobody's work.")
            for file in taken.values()
        ]
        rest = {name: file for name, file in item.files.items() if name not in taken}
        if item.forward and item.is_trusted:
            yield from [*left, *([replace(item, files=rest, had_solutions=True)] if rest else item.skipped)]
        else:
            yield replace(item, files=rest, skipped=(*item.skipped, *left), had_solutions=True)


def split_forwards(found: Iterable[Delivery | Skipped], sheet: Sheet) -> Iterator[Delivery | Skipped]:
    """Unsigned answers beside signed work in an inline forward may be the forwarder's, and are decided on their own."""
    for item in found:
        if isinstance(item, Delivery) and item.is_inline_forward and item.signers:
            added = {
                name: file
                for name, file in item.programs.items()
                if not summarise(file).signers and answers_in(file, sheet)
            }
            if added:
                yield replace(item, path=next(iter(added.values())).path, files=added, skipped=(), is_split_off=True)
                item = replace(item, files={name: file for name, file in item.files.items() if name not in added})
        yield item


def _squeezed(code: str) -> str:
    return re.sub(r"#.*|\s", "", code)
