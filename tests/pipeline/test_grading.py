"""A regrade marks again exactly what could have changed. On a cluster, the results are the same."""

import re
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from grader.sandbox.host.canary import tiers
from tests.forked import forked_grade
from tests.support import ANSWERS, GRADE, cells, module, students, wait_until, write_files

pytestmark = pytest.mark.skipif(not tiers(), reason="this system offers no confinement")

# Its report shows when it was marked.
CLOCK = module("import time", "def error_rate(*inputs):\n    print('at', time.time())")


def marked_at(out, id):
    return re.search(r"at (\d+\.\d+)", (out / "students" / f"{id}.html").read_text(encoding="utf-8"))[1]


def test_only_what_could_have_changed_is_marked_again(course):
    sleeper = CLOCK + "def fit(*inputs):\n    time.sleep(20)"
    inbox = write_files(course / "toy", {"ada.py": CLOCK, "ben.py": CLOCK + "1", "cy.py": sleeper})
    out, questions = course / "reports" / "toy", course / "reference/toy/questions.py"
    times = {}

    def regraded(*options):
        assert forked_grade("batch", inbox, "--timeout", 0.1, *options).returncode == 0
        before = dict(times)
        times.update({id: marked_at(out, id) for id in ("ada", "ben", "cy")})
        return {id for id in times if times[id] != before.get(id)}

    assert regraded() == {"ada", "ben", "cy"}
    write_files(inbox, {"ben.py": CLOCK + "2"})
    (out / "students" / "ada.html").unlink()
    assert regraded() == {"ben", "cy"}
    assert "ada" in regraded("--run-all")
    questions.write_bytes(
        questions.read_bytes().replace(b"points=1, cases=labelled", b"points=1, rtol=0.1, cases=labelled")
    )
    assert "ada" in regraded("--run-all")
    write_files(course, {"reference/course.toml": 'seed = "another"'})
    assert "ada" in regraded("--run-all")


def test_an_interrupted_batch_resumes(course):
    inbox = write_files(course / "toy", {"ada.py": CLOCK, "zoe.py": "import time\nsmooth_penalty = time.sleep(20)"})
    out = course / "reports" / "toy"
    with subprocess.Popen([*GRADE, "batch", inbox, "--jobs", "1", "--timeout", "30"]) as batch:
        [stored] = wait_until(lambda: [path for path in out.glob(".cache/*") if path.stat().st_size])
        first = re.search(rb"at (\d+\.\d+)", stored.read_bytes())[1].decode()
        batch.terminate()
    (inbox / "zoe.py").unlink()
    assert forked_grade("batch", inbox, "--timeout", 30).returncode == 0
    assert marked_at(out, "ada") == first


ON_LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the workers must be able to confine")


@pytest.fixture
def node_disk(tmp_path):
    (tmp_path / "node").mkdir()
    return tmp_path / "node"


def solutions_on(disk):
    return list(disk.glob("*/*/reference/toy/questions.py"))


@on_linux
def test_a_batch_waits_for_workers_and_a_cancelled_job_leaves_no_solutions(course, node_disk):
    from distributed import LocalCluster

    inbox = write_files(course / "toy", {"ada.py": "import time\ndef error_rate(*inputs):\n    time.sleep(20)"})
    with LocalCluster(n_workers=0, env={"TMPDIR": str(node_disk)}, **ON_LOOPBACK) as workers:
        command = [*GRADE, "batch", inbox, "--timeout", "20", "--scheduler", workers.scheduler_address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as batch:
            try:
                assert any("no workers" in line for line in batch.stderr)
                workers.scale(1)
                assert wait_until(lambda: solutions_on(node_disk))
                [nanny] = workers.workers.values()
                job, first = psutil.Process(nanny.pid), set(solutions_on(node_disk))
                assert wait_until(lambda: len(job.children(recursive=True)) > 2)
                for process in [*job.children(recursive=True), job]:
                    with suppress(psutil.NoSuchProcess):
                        process.terminate()
                assert wait_until(lambda: first.isdisjoint(solutions_on(node_disk)), 15)
            finally:
                batch.terminate()


@on_linux
def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(course, tmp_path, node_disk):
    from distributed import Client, LocalCluster

    slow = ANSWERS["fit"].replace("\n", "\n    import time\n    time.sleep(0.05)\n", 1)
    wrong = [ANSWERS["ridge_dual"].replace("lam *", f"{n} * lam *") for n in range(8)]
    inbox = write_files(
        course / "toy", {f"s{n}.py": module(*cells(fit=slow, ridge_dual=w)) for n, w in enumerate(wrong)}
    )
    assert forked_grade("batch", inbox, "--out", tmp_path / "here").returncode == 0
    with LocalCluster(n_workers=2, env={"TMPDIR": str(node_disk)}, **ON_LOOPBACK) as workers, Client(workers) as client:
        command = [*GRADE, "batch", inbox, "--out", tmp_path / "there", "--scheduler", workers.scheduler_address]
        with subprocess.Popen(command) as batch:
            busy = wait_until(
                lambda: [at for at, keys in client.processing().items() if any("mark" in k for k in keys)]
            )
            psutil.Process(next(n.pid for n in workers.workers.values() if n.worker_address == busy[0])).kill()
        assert wait_until(lambda: not solutions_on(node_disk), 10)
    assert batch.returncode == 0
    assert students(tmp_path / "there") == students(tmp_path / "here")
    assert "confinement: none" not in (tmp_path / "there" / "index.html").read_text(encoding="utf-8")
