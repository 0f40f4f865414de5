"""Builds and writes the handout, and tells whether one that was written earlier is still up to date."""

import ast
import re
from pathlib import Path

import numpy as np

from grader.errors import UserError
from grader.handout import template
from grader.handout.archive import wheel_name
from grader.handout.leaks import leaks
from grader.handout.public_key import CHECKS, KEY_FILE, StoredKey, decode, restore, store
from grader.notebook.program import Unreadable, read_program, stem
from grader.notebook.project import attempted
from grader.sheet.answer_key import AnswerKey
from grader.sheet.outline import Sheet
from grader.sheet.reference import Reference
from grader.values.compare import Tolerance, difference
from grader.values.plain import plain

_WHEEL = re.compile(rb"sheet_grader-\S+\.whl")
_NUMBER = re.compile(rb"(-?\d+\.\d+(?:[eE][-+]?\d+)?)")


def handout_files(reference: Reference, key: AnswerKey, secret_seed: str) -> dict[str, bytes]:
    """Every file of the handout, by its path. It is refused if it would give anything away."""
    sheet = reference.sheet
    stored = store(key, reference.folder)
    files = {
        f"{sheet.name}.ipynb": template.notebook(sheet).encode(),
        f"{sheet.name}.py": template.module(sheet).encode(),
        "README.md": template.readme(sheet, wheel_name()).encode(),
        KEY_FILE: stored.encode(),
        **{f"{CHECKS}/{path.name}": path.read_bytes() for path in _needed_modules(stored, reference.folder)},
        **{f"data/{name}": content for name, content in key.data.items()},
    }
    if found := list(dict.fromkeys(leaks(reference, key, secret_seed, files))):
        raise UserError("\n  ".join([f"The handout of {sheet.name} would give something away.", *found]))
    return files


def write_handout(sheet: Sheet, files: dict[str, bytes], folder: Path) -> None:
    for name in files:
        if stem(name) == sheet.name and _holds_answers(folder / name, sheet):
            raise UserError(f"{folder / name} holds answers, which a new handout would erase. Move it away first.")
    for name in _leftovers(files, folder):
        (folder / name).unlink()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def stale_files(files: dict[str, bytes], folder: Path) -> list[str]:
    """The files in the folder that are out of date. Numbers may differ within tolerance, as with another BLAS."""
    return [
        name
        for name, content in files.items()
        if not (folder / name).is_file() or not _agrees(name, (folder / name).read_bytes(), content)
    ] + _leftovers(files, folder)


def _needed_modules(stored: StoredKey, folder: Path) -> list[Path]:
    """The sheet's modules that hold the key's functions, and those that they import."""
    names = list(dict.fromkeys(owner[1:] for owner, _ in stored.functions if owner.startswith(".")))
    for name in names:
        for node in ast.walk(ast.parse((folder / f"{name}.py").read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                imported = [node.module] if node.module else [alias.name for alias in node.names]
                names += [other for other in imported if other not in names]
    return [folder / f"{name}.py" for name in sorted(names)]


def _leftovers(files: dict[str, bytes], folder: Path) -> list[str]:
    """Files in `checks/` and `data/` that are no longer part of the handout."""
    paths = [*folder.glob(f"{CHECKS}/*.py"), *folder.glob("data/**/*")]
    return sorted({path.relative_to(folder).as_posix() for path in paths if path.is_file()} - files.keys())


def _holds_answers(path: Path, sheet: Sheet) -> bool:
    try:
        return bool(attempted(read_program(path.name, path.read_bytes()), sheet))
    except (OSError, Unreadable):
        return False


def _agrees(name: str, old: bytes, new: bytes) -> bool:
    if name == KEY_FILE:
        return _keys_agree(decode(old), decode(new))
    # A handout names the wheel that came with it, and is none the worse for a later version of the grader.
    old, new = (_WHEEL.sub(b"", text.replace(b"\r\n", b"\n")) for text in (old, new))
    if old == new or not name.startswith("data/"):
        return old == new
    before, after = _NUMBER.split(old), _NUMBER.split(new)
    numbers = np.array(before[1::2], dtype=float), np.array(after[1::2], dtype=float)
    return before[::2] == after[::2] and not difference(*numbers, Tolerance())


def _keys_agree(old: StoredKey, new: StoredKey) -> bool:
    def outline(key: StoredKey) -> object:
        checks = {
            name: [(c.name, c.points, c.judges, [label for label, _ in c.cases]) for c in found]
            for name, found in key.checks.items()
        }
        return key.sheet, key.data, key.functions, checks

    if outline(old) != outline(new):
        return False
    # Each function is restored as its index, which is comparable because the two lists of functions are equal.
    before, after = (restore(key, int) for key in (old, new))  # type: ignore[arg-type]
    return not any(
        difference(plain(one.inputs), plain(other.inputs), Tolerance())
        or difference(one.expected, other.expected, exercise.tolerance)
        for exercise in new.sheet.exercises
        for was, now in zip(before[exercise.name], after[exercise.name], strict=True)
        for one, other in zip(was.cases, now.cases, strict=True)
    )
