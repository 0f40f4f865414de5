"""Marks do not depend on the state of the TA's machine."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from grader.sandbox.host.canary import tiers
from tests.classroom import run
from tests.post import eml, zipped
from tests.support import ANSWERS, FULL_MARKS, GRADE, cells, module, students, write_files

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not tiers(), reason="it limits a run as Linux does")

WRITER = module(*cells(error_rate=ANSWERS["error_rate"].replace("\n", "\n    np.save('big', np.ones(500_000))\n")))
LARGE_ZIP = zipped({"a.py": module(*cells()), "notes.txt": "x" * 5_000_000})


def assert_stopped(done, course, words):
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr
    assert not list(course.glob("reports/**/results.json"))
    assert not list(course.glob("reports/**/.cache/*"))


@pytest.mark.parametrize(
    "files", [{"ada.py": WRITER}, {"ada.zip": LARGE_ZIP}, {"a.eml": eml("ada@example.edu", {"a.pdf": "x" * 3_000_000})}]
)
@pytest.mark.parametrize("blocks", [0, 2000])
def test_a_limit_on_file_size_stops_the_run(course, files, blocks):
    command = ["bash", "-c", f'ulimit -f {blocks}; exec "$@"', "-", *GRADE, "batch", write_files(course / "toy", files)]
    assert_stopped(subprocess.run(command, capture_output=True, text=True, check=False), course, "`ulimit -f`")


@pytest.mark.parametrize("files", [{"ada.py": WRITER}, {"ada.zip": LARGE_ZIP}])
def test_a_full_disk_stops_the_run(course, tmp_path, files):
    (small := tmp_path / "small").mkdir()
    own_mounts = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid())]
    mount = f'mount -t tmpfs -o size=2m none "{small}"'
    if subprocess.run([*own_mounts, "sh", "-c", mount], capture_output=True, check=False).returncode:
        pytest.skip("a small file system cannot be made here")
    command = [*own_mounts, "sh", "-c", f'{mount}; exec "$@"', "-", *GRADE, "batch", write_files(course / "toy", files)]
    environment = os.environ | {"TMPDIR": str(small), "GRADER_CONFINEMENT": "landlock"}
    assert_stopped(
        subprocess.run(command, env=environment, capture_output=True, text=True, check=False), course, "full"
    )


def test_waiting_for_a_starved_grader_is_not_the_students_time(course):
    """The grader's markers are stopped for most of four seconds, where the limit allows three of sleep."""
    chatty = ANSWERS["error_rate"].replace("\n", "\n    for _ in range(1500): predict(X[:, :1])\n")
    inbox = write_files(course / "toy", {"ada.py": module(*cells(error_rate=chatty))})
    with psutil.Popen([*GRADE, "batch", inbox, "--timeout", "0.3"], stdout=subprocess.DEVNULL) as batch:
        end = time.monotonic() + 6
        while batch.poll() is None and time.monotonic() < end:
            markers = [child for child in batch.children() if "batch" in command_of(child)]
            for action, pause in [(psutil.Process.suspend, 0.2), (psutil.Process.resume, 0.02)]:
                for marker in markers:
                    with suppress(psutil.NoSuchProcess):
                        action(marker)
                time.sleep(pause)
    ada = students(course / "reports" / "toy")["ada"]
    assert (ada["auto_score"], ada["flags"]) == (FULL_MARKS, [])


def command_of(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def test_a_time_out_is_final_only_if_a_run_on_its_own_repeats_it(course, tmp_path):
    """Unconfined, a submission can leave a trace, and so be slow on its first run only."""
    spin = "import os, time\n    end = time.process_time() + 5\n    while {} and time.process_time() < end: pass"
    trace = repr(str(tmp_path / "trace"))
    once = f"import os; is_first = not os.path.exists({trace}); open({trace}, 'w')\n    {spin.format('is_first')}"
    answers = {"ada.py": once, "ben.py": spin.format("True")}
    files = {
        name: module(*cells(error_rate=ANSWERS["error_rate"].replace("\n", f"\n    {lines}\n")))
        for name, lines in answers.items()
    }
    run("batch", write_files(course / "toy", files), "--no-sandbox", "--timeout", 0.3)
    ada, ben = students(course / "reports" / "toy").values()
    assert (ada["auto_score"], "a second run gave another" in ada["flags"][0]) == (FULL_MARKS, True)
    assert (ben["exercises"]["error_rate"]["status"], ben["flags"]) == ("timeout", [])


@pytest.mark.parametrize("place", ["toy/bound.txt", "shared/bound.txt", "../private/bound.txt"])
def test_a_change_to_a_private_file_is_marked_again(course, place):
    question = f'''"""More"""
from pathlib import Path
from grader import Case, Wrong, exercise
def bounded(actual, expected):
    if actual > int((Path(__file__).parents[1] / {place!r}).read_text()):
        raise Wrong("Too large.")
@exercise(points=1, cases=[Case("once")], accept=bounded)
def small():
    "A small number."
    return 0
'''
    write_files(course, {"reference/toy/more.py": question, "toy/ada.py": "def small():\n    return 5"})
    for bound, score in [("9", 1), ("3", 0)]:
        write_files(course / "reference", {place: bound})
        run("batch", course / "toy")
        assert students(course / "reports" / "toy")["ada"]["auto_score"] == score
