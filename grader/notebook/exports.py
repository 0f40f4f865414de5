"""Recovers the cells of a notebook that Colab, Databricks or marimo exported as a Python file."""

import re
import textwrap
from collections.abc import Iterator

# A cell's kind and source.
Cells = Iterator[tuple[str, str]]

_COLAB = "# Commented out IPython magic to ensure Python compatibility.\n"
_DATABRICKS = "# Databricks notebook source"
_MARIMO = re.compile(r"^app = marimo\.App\(", re.MULTILINE)
_MARIMO_BLOCK = re.compile(r"^(?=@app\.|with app\.setup|app\._unparsable_cell|if __name__)", re.MULTILINE)
_MARIMO_HEAD = re.compile(r"@app\.cell.*\n(?:async )?def \w+\([^)]*\).*:\n|with app\.setup.*:\n")
_MARIMO_TEXT = re.compile(r'mo\.md\(\s*r?f?("""|")(.*)\1\s*\)', re.DOTALL)


def exported_cells(text: str) -> list[tuple[str, str]]:
    """The cells of an export from Colab, Databricks or marimo. An ordinary module has none."""
    text = "\n".join(line.rstrip() for line in text.split("\n"))
    if text.startswith(_DATABRICKS):
        return list(_databricks(text))
    if _MARIMO.search(text):
        return list(_marimo(text))
    return list(_colab(text)) if _COLAB in text else []


def _colab(text: str) -> Cells:
    """Below its notice, Colab comments out each line magic, or all of a cell that has a cell magic."""
    first, *parts = text.split(_COLAB)
    yield "code", first
    for part in parts:
        comments = re.match(r"(?:#.*\n?)*", part)
        if comments and (magic := re.search(r"^# %%", comments[0], re.MULTILINE)):
            yield "code", re.sub(r"(?m)^# ?", "", comments[0][magic.start() :])
            yield "code", part[comments.end() :]
        else:
            yield "code", re.sub(r"(?m)^# (?= *%[^%])", "", part)


def _databricks(text: str) -> Cells:
    for part in re.split(r"(?m)^# COMMAND -+$", text.removeprefix(_DATABRICKS)):
        source = re.sub(r"(?m)^# (?:MAGIC ?|DBTITLE .*)", "", part).strip("\n")
        if markdown := re.match(r"%md\S*\s*", source):
            yield "markdown", source[markdown.end() :]
        else:
            yield "code", source.removeprefix("%python\n")


def _marimo(text: str) -> Cells:
    """marimo writes each cell as a function that returns the names which the cell defines."""
    for block in _MARIMO_BLOCK.split(text)[1:]:
        if head := _MARIMO_HEAD.match(block):
            body = re.split(r"(?m)^    return\b", block[head.end() :])[0]
            source = re.sub(r"(?m)^    ", "", body).strip()
            prose = _MARIMO_TEXT.fullmatch(source)
            yield ("markdown", textwrap.dedent(prose[2]).strip()) if prose else ("code", source)
        elif not block.startswith("if "):
            yield "code", re.sub(r"\A@app\..*\n", "", block).strip()
