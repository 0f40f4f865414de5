"""Applies the rules in `mutations` to a student's function, and words the edit that makes it pass."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from grader.autograde.hints.mutations import RULES
from grader.notebook.place import Place

_CONTEXT = 16


@dataclass(frozen=True)
class Edit:
    """The replacement of `old` by `new` in a `line` of a function. `code` is the whole function afterwards."""

    line: int
    old: str
    new: str
    code: str

    def describe(self, definition: Place) -> str:
        """The hint for this edit. `definition` is where the function begins."""
        place = Place(definition.source, definition.line + self.line - 1)
        if self.old.startswith("for "):
            return f"It is right once the `return` comes after the loop that begins in {place}, and not inside it."
        old, new = map(_tidy, (self.old, self.new))
        start = stop = 0
        if len(old) > 3 * _CONTEXT:
            start = max(_shared_length(old, new) - _CONTEXT, 0)
            stop = max(_shared_length(old[start:][::-1], new[start:][::-1]) - _CONTEXT, 0)
        old, new = ("…" * bool(start) + code[start : len(code) - stop] + "…" * bool(stop) for code in (old, new))
        return f"It is right with `{new}` in place of `{old}`, in {place}."


def _shared_length(one: str, other: str) -> int:
    """The length of their common prefix."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _tidy(code: str) -> str:
    """The code on one line, without needless brackets."""
    line = " ".join(code.split())
    try:
        return line if re.match(r"\w+=", line) else ast.unparse(ast.parse(line))
    except SyntaxError:
        return line


def edits(code: str, dimensions: Sequence[int | None]) -> Iterator[Edit]:
    """Every single edit of a function, likeliest first.

    `dimensions` gives each argument's number of dimensions, to rule out edits such as transposing a number.
    """
    try:
        [function] = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    nodes = list(ast.walk(function))
    # An edited `while` loop may never end. Positions inside an f-string are unreliable before Python 3.12.
    if not isinstance(function, ast.FunctionDef) or any(isinstance(n, ast.While | ast.JoinedStr) for n in nodes):
        return
    data = code.encode()
    starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]

    @cache
    def span(node: ast.AST) -> slice:
        line, column, last, end = (getattr(node, name) for name in ast.expr._attributes)
        return slice(starts[line - 1] + column, starts[last - 1] + end)

    @cache
    def text(node: ast.AST) -> str:
        return data[span(node)].decode()

    stored = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    parameters = [parameter.arg for parameter in function.args.args]
    names = dict.fromkeys(parameters) | dict(zip(parameters, dimensions, strict=False)) | dict.fromkeys(stored)
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    for rule in RULES:
        for node in nodes:
            for new in rule(node, text, names):
                # The statement or call around a bare name or number tells the student which one is meant.
                around = parents[node] if isinstance(node, ast.Name | ast.Constant) else node
                around = around if isinstance(around, ast.expr | ast.keyword) else node
                inner, outer = span(node), span(around)
                if around is not node and isinstance(around, ast.BinOp | ast.UnaryOp | ast.Attribute) and " " in new:
                    new = f"({new})"
                changed = data[outer.start : inner.start] + new.encode() + data[inner.stop : outer.stop]
                whole = data[: outer.start] + changed + data[outer.stop :]
                yield Edit(getattr(around, "lineno", 1), text(around), changed.decode(), whole.decode())
