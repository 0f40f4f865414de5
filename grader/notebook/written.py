"""Finds the written answers in a notebook or a module, by the "Answer (name):" line above each."""

import hashlib
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from grader.notebook.program import Cell, Program
from grader.sheet.outline import Sheet

PLACEHOLDER = "Write your answer here."

_ANSWER_HEADING = re.compile(r"^[ \t#*_]{0,20}Answer ?\(`?(\w+)`?\)[*_]*:?(?:\*\*|__)?", re.MULTILINE | re.IGNORECASE)
_COMMENTS = re.compile(r"""^#.*(?:\n(?:[ \t]*\n){0,2}#.*)*|^r?(\"\"\"|''')((?s:.*?))\1""", re.MULTILINE)
_IMAGE = re.compile(
    r"!\[[^\[\]]*\]\(<?((?:attachment|data):[^()<>\"]+)>?(?:\"[^\"()]*\")?\)"
    r"|<img\b[^<>]*?src=[\"']((?:attachment|data):[^\"'<>]+)[\"'][^<>]*>"
)


def answer_heading(name: str) -> str:
    return f"Answer ({name}):"


def find_written(program: Program, sheet: Sheet) -> dict[str, str]:
    """The text of each written part that has any. An answer may continue into the following text cells."""
    names = {part.name.lower(): part.name for part in sheet.written}
    # Only the handout's own headings end an answer, since students number the steps of a proof too.
    titles = "|".join(re.escape(question.title) for question in sheet.questions)
    headings = rf"\d+\. (?:{titles})|\d+\.\d+ (?:`|Written \(|Ready to run)|Q(?:uestion )?\d|Check your work"
    next_part = re.compile(rf"^(?:#{{1,4}}|[-=]{{4,}}) (?:{headings})|^%%|^In\[", re.MULTILINE)
    found: dict[str, str] = {}
    for passage in _passages(program):
        pieces = _ANSWER_HEADING.split(passage)
        for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
            text = next_part.split(rest)[0].replace(f"*{PLACEHOLDER}*", "").replace(PLACEHOLDER, "")
            text = _without_last_heading(text.strip())
            if text and (part := names.get(name.lower())):
                found[part] = f"{found[part]}\n\n{text}" if part in found else text
    return found


def merge_written(found: Iterable[dict[str, str]]) -> dict[str, str]:
    """Merges the answers of several files, likeliest first. Answers that differ are joined, for the TA to read."""
    answers: dict[str, str] = {}
    for texts in found:
        for part, text in texts.items():
            if text not in answers.setdefault(part, text):
                answers[part] += f"\n\n(Another file has the following.)\n\n{text}"
    return answers


def pasted_images(programs: list[Program]) -> dict[str, Any]:
    """The images that `find_written`'s texts refer to, in the form of a cell's attachments."""
    cells = [cell for program in programs for cell in program.cells if cell.kind != "code"]
    return {name: image for cell in cells for name, image in _with_images(cell)[1].items()}


def _without_last_heading(text: str) -> str:
    """Drops a numbered heading at the very end, which belongs to the next part."""
    before, _, last = text.rpartition("\n")
    return before.strip() if re.match(r"#{1,4} \d+\.", last) else text


def _passages(program: Program) -> Iterator[str]:
    """Each unbroken run of text cells, each block of comment lines, and each string that stands alone."""
    run: list[str] = []
    for cell in program.cells:
        if cell.kind != "code":
            run.append(_with_images(cell)[0])
        elif cell.source.strip():
            yield "\n\n".join(run)
            run = []
            blocks: list[str] = []
            end = 0
            for block in _COMMENTS.finditer(cell.source):
                if cell.source[end : block.start()].strip():
                    yield "\n\n".join(blocks)
                    blocks = []
                blocks.append(textwrap.dedent(block[2]) if block[1] else re.sub(r"(?m)^# ?", "", block[0]))
                end = block.end()
            yield "\n\n".join(blocks)
    yield "\n\n".join(run)


def _with_images(cell: Cell) -> tuple[str, dict[str, Any]]:
    """A cell's text and its images, each renamed after its content.

    Jupyter calls every pasted image `image.png`, and Colab gives them no name.
    """
    images, names = {}, dict[str, str]()

    def rename(match: re.Match[str]) -> str:
        url = (match[1] or match[2]).strip()
        if url not in names:
            kind, _, content = url.removeprefix("data:").partition(";base64,")
            title = url.removeprefix("attachment:")
            image = {kind: content} if content else cell.attachments.get(title) or cell.attachments.get(unquote(title))
            names[url] = hashlib.sha256(str(image).encode(errors="replace")).hexdigest()[:16]
            if image:
                images[names[url]] = image
        return f"![pasted](attachment:{names[url]})"

    return _IMAGE.sub(rename, cell.source), images
