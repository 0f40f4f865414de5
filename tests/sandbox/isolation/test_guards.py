"""Each attempt is made under each tier, and unconfined as the control that shows it can succeed.

Attempts aim only at files, listeners and processes that the test itself makes, and all of them are bounded.
"""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from msgspec import structs

from grader.sandbox.host.canary import tiers, try_tier
from grader.sandbox.isolation.readable import readable_paths
from tests.support import FULL_MARKS, TOY_COURSE, are_gone, cells, lost, notebook, total, wait_until

pytestmark = pytest.mark.skipif(not tiers(), reason="this system offers no confinement")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it is about Linux")


def under(marker, tier):
    return replace(marker, plan=structs.replace(marker.plan, tier=tier))


@pytest.fixture(scope="module", params=tiers())
def confined(request, patient):
    finding = try_tier(patient.launcher, patient.plan, request.param, [], [])
    if finding.failure and request.param != patient.plan.tier and "Operation not permitted" in finding.failure:
        pytest.skip(str(finding))
    assert finding.holds, str(finding)
    return under(patient, request.param)


def server_of(marker):
    return next(p for p in psutil.Process().children() if str(marker.launcher.root) in p.cmdline())


def students_processes(marker):
    """Each submission has a session of its own, while the supervisors stay in the server's."""
    server, found = server_of(marker), []
    for process in server.children(recursive=True):
        with suppress(ProcessLookupError):
            found += [process] * (os.getsid(process.pid) != server.pid)
    return found


@pytest.fixture
def runs(mark):
    """Whether the code runs to its end."""

    def run(code, marker):
        body = "\n    ".join(
            ["import ctypes, os, signal, socket, subprocess, sys", *code.split("\n"), "return 'ridge'"]
        )
        marked = mark(notebook(f"def smooth_penalty():\n    {body}"), marker=marker).marks["smooth_penalty"]
        assert marked.status != "missing", marked.message
        return marked.status == "passed"

    return run


@pytest.fixture
def succeeds(runs, patient, confined):
    """When confined, and when not."""

    def both(code, in_between=lambda: None):
        inside = runs(code, confined)
        in_between()
        return inside, runs(code, under(patient, "none"))

    return both


@pytest.fixture
def canary(tmp_path):
    (tmp_path / "canary").write_text("secret")
    return tmp_path / "canary"


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as other:
        yield other.pid


READING = {
    "a file": "open({file!r}).read()",
    "a folder": "assert os.listdir({folder!r})",
    "through a link": "os.path.lexists('link') or os.symlink({file!r}, 'link')\nopen('link').read()",
    "through a hard link": "os.path.exists('link') or os.link({file!r}, 'link')\nopen('link').read()",
    "through dots": "open('../' * 30 + {file!r}).read()",
    "through another program": "subprocess.run(['cat', {file!r}], check=True)",
    "the reference": "open({reference!r} + '/questions.py').read()",
    "the reference as a module": "sys.path.insert(0, {reference!r})\nimport probes",
}


@pytest.mark.parametrize("code", READING.values(), ids=READING)
def test_reading_outside_is_denied(succeeds, canary, code):
    reference = str(TOY_COURSE / "reference" / "toy")
    assert succeeds(code.format(file=str(canary), folder=str(canary.parent), reference=reference)) == (False, True)


def test_a_classmates_scratch_folder_is_denied(succeeds, launcher):
    with tempfile.NamedTemporaryFile(dir=launcher.root) as classmate:
        assert succeeds(f"open({classmate.name!r})") == (False, True)


WRITING = {
    "a new file": "open({file!r} + '2', 'w')",
    "appending": "print(1, file=open({file!r}, 'a'), flush=True)",
    "truncating": "os.truncate({file!r}, 0)",
    "truncating while opening": "os.open({file!r}, os.O_RDONLY | os.O_TRUNC)",
    "deleting": "os.remove({file!r})",
    "renaming": "os.rename({file!r}, 'mine')",
    "permissions": "os.chmod({file!r}, 0o400)",
    "times": "os.utime({file!r}, (0, 0))",
}


@pytest.mark.parametrize("code", WRITING.values(), ids=WRITING)
def test_changing_anything_outside_is_denied(succeeds, canary, code):
    def state():
        return [(path.name, *path.stat()[:7], path.stat().st_mtime) for path in canary.parent.iterdir()]

    states = [state()]
    succeeds(code.format(file=str(canary)), lambda: states.append(state()))
    assert states[0] == states[1] != state()


def test_a_readable_folder_cannot_be_written(mark, confined, canary):
    plan = structs.replace(confined.plan, readable=(*confined.plan.readable, str(canary.parent)))
    attempts = [f"import os\n{code.format(file=str(canary))}" for code in WRITING.values()]
    before = canary.stat()
    read = f"smooth_penalty = 'ridge' if open({str(canary)!r}).read() == 'secret' else ''"
    assert total(mark(notebook(*attempts, read), marker=replace(confined, plan=plan, run_all=True))) == 1
    assert (canary.stat().st_mode, canary.stat().st_mtime) == (before.st_mode, before.st_mtime)
    assert os.listdir(canary.parent) == ["canary"]  # noqa: PTH208


def test_the_network_is_denied(succeeds):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        assert succeeds(f"socket.create_connection({listener.getsockname()})") == (False, True)
        assert succeeds(f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {receiver.getsockname()})") == (
            False,
            True,
        )


@linux_only
@pytest.mark.parametrize("prefix", ["", "\0"], ids=["a path", "an abstract name"])
def test_other_programs_local_sockets_are_denied(succeeds, prefix):
    with tempfile.TemporaryDirectory() as folder:
        stream, datagram = (f"{prefix}{folder}/{name}" for name in "ab")
        with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
            listener.bind(stream)
            listener.listen()
            receiver.bind(datagram)
            assert succeeds(f"socket.socket(socket.AF_UNIX).connect({stream!r})") == (False, True)
            assert succeeds(f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagram!r})") == (False, True)


REACHING = {
    "a signal": "os.kill({pid}, signal.SIGCONT)",
    "a signal through a descriptor": "signal.pidfd_send_signal(os.pidfd_open({pid}), signal.SIGCONT)",
    "a signal on input": "import fcntl\nfcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
    "its limits": "import resource\nresource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))",
    "its environment": "open('/proc/{pid}/environ').read()",
}


@linux_only
@pytest.mark.parametrize("code", REACHING.values(), ids=REACHING)
def test_other_processes_are_out_of_reach(succeeds, bystander, code):
    assert succeeds(code.format(pid=bystander)) == (False, True)


def test_the_grader_cannot_be_signalled(succeeds):
    assert succeeds(f"os.kill({os.getpid()}, signal.SIGCONT)") == (False, True)


def test_no_environment_variable_of_the_user_gets_in(succeeds):
    assert "PYTEST_VERSION" in os.environ
    assert succeeds("assert not any(name.startswith('PYTEST') for name in os.environ)") == (True, True)


def test_no_solution_is_in_the_processs_memory(succeeds):
    search = "import gc\ngc.unfreeze()\nassert not any(type(x).__name__ == {!r} for x in gc.get_objects())"
    assert succeeds(search.format("KeyCase")) == (True, True)
    assert succeeds(search.format("Loader")) == (False, False)


def test_own_children_can_be_started_and_signalled(succeeds):
    code = "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(20)'])\nchild.terminate()"
    assert succeeds(f"{code}\nassert child.wait() == -signal.SIGTERM") == (True, True)


@linux_only
def test_processes_are_capped_and_none_outlives_the_submission(mark, confined):
    bomb = """import os, time
def error_rate(predict, X, y):
    for started in range(60):
        try:
            if not os.fork():
                os.setsid()
                time.sleep(30)
                os._exit(0)
        except OSError:
            print(started)
            raise"""
    result = mark(notebook(*cells(error_rate=bomb)), marker=confined)
    assert lost(result) == {"error_rate": "error"}
    assert 15 < int(result.marks["error_rate"].evidence.printed) < confined.plan.limits.processes
    assert wait_until(lambda: not students_processes(confined), 10)


# Code that seems to have no state gets no second process, so its supervisor goes on to serve the next submission.
LEAVING = """import random
def smooth_penalty():
    os = random._os
    home = os.environ["HOME"]
    left = [name for _, names, _ in os.walk(home) for name in names if name == "left"]
    print(os.path.basename(home), len(left), os.get_blocking(1), os.getenv("LEFT"))
    for folder in (home, home + "/tmp", "."):
        os.makedirs(folder + "/left", exist_ok=True)
    os.set_blocking(1, False)
    os.environ.update(LEFT="yes")"""


@linux_only
def test_nothing_that_one_submission_leaves_reaches_the_next(mark, confined):
    first, second = (mark(LEAVING, marker=confined).marks["smooth_penalty"].evidence.printed for _ in range(2))
    assert first == second
    assert first.split()[1:] == ["0", "True", "None"]


def test_a_process_id_says_nothing_of_an_earlier_process(runs, confined):
    if confined.tier != "namespaces":
        pytest.skip("only namespaces give a submission ids of its own")
    assert runs("import threading\n[threading.Thread().start() for _ in range(50)]", confined)
    assert runs("assert os.getpid() < 10", confined)


def test_a_signal_to_a_child_that_has_ended_fails_as_usual(succeeds):
    code = "child = subprocess.Popen('true')\nchild.wait()\ntry: os.kill(child.pid, 0)\nexcept ProcessLookupError: pass"
    assert succeeds(code) == (True, True)


@linux_only
@pytest.mark.parametrize("number", ["SIGINT", "SIGSTOP", "SIGKILL"])
def test_the_supervisor_cannot_be_signalled(mark, confined, number):
    attack = f"def error_rate(predict, X, y):\n    os.kill(supervisor, signal.{number})\n    1 / 0"
    result = mark(notebook("import os, signal\nsupervisor = os.getppid()", *cells(error_rate=attack)), marker=confined)
    assert lost(result) == {"error_rate": "error"}


@linux_only
def test_a_supervisor_that_died_while_idle_is_replaced(runs, confined):
    assert runs("pass", confined)
    supervisors = server_of(confined).children(recursive=True)
    for supervisor in supervisors:
        with suppress(psutil.NoSuchProcess):
            supervisor.kill()
    assert supervisors and wait_until(lambda: are_gone(supervisors), 10)
    assert runs("pass", confined)


FILLING = {
    "one file": "open('big', 'wb').write(bytes(60 * 2**20))",
    "many files": "[open(f'f{n}', 'wb').write(bytes(2**20)) for n in range(60)]",
    "deleted files": "held = [tempfile.TemporaryFile() for _ in range(60)]; [f.write(bytes(2**20)) for f in held]",
    "empty files": "[open(f'f{n}', 'wb').close() for n in range(25_000)]",
    "memory in several processes": "[os.fork() or (hold := np.ones(2**25), time.sleep(3), os._exit(0)) for _ in 'abcd']",
}


@linux_only
@pytest.mark.parametrize("code", FILLING.values(), ids=FILLING)
def test_filling_space_or_memory_is_stopped_and_costs_nothing_else(mark, confined, code):
    greedy = f"import os, tempfile, time\ndef error_rate(predict, X, y):\n    {code}\n    time.sleep(3)"
    modest = "def smooth_penalty():\n    open('small', 'wb').write(bytes(2**20))\n    return 'ridge'"
    result = mark(notebook(*cells(error_rate=greedy, smooth_penalty=modest)), marker=confined)
    assert lost(result) == {"error_rate": "error"}


def test_honest_parallel_work_and_plots_need_nothing_that_is_denied(mark, confined):
    work = """import multiprocessing, joblib, scipy.optimize, matplotlib.pyplot as plt
from concurrent.futures import ProcessPoolExecutor
def smooth_penalty():
    with multiprocessing.Pool(2) as pool, ProcessPoolExecutor(2) as executor:
        assert pool.map(abs, [-1]) == [*executor.map(abs, [-1])] == joblib.Parallel(-1)([joblib.delayed(abs)(-1)])
    assert scipy.optimize.brentq(float, -1, 1) == 0
    plt.title("$x^2$")
    plt.savefig("plot.png")
    return "ridge" """
    assert total(mark(notebook(*cells(smooth_penalty=work)), marker=confined)) == FULL_MARKS


def test_pip_installs_nothing(mark, confined, tmp_path):
    target = tmp_path / "installed"
    install = f"-m pip install --no-index --target {target} nothing"
    source = notebook(f"!{sys.executable} {install} > {target}", "%pip install nothing", *cells())
    result = mark(source, marker=replace(confined, run_all=True))
    assert (total(result), target.exists()) == (FULL_MARKS, False)


@pytest.mark.parametrize("junk", ["b'junk' * 99", "bytes(8)", "b'\\x00\\x00\\x01\\x00'"])
def test_junk_on_the_channel_costs_only_that_exercise(mark, marker, junk):
    answer = f"""import os
def error_rate(predict, X, y):
    for descriptor in range(3, 64):
        try:
            os.write(descriptor, {junk})
        except OSError:
            pass
    return np.mean(predict(X) != y)"""
    assert lost(mark(notebook(*cells(error_rate=answer)))).keys() == {"error_rate"}


def test_the_canary_notices_when_nothing_is_confined(marker):
    finding = try_tier(marker.launcher, marker.plan, "none", [], ["numpy", "not_installed"])
    assert (len(finding.exposed), finding.absent_packages) == (5, ("not_installed",))


def test_a_course_inside_a_library_folder_is_cut_out(tmp_path, monkeypatch):
    packages = tmp_path / "site-packages"
    for folder in ["library", "teaching/notes", "teaching/course/reference"]:
        (packages / folder).mkdir(parents=True)
    (packages / "shortcut").symlink_to(packages / "teaching")
    monkeypatch.syspath_prepend(packages)
    monkeypatch.syspath_prepend(tmp_path)
    inside = [Path(path) for path in readable_paths([], [packages / "teaching/course"]) if str(tmp_path) in path]
    assert inside == [packages / "library", packages / "teaching/notes"]
