"""Finds the written answers in a notebook or a module, by the line that the handout puts above each."""

import re
from collections.abc import Iterator

from grader.program import Program
from grader.sheet.outline import Sheet

PLACEHOLDER = "Write your answer here."

_MARKER = re.compile(r"^[ \t#*_]*Answer \(`?(\w+)`?\)[*_]*:?(?:\*\*|__)?", re.MULTILINE | re.IGNORECASE)
# Each question and part of the handout begins with a numbered heading.
_NEXT_PART = re.compile(r"^#{1,4} (?:\d+\.|Question\b|Check your work)", re.MULTILINE)


def marker(name: str) -> str:
    return f"Answer ({name}):"


def find_written(program: Program, sheet: Sheet) -> dict[str, str]:
    """The text of each answer that has any. It may run on into the following text cells."""
    names = {part.name.lower(): part.name for part in sheet.written}
    found: dict[str, str] = {}
    for passage in _passages(program):
        pieces = _MARKER.split(passage)
        for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
            text = _NEXT_PART.split(rest)[0].replace(f"*{PLACEHOLDER}*", "").replace(PLACEHOLDER, "").strip()
            if text and (part := names.get(name.lower())):
                found[part] = f"{found[part]}\n\n{text}" if part in found else text
    return found


def _passages(program: Program) -> Iterator[str]:
    """Each unbroken run of text cells, and each block of comment lines."""
    run: list[str] = []
    for cell in program.cells:
        if cell.kind != "code":
            run.append(cell.source)
        elif cell.source.strip():
            yield "\n\n".join(run)
            run = []
            for block in re.findall(r"(?:^#.*\n?)+", cell.source, re.MULTILINE):
                yield re.sub(r"^# ?", "", block, flags=re.MULTILINE)
    yield "\n\n".join(run)
