"""A report that cannot be written costs only its own student's result, and never silently."""

import pytest

from grader.batch import reporting
from grader.batch.jobs import Job
from grader.batch.run import Batch, grade_inbox
from grader.course import find_course
from grader.gradebook.records import Options
from grader.sandbox.host.canary import tiers
from tests.support import FULL_MARKS, cells, module, students, write_files

pytestmark = pytest.mark.skipif(not tiers(), reason="this system offers no confinement")


def test_a_fault_in_one_report_is_a_grader_error_until_it_is_mended(course, launcher, monkeypatch):
    inbox = write_files(course / "toy", {"ada.py": module(*cells()), "ben.py": module("# Ben's", *cells())})
    job, render = Job("toy", inbox, course / "reports" / "toy"), reporting.student_report

    def faulty(sheet, entry, result, program):
        if entry.id == "ben" and program:
            raise RecursionError("too deep")
        return render(sheet, entry, result, program)

    def graded():
        grade_inbox(Batch(find_course(course), Options(), launcher, 2), job, lambda stage, done, total: None)
        page = (job.out / "students" / "ben.html").read_text(encoding="utf-8")
        return {id: entry["auto_score"] for id, entry in students(job.out).items()}, "The grader failed" in page

    with monkeypatch.context() as patch:
        patch.setattr(reporting, "student_report", faulty)
        assert graded() == ({"ada": FULL_MARKS, "ben": None}, True)
        assert "RecursionError: too deep" in students(job.out)["ben"]["cause"]
    assert graded() == ({"ada": FULL_MARKS, "ben": FULL_MARKS}, False)
