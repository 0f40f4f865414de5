"""A report that cannot be written changes no mark, and is never passed over in silence."""

import pytest

from grader import pipeline
from grader.gradebook.run import Options
from grader.reports import writing
from grader.sandbox.host.canary import tiers
from tests.classroom import job_for
from tests.support import FULL_MARKS, cells, module, students, write_files

pytestmark = pytest.mark.skipif(not tiers(), reason="this system offers no confinement")


def test_the_marks_stand_when_a_report_fails_and_it_is_written_once_that_is_mended(course, launcher, monkeypatch):
    inbox = write_files(course / "toy", {"ada.py": module(*cells()), "ben.py": module("# Ben's", *cells())})
    job, render = job_for(inbox), writing.student_report

    def faulty(sheet, totals, result, programs, partners):
        if totals.id == "ben":
            raise RecursionError("too deep")
        return render(sheet, totals, result, programs)

    def graded():
        """Whether the terminal, the class page and Ben's report speak of the fault."""
        said = " ".join(line.text for line in pipeline.grade(job, pipeline.Batch(Options(), launcher, 2)).lines())
        overview, report = (
            (job.out / name).read_text(encoding="utf-8") for name in ("index.html", "students/ben.html")
        )
        assert {id: one["auto_score"] for id, one in students(job.out).items()} == {
            "ada": FULL_MARKS,
            "ben": FULL_MARKS,
        }
        assert "<b>7</b> of 10" in report
        return {"too deep" in said, "too deep" in overview, "could not be written" in report}

    with monkeypatch.context() as patch:
        patch.setattr(writing, "student_report", faulty)
        assert graded() == {True}
    assert graded() == {False}
