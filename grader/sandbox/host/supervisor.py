"""The supervisor: the parent of a submission's processes. It confines them, caps their number, and ends them all.

It serves one submission after another, and each is a fork of it. So it must never hold anything that one of them chose.
"""

import errno
import os
import select
import signal
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from grader.sandbox.child.main import prepare_process, run_submission
from grader.sandbox.child.plan import Plan
from grader.sandbox.isolation import linux, seccomp
from grader.sandbox.isolation.tiers import TIERS


def run_supervisor(plan: Plan, root: Path, requests: socket.socket) -> NoReturn:
    """Sends the grader its process id and scratch folder, and then runs one submission for each request.

    A request is two sockets: `data` for the submission's messages, and `status` for the supervisor's own.
    """
    try:
        scratch = Path(tempfile.mkdtemp(dir=root))
        TIERS[plan.tier].prepare_supervisor(plan.readable, scratch)
        linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
        prepare_process(plan, scratch)
        supervisor = Supervisor(plan, scratch)
        requests.send(b"%d %s" % (supervisor.process.pid, bytes(scratch)))
        while supervisor.is_reusable and (descriptors := socket.recv_fds(requests, 1, 2)[1]):
            with socket.socket(fileno=descriptors[0]) as data, socket.socket(fileno=descriptors[1]) as status:
                supervisor.serve(data, status)
    except Exception as error:
        requests.send(str(error).encode())
    finally:
        os._exit(0)


class Supervisor:
    def __init__(self, plan: Plan, scratch: Path) -> None:
        self._plan = plan
        self._tier = TIERS[plan.tier]
        self._scratch = scratch
        # In a process namespace, `os.getpid` gives an id that means nothing to the grader or to /proc.
        self.process = psutil.Process(int(Path("/proc/self").readlink().name))
        self.is_reusable = True
        self._woken, wake = os.pipe2(os.O_NONBLOCK)
        # From inside its namespace, process 1 gets only the signals that it has a handler for.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)

    def serve(self, data: socket.socket, status: socket.socket) -> None:
        """Runs one submission until it exits or the grader closes `status`, which gets a dot and then the exit code."""
        ours, theirs = socket.socketpair()
        empty_scratch = self._tier.empty_scratch(self._scratch, self._plan.limits.scratch_mb)
        with empty_scratch, ours, theirs, suppress(ConnectionError):
            status.send(b".")
            if not (child := os.fork()):
                self._run_child(data, status, theirs)
            listeners: list[int] = []
            try:
                data.close()
                theirs.close()
                listeners = socket.recv_fds(ours, 1, 1)[1]
                if (code := self._supervise(child, status, listeners)) is not None:
                    status.send(b"%d" % code)
            finally:
                self._kill_tree(child)
                for listener in listeners:
                    os.close(listener)

    def _run_child(self, data: socket.socket, status: socket.socket, to_supervisor: socket.socket) -> NoReturn:
        """In the fork: undoes the supervisor's signal handling, confines itself, and runs the submission."""

        def confine() -> None:
            if (listener := self._tier.confine(self._plan.readable, self._scratch)) is not None:
                socket.send_fds(to_supervisor, [b"."], [listener])
            to_supervisor.shutdown(socket.SHUT_WR)
            status.detach()
            os.closerange(3, data.fileno())
            os.closerange(data.fileno() + 1, 2**16)

        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGCHLD, signal.SIGTERM):
                signal.signal(number, signal.SIG_DFL)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
            run_submission(data, self._plan, self._scratch, confine)
        except Exception as error:
            status.send(str(error).encode())
        finally:
            os._exit(1)

    def _supervise(self, child: int, status: socket.socket, listeners: list[int]) -> int | None:
        """Allows or denies each signal and new process. Returns the exit code, or None if `status` closes first."""
        events = select.poll()
        for descriptor in (self._woken, status.fileno(), *listeners):
            events.register(descriptor, select.POLLIN)
        tasks, most = 1, self._plan.limits.processes
        # The child is left unreaped, so that no other process can take its id before its group is killed.
        while not (ended := os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
            for descriptor, event in events.poll():
                if descriptor == status.fileno():
                    return None
                if descriptor == self._woken:
                    os.read(self._woken, 4096)
                elif not event & select.POLLIN:
                    events.unregister(descriptor)
                elif request := seccomp.next_request(descriptor):
                    if request.kind == "spawn":
                        # The next submission could learn from its own process id how many were started, and from
                        # its memory the process names that are read in counting them.
                        self.is_reusable = False
                        tasks = (tasks if tasks < most else self._count_tasks()) + 1
                        seccomp.decide(descriptor, request, errno.EAGAIN * (tasks > most))
                    else:
                        seccomp.decide(descriptor, request, _signal_error(request.target, child))
        return ended.si_status if ended.si_code == os.CLD_EXITED else 128 + ended.si_status

    def _count_tasks(self) -> int:
        tasks = 0
        for process in self.process.children(recursive=True):
            with suppress(psutil.Error):
                tasks += max(process.num_threads(), 1)
        return tasks

    def _kill_tree(self, child: int) -> None:
        os.kill(child, signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
        with suppress(ChildProcessError):
            while True:
                # A process that has left the group is still running, and has to be found.
                if not os.waitpid(-1, 0 if self._tier.keeps_process_group else os.WNOHANG)[0]:
                    for stray in self.process.children(recursive=True):
                        with suppress(psutil.Error):
                            stray.kill()
                    os.wait()


def _signal_error(target: int, group: int) -> int:
    """The error number for a signal to `target`, which is 0 only within the submission's process group."""
    try:
        return 0 if target in (0, -group) or (target > 0 and os.getpgid(target) == group) else errno.EPERM
    except ProcessLookupError:
        return errno.ESRCH
