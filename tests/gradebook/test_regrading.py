"""Marks stay with their students, whatever happens to the inbox."""

import json
import shutil

from grader.web.spreadsheet import read_marks
from tests.classroom import graded_class, marking, refused, run
from tests.post import ROSTER, eml, work
from tests.support import students, write_files


def give(inbox, scores):
    rows = "".join(f"{id},dual_proof,{score}\n" for id, score in scores.items())
    state = marking(inbox).state()
    table = write_files(inbox.parent, {"marks.csv": f"student,part,score\n{rows}"}) / "marks.csv"
    state.book.decide(read_marks(state, table).new)


def marks(out):
    return {
        id: (entry["name"], entry["written_score"]) for id, entry in students(out).items() if entry["written_score"]
    }


def test_marks_survive_shifted_names_a_roster_and_the_loss_of_the_reports(course, tmp_path):
    ada, kim = work(name="Ada Example", proof="A"), work(email="kim.lee@example.edu", proof="K")
    mails = {
        "1.eml": eml("b.mueller@example.edu", {"toy.ipynb": work("b")}),
        "2.eml": eml("Ben Müller <sunny@home.example.edu>", {"toy.ipynb": work("b")}),
    }
    inbox, out = graded_class(course, {"toy.ipynb": ada, "toy (1).ipynb": kim, **mails}), course / "reports/toy"
    give(inbox, {"toy": 3, "toy (1)": 2, "sunny": 1})
    write_files(inbox, {"toy.ipynb": kim, "toy (1).ipynb": ada})
    shutil.rmtree(out)
    run("batch", inbox, "--roster", write_files(tmp_path, {"class.csv": ROSTER}) / "class.csv")
    wanted = {"toy": ("Ada Example", 3), "toy (1)": ("Kim Lee", 2), "b.mueller": ("Ben Müller", 1)}
    assert marks(out) == wanted

    shutil.rmtree(out)
    (inbox / "toy.ipynb").unlink()
    assert "the work is gone (1): toy (1)" in run("batch", inbox)
    assert students(out)["kim2"]["status"] == "no_submission"
    files = {file["path"]: file["outcome"] for file in json.loads((out / "results.json").read_bytes())["files"]}
    assert files == {"1.eml/toy.ipynb": "graded", "2.eml/toy.ipynb": "superseded", "toy (1).ipynb": "graded"}

    (tmp_path / "class.csv").write_text(ROSTER.replace("ada@", "ada.example@"))
    assert "the roster" in refused("send", inbox)
    (tmp_path / "class.csv").unlink()
    assert "--roster" in refused("batch", inbox)

    example = shutil.copytree(inbox, course / "submissions/example/toy")
    run("batch", example.parent)
    assert marks(course / "reports/example/toy") == {}


def test_a_sheet_without_the_student_or_any_work_does_not_stop_the_others(course):
    for name in ("empty", "other"):
        shutil.copytree(course / "reference/toy", course / "reference" / name)
    with (course / "reference/empty/questions.py").open("a") as unfinished:
        unfinished.write(
            "\n@exercise(points=1, cases=[Case('one', x=1)])\ndef later(x):\n    'To do.'\n    raise KeyError\n"
        )
    inbox = write_files(course / "week", {"toy/ada.ipynb": work(), "other/ben.ipynb": work(), "empty/.gitkeep": ""})
    assert "empty holds no submission" in run("batch", inbox, "--student", "ada")
    assert [path.name for path in (course / "reports/week").iterdir()] == ["toy"]
    assert "zoe" in refused("batch", inbox, "--student", "zoe")
    assert "empty holds no submission." in run("batch", inbox)
    assert list(students(course / "reports/week/other")) == ["ben"]
