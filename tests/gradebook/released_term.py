"""Run by the released grader, with its own modules: grades a made-up class, and makes every kind of decision on it."""

import shutil
import sys
from pathlib import Path

from grader.batch.graded import regrade
from grader.mailing.letters import letters
from grader.marks import decisions as kinds
from grader.marks.decisions import slot

from grader.gradebook import applying
from tests.classroom import MAILS, WRONG_FIT, graded_class, opened, run
from tests.post import DUE, eml, work
from tests.support import ANSWERS, TOY_COURSE, write_files

course = shutil.copytree(TOY_COURSE, Path(sys.argv[1]))
misspelt = work(fit=WRONG_FIT, error_rate=ANSWERS["error_rate"].replace("error_rate", "error_Rate"))
inbox = graded_class(
    course,
    MAILS
    | {
        "kim.eml": eml("Kim Lee <lee@home.example.edu>", {"toy.ipynb": misspelt}),
        "cy.eml": eml("cy@example.edu", {"toy.ipynb": "{ cut off", "more.rar": "Rar!"}),
        "dee.eml": eml("dee@example.edu", {"toy.ipynb": work("all", name="Ada Example")}, -9),
        "dee2.eml": eml("dee@example.edu", {"toy.ipynb": work(fit=None)}, -2),
        "eve_LATE_7_5001_proof.pdf": "%PDF",
        "scan.pdf": "%PDF",
        "roster.csv": MAILS["roster.csv"] + "cy,,cy@example.edu\ndee,,dee@example.edu\n7,Eve,",
    },
)


def decide(*changes):
    graded = opened(inbox)
    for change in changes:
        graded.decide(change, graded.store.read())
    return graded


def records():
    return {record.student.id: record for record in opened(inbox).run.records}


kim, scan = opened(inbox).run.unassigned[-2:]
keys = tuple(attempt.key for attempt in records()["dee"].receipt.attempts)
graded = decide(
    {
        slot(kinds.Owner, subject=f"mail:{kim.address}"): kinds.Owner(records()["kim1"].student.handles),
        slot(kinds.Owner, subject=scan.key): kinds.Owner(is_ignored=True, description="Set aside."),
        slot(kinds.Extension, "ben"): kinds.Extension(DUE.replace(day=16)),
        slot(kinds.Choice, "dee"): kinds.Choice(keys[1], keys),
        slot(kinds.Alias, "kim1", "error_rate"): kinds.Alias("error_Rate"),
    }
)
regrade(graded.course, graded.job)
now = records()
files = {id: applying.submission_digest(record.receipt) for id, record in now.items()}
proofs = {id: applying.written_digest("dual_proof", one.result, one.receipt) for id, one in now.items()}
ada = slot(kinds.WrittenMark, "ada", "dual_proof")
graded = decide(
    {ada: kinds.WrittenMark(proofs["ada"], score=1, comment="First thought.")},
    {ada: None},
    {ada: kinds.WrittenMark(proofs["ada"], {"Sets the gradient to zero": 2}, comment="Schön.")},
    {slot(kinds.WrittenMark, id, "dual_proof"): kinds.WrittenMark(proofs[id], score=1) for id in now if id != "ada"},
    {slot(kinds.RubricChange, subject="dual_proof"): kinds.RubricChange({"Sets the gradient to zero": 1.5})},
    {
        slot(kinds.Override, "ben", "fit"): kinds.Override(
            applying.exercise_digest(now["ben"].result.marks["fit"]), 1, "Nearly."
        )
    },
    {slot(kinds.Dropped, subject="smooth_penalty"): kinds.Dropped("Both are right.")},
    {
        slot(kinds.Settlement, id): kinds.Settlement(files[id], score, "By eye.")
        for id, score in [("cy", 3), ("kim2", 0)]
    },
    {
        slot(kinds.Checked, id, applying.flag_subject(flag, one.receipt)): kinds.Checked(files[id])
        for id, one in now.items()
        for flag in (*one.receipt.flags, *one.result.flags)
    },
)
sent = letters(graded.run, graded.publish(), graded.store.read())
decide({slot(kinds.Mailed, one.entry.id): one.record(one.entry.id != "ben") for one in sent[1:4]})

# On a second sheet, without a roster, the id `ada` is another student's, and Ben has another id.
shutil.copytree(course / "reference/toy", course / "reference/more")
others = {
    f"{n}.eml": eml(f"{who}example.edu", {"a.ipynb": work(who)}) for n, who in enumerate(["ada@other.", "b.mueller@"])
}
table = write_files(course, {"marks.csv": "student,part,score\nada,dual_proof,2\n"}) / "marks.csv"
run("mark", write_files(course / "submissions/more", others), "--from-csv", table)
