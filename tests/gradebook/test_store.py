"""The store of decisions."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from grader.decisions import Owner, WrittenMark, slot
from grader.errors import UserError
from grader.gradebook.store import Conflict, Store
from grader.students.student import Handle

ADA, BEN = (slot(WrittenMark, id, "proof") for id in ("ada", "ben"))
WRITER = """
import sys
from pathlib import Path
from grader.decisions import WrittenMark, slot
from grader.gradebook.store import Store

for n in range(200):
    marks = {slot(WrittenMark, str(id), "proof"): WrittenMark("", score=n, comment="x" * 9000) for id in range(400)}
    Store(Path(sys.argv[1]), "2027", "toy").write(marks)
    print(n, flush=True)
"""


def mark(score):
    return WrittenMark("", score=score)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "marks", "2027", "toy")


def test_every_change_stays_in_the_history(store):
    store.write({ADA: mark(1), BEN: mark(3)})
    known = store.read()
    store.write({ADA: mark(2)})
    store.write({ADA: None})
    assert store.read().current == store.read(known).current == {BEN: mark(3)}
    assert [event.decision for event in store.history(ADA)] == [None, mark(2), mark(1)]


def test_a_write_on_a_stale_reading_changes_nothing(store):
    versions = store.write({ADA: mark(1)})
    store.write({ADA: mark(2)}, versions)
    with pytest.raises(Conflict):
        store.write({BEN: mark(3), ADA: mark(3)}, versions)
    assert store.read().current == {ADA: mark(2)}


def test_terms_and_sheets_are_apart_but_an_address_holds_for_the_term(store):
    address = {slot(Owner, subject="mail:sunny@home.example.edu"): Owner((Handle("mail", "ada@example.edu"),))}
    store.write({ADA: mark(1), **address})
    assert Store(store.folder, "2027", "other").read().current == address
    assert Store(store.folder, "example", "toy").read().current == {}


def test_a_kill_in_the_middle_of_a_write_loses_nothing(store):
    journal = store.path.with_name(f"{store.path.name}-journal")
    with subprocess.Popen([sys.executable, "-c", WRITER, store.folder], stdout=subprocess.PIPE) as writer:
        saved = int(writer.stdout.readline())
        while not journal.exists() and writer.poll() is None:
            pass
        writer.kill()
        saved = max([saved, *map(int, writer.stdout)])
    scores = [decision.score for decision in store.read().current.values()]
    assert scores in ([saved] * 400, [saved + 1] * 400)


def test_a_newer_or_damaged_store_is_refused_and_left_alone(store):
    store.write({ADA: mark(1)})
    with closing(sqlite3.connect(store.path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer grader"):
        store.write({ADA: mark(2)})
    store.path.write_text("not a database")
    with pytest.raises(UserError, match="backup"):
        store.read()
    assert store.path.read_text() == "not a database"
