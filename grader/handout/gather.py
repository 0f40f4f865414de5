"""Finds the files that a student's programs need. The self-check runs on only these, and `grade pack` sends them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.errors import UserError
from grader.handout.public_key import CHECKS, Handout
from grader.notebook.program import Program, Unreadable, read_program, stem

MAX_FILES = 500
MAX_MEGABYTES = 50

_QUOTED = re.compile(r"""["']([^"'\n{*]{1,200})""")
_RUN_OR_IMPORTED = re.compile(r"^[ \t]*(?:from|import|%run)\b([^#\n]*)", re.MULTILINE)


def gather(chosen: list[Program], folder: Path, handout: Handout) -> dict[str, bytes]:
    """The files inside the folder that the programs import or name in a string, and those that these need in turn.

    Unchanged files of the handout's own data are left out.
    """
    files: dict[str, bytes] = {}
    programs, chosen_names = [*chosen], {program.name for program in chosen}
    for program in programs:
        for path in _mentioned(program, folder):
            name = path.relative_to(folder).as_posix()
            if name in files or name in chosen_names or name.startswith(f"{CHECKS}/"):
                continue
            if len(files) == MAX_FILES or path.stat().st_size + sum(map(len, files.values())) > MAX_MEGABYTES * 2**20:
                raise UserError(
                    f"With {name}, the files that {program.name} mentions come to more than {MAX_FILES} files or "
                    f"{MAX_MEGABYTES} MB. Move those that your answers do not need out of this folder."
                )
            content = path.read_bytes()
            if handout.key.data.get(name.removeprefix("data/")) != content or not name.startswith("data/"):
                files[name] = content
            with suppress(Unreadable):
                programs += [read_program(name, content)] if stem(name) else []
    return files


def _mentioned(program: Program, folder: Path) -> Iterator[Path]:
    code = program.code
    words = {word for line in _RUN_OR_IMPORTED.findall(code) for word in re.findall(r"[\w./-]+", line)}
    modules = {name for word in words for name in re.findall(r"\w+", word)}
    names = {*words, *modules, *(f"{name}.py" for name in modules | words), *_QUOTED.findall(code)}
    for base in [base for base in (folder / program.name).parents if base.is_relative_to(folder)]:
        for name in sorted(names):
            path = Path(os.path.normpath(base / name.replace("\\", "/")))
            if folder in path.parents and not path.name.startswith("."):
                yield from _files(path)


def _files(path: Path) -> Iterator[Path]:
    with suppress(OSError, ValueError):
        if path.is_file():
            yield path
        elif not path.is_symlink() and not (path / "pyvenv.cfg").exists():
            for child in sorted(path.iterdir()):
                yield from [] if child.name.startswith((".", "__pycache__")) else _files(child)
