"""A made-up class that mails its work on the toy sheet, and a TA's decisions about it."""

from grader.batch.jobs import find_job
from grader.course import find_course
from grader.pipeline import current_gradebook
from grader.web.marking import Marking
from tests.forked import forked_grade
from tests.post import DUE, ROSTER, eml, work
from tests.support import write_files

WRONG_FIT = "def fit(X, y, lam):\n    return ridge_dual(X, y, lam), 0"
MAILS = {
    "ada.eml": eml("ada@example.edu", {"toy.ipynb": work(proof="Let $w = X\\alpha$.")}, subject="Meine Lösung"),
    "ben.eml": eml("Ben Mueller <sunny@home.example.edu>", {"toy.ipynb": work(proof="Clear.", fit=WRONG_FIT)}, 3),
    "kim.eml": eml("kim.lee@example.edu", {"toy.ipynb": work(fit=WRONG_FIT)}),
    "roster.csv": ROSTER,
}


def set_deadline(course, due=DUE):
    path = course / "reference/toy/sheet.toml"
    lines = f"[deadline]\ndue = {due.isoformat()}\npenalty_percent_per_day = 10\n"
    path.write_text(path.read_text().partition("[deadline]")[0] + lines)


def run(*args, **environment):
    """The output of a command that must succeed."""
    done = forked_grade(*args, **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refused(*args, **environment):
    done = forked_grade(*args, **environment)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stdout + done.stderr
    return done.stderr


def graded_class(course, files=MAILS):
    """With the usual mails, Ada has 7 points for code, Ben 5 and is a day late, Kim 5, and the other Kim sent nothing."""
    set_deadline(course)
    inbox = write_files(course / "submissions" / "toy", files)
    run("batch", inbox)
    return inbox


def job_for(inbox, sheet="toy"):
    return find_job(find_course(None, inbox), inbox, sheet, None)


def opened(inbox, sheet="toy"):
    return current_gradebook(job_for(inbox, sheet))


def marking(inbox, sheet="toy"):
    """What stands behind the marking page."""
    return Marking(job_for(inbox, sheet), opened(inbox, sheet))
