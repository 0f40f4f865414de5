"""A launcher as the commands and the marking page use it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from grader.autograde.confined import confined_autograder
from grader.course import find_course
from grader.parallel import spread
from grader.sandbox.host.canary import tiers
from grader.sandbox.host.launch import best_launcher
from tests.support import FULL_MARKS, TOY_COURSE, are_gone, cells, module, total, wait_until


def test_a_launcher_can_be_imported_without_numpy():
    code = "import sys, grader.sandbox.host.launch; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("threads", [False, True], ids=["forked workers", "threads"])
def test_launchers_work_in_another_thread_and_leave_nothing_behind(mark, toy_key, threads):
    def regrade():
        others = set(psutil.Process().children(recursive=True))
        with best_launcher() as launcher:
            autograder = confined_autograder(toy_key, launcher, find_course(TOY_COURSE), [], sandbox=bool(tiers()))
            sources = [module(*cells()), module(*cells(error_rate=None))]
            totals = sorted(spread(lambda source: total(mark(source, marker=autograder)), sources, 2, len, threads))
            started = set(psutil.Process().children(recursive=True)) - others
        assert totals == [FULL_MARKS - 1, FULL_MARKS]
        assert not launcher.root.exists()
        wait_until(lambda: are_gone(started), 10)

    for _ in range(3):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(regrade).result()
