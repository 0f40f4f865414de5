"""Reads a notebook or a module as a `Program`: a list of cells."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import Struct

from grader.notebook.exports import exported_cells
from grader.text import clip, decode

_SUFFIX = re.compile(r"\.(ipynb|py)(\.json|\.txt|\.html?)?$", re.IGNORECASE)
_NOTEBOOK = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat)".*"cell_type"', re.DOTALL)
# A module must match both. That excludes prose that quotes code, and a settings file with no `def` or import.
_BEGINS_AS_CODE = re.compile(r"""(?:[ \t]*(?:#.*)?\n)*+(?:(?:import|from|def|class) |[@%!]\w|r?\"\"\"|r?'''|\w+ *=)""")
_PYTHON = re.compile(r"^(?:def \w+ ?\(|from [\w.]+ import |import [\w., ]+(?:#.*)?$)", re.MULTILINE)
_OTHER_FORMATS = {
    b"%pdf": "a PDF",
    b"pk\x03\x04": "a zip archive or an Office document",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"{\\rtf": "a rich-text document",
}
MAX_CODE = 2_000_000
# How much of a file `is_program` looks at.
TELLING_BYTES = 2**16


class Unreadable(ValueError):
    """The submission holds no program that can be run. The message gives the cause."""


class Cell(Struct, frozen=True):
    kind: str
    source: str
    outputs: list[Any]
    attachments: dict[str, Any]
    execution_count: int = 0


@dataclass(frozen=True, eq=False)
class Program:
    """A notebook, or a module as one code cell. `python` is the version that a notebook says it ran under."""

    name: str
    is_notebook: bool
    cells: tuple[Cell, ...]
    python: str = ""

    @cached_property
    def code(self) -> str:
        return "\n".join(cell.source for cell in self.cells if cell.kind == "code")

    def named_cells(self, is_main: bool = True) -> dict[str, Cell]:
        """The cells by the names that messages use: "cell 3", or with the file's name unless it is the main program."""
        if not self.is_notebook:
            return {self.name: self.cells[0]}
        prefix = "" if is_main else f"{self.name}, "
        return {f"{prefix}cell {number}": cell for number, cell in enumerate(self.cells, 1)}

    def sources(self, is_main: bool = True, as_last_run: bool = False) -> dict[str, str]:
        """The source of each code cell by name: from top to bottom, or by execution count if `as_last_run`."""
        cells = sorted(self.named_cells(is_main).items(), key=lambda item: item[1].execution_count * as_last_run)
        return {name: cell.source for name, cell in cells if cell.kind == "code"}

    @property
    def was_run_out_of_order(self) -> bool:
        counts = [cell.execution_count for cell in self.cells if cell.execution_count]
        return counts != sorted(counts)


def stem(name: str) -> str | None:
    """A program's name without its extension, or None for any other file."""
    return name[: match.start()] if (match := _SUFFIX.search(name)) else None


def is_program(name: str, content: bytes) -> bool:
    """Whether a file is a notebook or a module, by its name or else by how it begins."""
    if stem(name) is not None:
        return True
    start = content[:TELLING_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\r", b"\n")
    text = start.decode("latin-1")
    return bool(_NOTEBOOK.match(text) or (_BEGINS_AS_CODE.match(text) and _PYTHON.search(text)))


def output_text(output: Any) -> str:
    """What a stored output shows as text."""
    match output:
        case {"text": text} | {"data": {"text/plain": text}}:
            return joined(text)
        case {"ename": kind, "evalue": message}:
            return f"{kind}: {message}"
    return ""


def joined(text: Any) -> str:
    """A notebook's text, which is stored either as a string or as a list of lines."""
    return "".join(map(str, text)) if isinstance(text, list) else str(text)


def read_program(name: str, content: bytes) -> Program:
    """Reads a file by its content, whatever its suffix says, or raises `Unreadable`."""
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
    program = _notebook(name, text) if is_notebook else _python_file(name, text)
    if len(program.code) > MAX_CODE:
        raise Unreadable(f"{name} holds more than {MAX_CODE:,} characters of code, which is the limit.")
    return program


def _python_file(name: str, text: str) -> Program:
    exported = exported_cells(text) if len(text) <= MAX_CODE else []
    return Program(name, bool(exported), tuple(Cell(*cell, [], {}) for cell in exported or [("code", text)]))


def _notebook(name: str, text: str) -> Program:
    try:
        notebook = json.loads(text, strict=False)
        if "worksheets" in notebook:
            import nbformat

            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        return Program(name, True, tuple(map(_cell, notebook["cells"])), _python_version(notebook))
    except json.JSONDecodeError as error:
        cause = f"its JSON is cut off or damaged at line {error.lineno}"
    except Exception:
        cause = "it is JSON, but not a list of cells"
    raise Unreadable(f"{name} is not a whole notebook: {cause}.")


def _python_version(notebook: Any) -> str:
    match notebook:
        case {"metadata": {"language_info": {"version": str(version)}}} if re.fullmatch(r"[\d.]{1,12}", version):
            return version
    return ""


def _cell(cell: dict[str, Any]) -> Cell:
    source = "".join(cell.get("source") or "").replace("\r\n", "\n").replace("\r", "\n")
    outputs, attachments = list(cell.get("outputs") or []), dict(cell.get("attachments") or {})
    kind, count = str(cell.get("cell_type", "code")), cell.get("execution_count")
    return Cell(
        kind, source.encode(errors="replace").decode(), outputs, attachments, count if type(count) is int else 0
    )
