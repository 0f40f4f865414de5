"""Digests that tell whether a run's records are still the ones that a batch would make."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.course import Course
from grader.gradebook.decisions import NEED_REGRADE, Decisions
from grader.inbox.tree import digest, is_clutter
from grader.sheet.loading import sheet_files
from grader.sheet.reference import Reference


def basis(course: Course, reference: Reference, term: str, roster: str | None, decisions: Decisions) -> str:
    """Changes whenever records made before would no longer be the ones that a batch makes."""
    sheet = reference.sheet
    decided = sorted(repr(item) for item in decisions.current.items() if isinstance(item[1], NEED_REGRADE))
    parts = [(exercise.name, exercise.points) for exercise in sheet.exercises] + [(p.name, 0) for p in sheet.written]
    listed = Path(roster).read_bytes() if roster and Path(roster).is_file() else None
    return digest(course.deadline(sheet.name, term), course.settings.staff, listed, parts, *decided)


def sources(course: Course, reference: Reference, inbox: Path) -> str:
    """Changes with any file that a batch reads. It walks the inbox, so it is asked once for each command."""

    def stamps(path: Path) -> Iterator[tuple[bytes, int, int]]:
        with suppress(OSError):
            children = sorted(path.iterdir(), key=os.fsencode) if path.is_dir() and not path.is_symlink() else None
            if path != inbox and is_clutter(path.name, [child.name for child in children or ()]):
                return
            if children is None:
                yield os.fsencode(path), (found := path.lstat()).st_size, found.st_mtime_ns
            for child in children or ():
                yield from stamps(child)

    sheet, code = reference.sheet, [path.read_bytes() for path in sorted(reference.folder.glob("*.py"))]
    settings = course.secret_seed(sheet.name), sheet.limits, sheet.packages
    data = reference.folder / "data"
    others = [path for path in sheet_files(reference.folder) if data not in path.parents]
    private = [stamp for path in others if not path.match(f"{sheet.name}/*.py") for stamp in stamps(path)]
    return digest(*stamps(inbox), *stamps(data), *code, *settings, *private)
