"""An inbox in which each subfolder or file is one student."""

import os
from collections.abc import Iterator
from pathlib import Path

from grader.intake.submission import Intake, Student, Submission, Unassigned
from grader.program import stem
from grader.text import printable
from grader.work import is_document

_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "node_modules", "site-packages"}


def is_clutter(path: Path) -> bool:
    return path.name.startswith(".") or path.name.lower() in _CLUTTER or os.path.lexists(path / "pyvenv.cfg")


def files_under(folder: Path) -> Iterator[Path]:
    """Every file and link that is not clutter. No link is followed."""
    for path in sorted(folder.iterdir()):
        if not is_clutter(path):
            yield from files_under(path) if path.is_dir() and not path.is_symlink() else [path]


def read_inbox(inbox: Path) -> Intake:
    students: dict[str, dict[str, Path]] = {}
    unassigned = []
    for path in files_under(inbox):
        name = printable(path.relative_to(inbox).as_posix())
        owner, _, inner = name.partition("/")
        if path.is_symlink() or not path.is_file():
            unassigned.append(Unassigned(name, "It is a link or a special file, and those are never opened."))
        elif inner:
            students.setdefault(owner, {})[inner] = path
        elif stem(name) or is_document(name):
            students.setdefault(stem(name) or Path(name).stem, {})[name] = path
        else:
            unassigned.append(Unassigned(name, "It is not a notebook, a module or a document."))
    return Intake([Submission(Student(id), files) for id, files in students.items()], unassigned)
