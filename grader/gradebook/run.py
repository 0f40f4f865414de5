"""A run: one inbox, as it was last graded."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from grader.inbox.submission import MAX_FILES, FileOutcome, Submission, Unassigned
from grader.sheet.outline import Sheet
from grader.sheet.reference import ModelAnswer


class Options(Struct, frozen=True):
    """The options of `grade batch` that can change a result. Grading again from the marking page repeats them."""

    roster: str | None = None
    timeout: float | None = None
    sandbox: bool = True
    run_all: bool = False


class Run(Struct, frozen=True):
    """It has the sheet as it was then, so that results are never added up against other points than their own.

    `inbox` and `out`, the folder of reports, are as `Course.relative` gives them. The two digests tell whether
    grading again could give another run: see `batch.freshness`.
    """

    sheet: Sheet
    model_answers: dict[str, ModelAnswer]
    term: str
    inbox: str
    out: str
    options: Options
    confinement: str
    files_digest: str
    settings_digest: str
    submissions: list[Submission]
    unassigned: list[Unassigned]
    files: list[FileOutcome]

    def student_files(self) -> Iterator[tuple[str, str]]:
        """The name and digest of each file of every attempt, and of all that has no student yet."""
        attempts = [attempt.files for submission in self.submissions for attempt in submission.attempts]
        for files in [*attempts, *(item.files for item in self.unassigned)]:
            yield from islice(files.items(), MAX_FILES)
