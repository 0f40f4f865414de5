import itertools
from dataclasses import dataclass

import pytest

from grader.decisions import Decisions
from grader.inbox.ids import Known
from grader.inbox.intake import Intake, Rules, read_inbox
from grader.sheet.deadline import Deadline
from grader.sheet.loading import load_reference
from tests.post import DUE
from tests.support import TOY_COURSE, write_files


@dataclass
class Taken:
    intake: Intake

    def __getitem__(self, id):
        return next(submission for submission in self.intake.submissions if submission.student.id == id)

    @property
    def files(self):
        """The names of each student's files, for those who have any."""
        return {found.student.id: sorted(found.files) for found in self.intake.submissions if found.files}

    @property
    def unassigned(self):
        return {item.path: item.reason for item in self.intake.unassigned}

    @property
    def identities(self):
        return Known({student.id: student for student in self.intake.students})

    def read(self, id):
        return self[id].read(self.intake.contents)

    def text(self, id):
        return b"".join(self.read(id).values()).decode()

    def flags(self, id):
        return " ".join(map(str, self[id].flags))

    def outcomes(self, id):
        return [attempt.outcome for attempt in self[id].attempts]


@pytest.fixture
def take(tmp_path):
    """Reads a made-up inbox for the toy sheet, which is due at `DUE` and costs 10% a day after that."""
    sheet = load_reference(TOY_COURSE / "reference" / "toy").sheet
    numbers = itertools.count()

    def take(files, roster=None, decided=None, only=None, **rules):
        folder = tmp_path / str(next(numbers))
        (folder / "scratch").mkdir(parents=True)
        inbox = write_files(folder / "inbox", files)
        if roster:
            rules["roster"] = write_files(folder, {"roster.csv": roster}) / "roster.csv"
        rules.setdefault("deadline", Deadline(DUE, "UTC", penalty_percent_per_day=10))
        rules = Rules(rules.pop("sheet", sheet), decisions=Decisions(decided or {}), **rules)
        taken = Taken(read_inbox(inbox / only if only else inbox, rules, folder / "scratch"))
        paths = [file.path for file in taken.intake.files]
        for name in [only] if only else files:
            assert any(f"{a}/".startswith(f"{b}/") for p in paths for a, b in [(p, name), (name, p)]), f"{name} is lost"
        assert len(paths) == len(set(paths))
        return taken

    return take
