"""What the released grader stored opens whole."""

import csv
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import typing
from contextlib import closing
from pathlib import Path

import pytest

from grader.decisions import Decision, WrittenMark, slot
from grader.gradebook import backups
from grader.gradebook.migration import flag_from
from grader.gradebook.store import Store
from tests.classroom import job_for, opened, run
from tests.support import ROOT, students

RELEASED = "27084ae"
KILLED_MIDWAY = """
import os, signal, sys
from pathlib import Path
from grader.gradebook import migration
from grader.gradebook.store import Store

def enrol(database, *rest):
    database.execute("PRAGMA cache_size = 1")
    database.execute("CREATE TABLE filler AS SELECT zeroblob(1000000)")  # So that the file itself is written to.
    os.kill(os.getpid(), signal.SIGKILL)

migration.enrol = enrol
Store(Path(sys.argv[1]), "current", "toy").read()
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A course as that commit leaves it, and a spare copy of its database."""
    archive = subprocess.run(
        ["git", "archive", RELEASED, "grader", "tests"], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip("this checkout lacks the released commit")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as code:
        code.extractall(folder, filter="data")
    script = Path(__file__).with_name("released_term.py")
    subprocess.run(
        [sys.executable, "-P", script, folder / "course"], env=os.environ | {"PYTHONPATH": str(folder)}, check=True
    )
    return folder / "course", (folder / "course/marks/marks.sqlite").read_bytes()


def rows(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def without_new_fields(new, old):
    if isinstance(old, dict):
        return {key: without_new_fields(new[key], old[key]) for key in old}
    return [without_new_fields(*pair) for pair in zip(new, old, strict=True)] if isinstance(old, list) else new


def test_a_released_term_opens_whole_and_its_migration_survives_a_kill(released):
    course, original = released
    inbox, out, database = course / "submissions/toy", course / "reports/toy", course / "marks/marks.sqlite"
    before = json.loads((out / "results.json").read_bytes())
    log = rows(database, query := "SELECT version, time, author, term, sheet, decision IS NULL FROM history")
    kinds = {kind for (kind,) in rows(database, "SELECT kind FROM history")}
    assert (len(kinds), rows(database, "PRAGMA user_version")) == (13, [(1,)])
    assert not any(one["provisional"] for one in before["students"])

    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY, database.parent], check=False).returncode == -9
    assert database.read_bytes() != original
    assert (rows(database, "PRAGMA user_version"), database.read_bytes()) == ([(1,)], original)

    # Nothing is graded again, and yet all is there.
    run("export", "xlsx", inbox)
    after = json.loads((out / "results.json").read_bytes())
    assert without_new_fields(after, before) == before
    assert (rows(database, query), (out / ".run").exists()) == (log, False)
    assert "What you handed in" in (out / "students/ada.html").read_text(encoding="utf-8")
    history = job_for(inbox).store.history(slot(WrittenMark, "ada", "dual_proof"))
    assert [event.decision and event.decision.comment for event in history] == ["Schön.", None, "First thought."]
    listed = run("send", inbox)
    assert ("Sent before, and unchanged: 2" in listed, "ben may or may not" in listed) == (True, True)
    [copy] = backups.folder_for(database).glob("*-before-upgrade.sqlite")
    assert (rows(copy, "PRAGMA user_version"), rows(copy, query)) == ([(1,)], log)

    # Two students had one id, and one student had two.
    assert "Changed" not in run("batch", inbox)
    run("batch", course / "submissions/more")
    assert {id: (one["score"], one["provisional"]) for id, one in students(out).items()} == {
        one["id"]: (one["score"], False) for one in before["students"]
    }
    assert opened(course / "submissions/more", "more").totals["ada-2"].written_score == 2
    run("export", "term", "--provisional", "--course", course)
    with (course / "reports/term/term.csv").open(encoding="utf-8-sig") as file:
        table = {row["email"]: (row["more"], row["toy"]) for row in csv.DictReader(file)}
    assert [table[f"{who}example.edu"] for who in ("ada@", "ada@other.", "b.mueller@")] == [
        ("", "7.5"),
        ("9", ""),
        ("7", "6"),
    ]

    # The reports may well be gone by then.
    shutil.rmtree(course / "reports")
    shutil.rmtree(database.parent)
    database.parent.mkdir()
    database.write_bytes(original)
    run("batch", inbox)
    assert [(one["score"], one["provisional"]) for one in students(out).values()] == [
        (one["score"], False) for one in before["students"]
    ]
    assert len(Store(database.parent, "current", "toy").history(slot(WrittenMark, "ada", "dual_proof"))) == 3


def test_the_stored_names_of_decisions_stay():
    stored = "Alias Checked Choice ChosenReading Dropped Extension FixedIds Mailed ManualScore Override Owner RosterFile RubricChange WrittenMark"
    assert {kind.__struct_config__.tag for kind in typing.get_args(Decision)} >= set(stored.split())


@pytest.mark.parametrize(
    "sentence",
    [
        "mail 2: a.eml is signed “Ada: Example”, which may be another student.",
        "b.eml came later but has no answer to fit, ridge_dual, so a.eml was graded.",
        "a.ipynb was graded, but b (1).ipynb is not a notebook: it begins with 'x'.",
        "a.ipynb was graded, but old/b.py holds other answers.",
        "a.eml/x.rar: A .rar file cannot be opened. Unpack it yourself, or ask for a zip.",
        "something that no version has said",
    ],
)
def test_a_flag_that_was_stored_as_a_sentence_still_says_it(sentence):
    flag = flag_from(sentence)
    assert (str(flag), flag.kind == "other") == (sentence, sentence.startswith("some"))
