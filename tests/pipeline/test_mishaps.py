"""One batch that holds every mishap beside clean work, on a machine that is overloaded."""

import contextlib
import subprocess
import sys
import time

import psutil
import pytest

from grader.sandbox.host.canary import tiers
from tests.sandbox.child.test_calls import FATAL, HARMLESS, MONSTERS, dual_that
from tests.sandbox.child.test_loading import BAD_STATEMENTS, FOLDERS, NO_LOSS, SAVED_AS
from tests.support import FULL_MARKS, GRADE, cells, grade, notebook, students, write_files

SPIN = "import time\nwhile time.monotonic() < {until}: pass"


@pytest.mark.skipif(sys.platform != "linux" or not tiers(), reason="it measures memory as Linux does")
def test_clean_work_gets_the_marks_that_it_gets_alone(course, tmp_path):
    clean = {f"clean{n}.ipynb": notebook(*cells(error_rate=f"def error_rate(*a):\n    return {n}")) for n in range(3)}
    assert (
        grade("batch", write_files(tmp_path / "toy", clean), "--course", course, "--out", tmp_path / "alone").returncode
        == 0
    )
    whole = [[statement, *cells()] for statement in BAD_STATEMENTS.values()] + list(NO_LOSS.values())
    files = {f"whole{n}.ipynb": notebook(*sources) for n, sources in enumerate(whole)}
    files |= {
        f"whole-folder{n}/{name}": text for n, found in enumerate(FOLDERS.values()) for name, text in found.items()
    }
    files |= {f"whole-saved{n}/{name}": content for n, (name, content) in enumerate(SAVED_AS.values())}
    calls = [dual_that(*lines) for lines in [*HARMLESS.values(), *(lines for lines, _, _ in FATAL.values())]]
    calls += [f"def ridge_dual(*inputs):\n    return {value}" for value in MONSTERS]
    files |= {f"call{n}.ipynb": notebook(*cells(ridge_dual=code, fit=None)) for n, code in enumerate(calls)}
    inbox, peak = write_files(course / "toy", clean | files), 0
    spin = [sys.executable, "-c", SPIN.format(until=time.monotonic() + 6)]
    with (
        subprocess.Popen(spin),
        subprocess.Popen(spin),
        psutil.Popen([*GRADE, "batch", inbox, "--run-all", "--jobs", "8"], stdout=subprocess.DEVNULL) as batch,
    ):
        while batch.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, *(process.memory_info().rss for process in [batch, *batch.children()]))
            time.sleep(0.1)
    assert batch.returncode == 0
    entries, alone = students(course / "reports" / "toy"), students(tmp_path / "alone")
    assert {id: entries[id]["exercises"] for id in alone} == {id: entry["exercises"] for id, entry in alone.items()}
    assert {entry["status"] for entry in entries.values()} == {"graded"}
    assert [id for id, entry in entries.items() if id.startswith("whole") and entry["score"] != FULL_MARKS] == []
    assert peak < 500 * 2**20
