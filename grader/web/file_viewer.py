"""Students' answers and files, made ready for the page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal

from markupsafe import Markup
from msgspec import structs

from grader.gradebook.copies import Copies
from grader.inbox.submission import Submission
from grader.notebook.program import Program, Unreadable, is_program, read_program, stem
from grader.notebook.written import pasted_images
from grader.reports.listing import Listing, list_programs
from grader.reports.prose import MAX_FORMATTED, markdown
from grader.text import clip, decode, printable

# A browser is told only of types that cannot run a script. SVG and HTML are downloads, like all else.
VIEWABLE = {
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
_SIGNATURE = re.compile(r"^([ \t\"#*_>-]{0,20}(?:name|e-?mail)[*_ \t]{0,20}:).*", re.MULTILINE | re.IGNORECASE)
_MOST_FILES = 60
_MOST_PASSAGES = 20
_MOST_IMAGES = 50
_RAW_TEXT = 50_000


@dataclass(frozen=True)
class FileView:
    """A file of the kind `text` is a program that could not be read as one."""

    name: str
    digest: str
    kind: Literal["pdf", "image", "program", "text", "download", "absent"]
    listing: Listing | None = None
    text: str = ""


def typeset_answer(copies: Copies, submission: Submission, part: str) -> Markup | None:
    """A long answer is set in passages, each of which is short enough to be formatted."""
    if (text := submission.result.written.get(part)) is None:
        return None
    if not any(".ipynb" in name.lower() for name in submission.result.files) and "$" not in text:
        # Markdown would take the stars and underscores of a formula in a comment for emphasis.
        return Markup("<pre class='plain'>{}</pre>").format(printable(text))
    programs = copies.programs(submission) if 0 < text.count("attachment:") <= _MOST_IMAGES else []
    images, passages = pasted_images(programs), [""]
    for paragraph in printable(text).split("\n\n"):
        if len(passages[-1]) + len(paragraph) + 2 > MAX_FORMATTED and len(passages) < _MOST_PASSAGES:
            passages.append("")
        passages[-1] += f"{paragraph}\n\n"
    return Markup().join(markdown(passage, images) for passage in passages)


def show_files(copies: Copies, files: Mapping[str, str], with_names: bool, with_programs: bool) -> list[FileView]:
    """Documents come first. Without names, neither a file's name nor the handout's name cell is shown."""
    ordered = sorted(files, key=lambda name: (_suffix(name) not in VIEWABLE, stem(name) is None, name))
    shown = []
    for number, name in enumerate(ordered[:_MOST_FILES], 1):
        path, title = copies.path(files[name]), name if with_names else f"file {number}{_suffix(name)}"
        file = FileView(title, files[name], "download" if path.exists() else "absent")
        if path.exists() and _suffix(name) in VIEWABLE:
            shown.append(replace(file, kind="pdf" if _suffix(name) == ".pdf" else "image"))
        elif not path.exists() or not is_program(name, path.read_bytes()):
            shown.append(file)
        elif with_programs:
            shown.append(_program(file, name, path.read_bytes(), with_names))
    return shown


def _program(file: FileView, name: str, content: bytes, with_names: bool) -> FileView:
    def unsigned(text: str) -> str:
        return text if with_names else _SIGNATURE.sub(r"\1 (hidden)", text)

    try:
        program = read_program(name, content)
    except Unreadable:
        try:
            text = printable(clip(decode(content), _RAW_TEXT))
        except ValueError:
            return file
        return replace(file, kind="text", text=unsigned(text))
    cells = tuple(structs.replace(cell, source=unsigned(cell.source)) for cell in program.cells)
    return replace(file, kind="program", listing=list_programs([Program(file.name, program.is_notebook, cells)]))


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
