"""Marking through a spreadsheet."""

import csv
import shutil

import pytest

from grader.decisions import WrittenMark, slot
from grader.errors import UserError
from grader.web.spreadsheet import read_marks, write_marks
from tests.classroom import graded_class, marking, refused, run
from tests.post import work
from tests.support import TOY_COURSE, students, write_files

HEADER = "student,part,score,comment\n"


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    course = shutil.copytree(TOY_COURSE, tmp_path_factory.mktemp("table") / "course")
    files = {"ada.ipynb": work(proof="=1+1"), "007.ipynb": work(), "ju\u0308rgen.ipynb": work()}
    return marking(graded_class(course, files)).state()


@pytest.fixture
def table(tmp_path):
    return lambda text: write_files(tmp_path, {"marks.csv": text}) / "marks.csv"


def written(course):
    return {id: entry["written"]["dual_proof"] for id, entry in students(course / "reports/toy").items()}


def test_two_tas_split_the_work(course, tmp_path, table):
    inbox, file = graded_class(course), tmp_path / "theirs.csv"
    theirs = marking(graded_class(shutil.copytree(TOY_COURSE, tmp_path / "laptop")))
    entered = WrittenMark("stale", {"Solves for w": 1}, comment='-1 für "a, b"\nand more')
    theirs.state().book.decide({slot(WrittenMark, id, "dual_proof"): entered for id in ("ada", "ben")})
    write_marks(theirs.state(), file)
    run("mark", inbox, "--from-csv", table(f"{HEADER}ada,dual_proof,3,\nkim1,dual_proof,0,"))

    assert "row 2, ada, dual_proof: here 3; in the file 1" in refused("mark", inbox, "--from-csv", file)
    assert [part["score"] for part in written(course).values()] == [3, None, 0, None]
    run("mark", inbox, "--from-csv", file, "--keep")
    assert [part["score"] for part in written(course).values()] == [3, 1, 0, None]
    ben = written(course)["ben"]
    assert (ben["rubric"], ben["comment"], ben["changed"]) == (entered.items, entered.comment, True)
    run("mark", inbox, "--from-csv", file, "--replace", "--to-csv", tmp_path / "all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig", newline="") as result:
        assert [(row["student"], row["score"]) for row in csv.DictReader(result)] == [
            ("ada", "1"),
            ("ben", "1"),
            ("kim1", "0"),
        ]


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}ada,dual_proof,1.5,Schön\n007,dual_proof,,",
        "Marks\n\nComment;Student;PART;Score\r\nSchön;Ada;Dual_Proof;1,50\r\n;;;\r\n".encode("cp1252"),
        f"{HEADER}ada,dual_proof,1.5,Schön\nada,dual_proof,1.5,Schön".replace(",", "\t").encode("utf-16"),
        f"```csv\n{HEADER}ada,dual_proof,1.5,Schön\n```",
    ],
)
def test_every_way_of_saving_gives_the_same_marks(state, table, text):
    found = {place.student: (mark.score, mark.comment) for place, mark in read_marks(state, table(text)).new.items()}
    assert found == {"ada": (1.5, "Schön")}


@pytest.mark.parametrize(("typed", "id"), [("7", "007"), ("7.0", "007"), ("Jürgen", "ju\u0308rgen")])
def test_an_id_may_be_spelt_otherwise(state, table, typed, id):
    assert [place.student for place in read_marks(state, table(f"{HEADER}{typed},dual_proof,1,")).new] == [id]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("zoe,dual_proof,1,", "no student has the id “zoe”"),
        ("ada,fit,1,", "“fit” is not a written part"),
        *(
            (f"ada,dual_proof,{score},", "not a number of points from 0 to 3")
            for score in ("4", "-1", "nan", "01.Mai", "2/3")
        ),
        ("007,dual_proof,2,", "row 2 has another mark"),
        ("ada,dual_proof,1,#NAME?", "took the comment for a formula"),
        ("ada,dual_proof,1,5", "decimal comma"),
        ("ada,dual_proof,1,5,Good", "more cells"),
    ],
)
def test_a_bad_row_is_named(state, table, row, cause):
    with pytest.raises(UserError, match=f"row 3: .*{cause}"):
        read_marks(state, table(f"{HEADER}007,dual_proof,1,\n{row}"))


def test_a_table_with_marks_in_it_is_not_overwritten_and_holds_no_formula(state, table):
    path = table(f"{HEADER}ada,dual_proof,1,")
    with pytest.raises(UserError, match="Import it first"):
        write_marks(state, path)
    write_marks(state, table(f"{HEADER}ada,dual_proof,,"))
    assert ",'=1+1," in path.read_text()
