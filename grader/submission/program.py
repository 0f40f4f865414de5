"""Reads a notebook or a module into cells."""

import json
import re
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from grader.text import clip, decode

_SUFFIX = re.compile(r"\.(ipynb|py)(\.json|\.txt)?$", re.IGNORECASE)
_OTHER_FORMATS = {
    b"%pdf": "a PDF",
    b"pk\x03\x04": "a zip archive or an Office document",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"{\\rtf": "a rich-text document",
}
MAX_CODE = 2_000_000


class Unreadable(ValueError):
    """The submission holds no program that can be run. The message gives the cause."""


class Cell(Struct, frozen=True):
    kind: str
    source: str
    outputs: list[Any]
    attachments: dict[str, Any]


@dataclass(frozen=True)
class Program:
    """A module is one code cell."""

    name: str
    is_notebook: bool
    cells: tuple[Cell, ...]

    def sources(self, is_main: bool = True) -> dict[str, str]:
        """The code, under the names by which messages refer to it."""
        if not self.is_notebook:
            return {self.name: self.cells[0].source}
        prefix = "" if is_main else f"{self.name}, "
        return {f"{prefix}cell {n}": c.source for n, c in enumerate(self.cells, 1) if c.kind == "code"}


def stem(name: str) -> str | None:
    """A program's name without its extension, or None for any other file."""
    return name[: match.start()] if (match := _SUFFIX.search(name)) else None


def read_program(name: str, content: bytes) -> Program:
    """What a file holds counts for more than what it is called."""
    start = content[:200].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if other := next((kind for sign, kind in _OTHER_FORMATS.items() if start.startswith(sign)), None):
        raise Unreadable(f"{name} is {other}, not a notebook or a Python file.")
    try:
        text = decode(content)
    except ValueError as error:
        raise Unreadable(f"{name} cannot be read: {error}.") from None
    if not text.strip() and not name.endswith("__init__.py"):
        raise Unreadable(f"{name} is empty.")
    if all(marker in f"\n{text}" for marker in ("\n<<<<<<< ", "\n=======\n", "\n>>>>>>> ")):
        raise Unreadable(f"{name} holds the markers of an unresolved merge conflict (<<<<<<<).")
    if "\0" in text:
        raise Unreadable(f"{name} is not a text file.")
    is_notebook = text.lstrip().startswith("{")
    if not is_notebook and ".ipynb" in name.lower() and not re.search(r"^(def|import|from) ", text, re.M):
        raise Unreadable(f"{name} is not a notebook: it begins with {clip(text.strip(), 40)!r}.")
    program = Program(name, is_notebook, _cells(name, text) if is_notebook else (Cell("code", text, [], {}),))
    if sum(map(len, program.sources().values())) > MAX_CODE:
        raise Unreadable(f"{name} holds more than {MAX_CODE:,} characters of code, which is the limit.")
    return program


def _cells(name: str, text: str) -> tuple[Cell, ...]:
    try:
        notebook = json.loads(text, strict=False)
        if "worksheets" in notebook:
            import nbformat

            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        return tuple(map(_cell, notebook["cells"]))
    except json.JSONDecodeError as error:
        cause = f"its JSON is cut off or damaged at line {error.lineno}"
    except Exception:
        cause = "it is JSON, but not a list of cells"
    raise Unreadable(f"{name} is not a whole notebook: {cause}.")


def _cell(cell: dict[str, Any]) -> Cell:
    source = "".join(cell.get("source") or "").replace("\r\n", "\n").replace("\r", "\n")
    outputs, attachments = list(cell.get("outputs") or []), dict(cell.get("attachments") or {})
    return Cell(str(cell.get("cell_type", "code")), source.encode(errors="replace").decode(), outputs, attachments)
