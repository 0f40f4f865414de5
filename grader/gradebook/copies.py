"""Copies of the students' files, unpacked and named by digest, for the marking page and the reports."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from grader.gradebook.run import Run
from grader.inbox.submission import MAX_MEGABYTES, Submission
from grader.notebook.program import Program, Unreadable, read_program, stem
from grader.notebook.work import is_document

_DATA_MEGABYTES = 10


@dataclass(frozen=True)
class Copies:
    """Those of one run. Grading again restores any that is lost."""

    folder: Path

    def path(self, digest: str) -> Path:
        return self.folder / digest

    def programs(self, submission: Submission) -> list[Program]:
        """Those that hold the answers."""
        programs = []
        for name in submission.result.files:
            with suppress(KeyError, OSError, Unreadable):
                programs.append(read_program(name, self.path(submission.files[name]).read_bytes()))
        return programs

    def add(self, run: Run, contents: Mapping[str, Path]) -> None:
        """`contents` says where the file with each digest lies. Large data files are left out."""
        self.folder.mkdir(parents=True, exist_ok=True)
        graded = {name for submission in run.submissions for name in submission.result.files}
        for name, digest in run.student_files():
            is_work = stem(name) is not None or is_document(name) or name in graded
            limit = (MAX_MEGABYTES if is_work else _DATA_MEGABYTES) * 2**20
            with suppress(KeyError, FileNotFoundError, PermissionError):
                if not self.path(digest).exists() and contents[digest].stat().st_size <= limit:
                    shutil.copyfile(contents[digest], self.folder / "partial").replace(self.path(digest))

    def keep_only(self, run: Run) -> None:
        wanted = {digest for _, digest in run.student_files()}
        for path in self.folder.iterdir():
            if path.name not in wanted:
                path.unlink()
