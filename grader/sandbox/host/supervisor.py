"""The parent of a submission's processes. It confines them, rations them, and outlives them all.

It serves one submission after another, and each is a fork of it. So it must never hold anything that one of them chose.
"""

import errno
import os
import select
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import psutil

from grader.sandbox.child.lifetime import live, settle
from grader.sandbox.child.plan import Plan
from grader.sandbox.child.resources import use_private_semaphores
from grader.sandbox.host.scratch import MAX_FILES, remove
from grader.sandbox.isolation import landlock, libc, namespaces, syscalls


def keep(plan: Plan, root: Path, orders: socket.socket) -> NoReturn:
    """Tells the harness its id and the scratch folder, and then takes orders: each is a link and a lifeline."""
    try:
        scratch = Path(tempfile.mkdtemp(dir=root))
        if plan.tier == "namespaces":
            namespaces.create_namespaces(plan.readable, scratch)
        libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)
        if plan.tier != "none":
            use_private_semaphores()
        settle(plan, scratch)
        keeper = Supervisor(plan, scratch)
        orders.send(b"%d %s" % (keeper.process.pid, bytes(scratch)))
        while keeper.is_clean and (ends := socket.recv_fds(orders, 1, 2)[1]):
            with socket.socket(fileno=ends[0]) as link, socket.socket(fileno=ends[1]) as lifeline:
                keeper.serve(link, lifeline)
    except Exception as error:
        orders.send(str(error).encode())
    finally:
        os._exit(0)


class Supervisor:
    def __init__(self, plan: Plan, scratch: Path) -> None:
        self._plan = plan
        self._scratch = scratch
        # Inside a world, `os.getpid` gives an id that means nothing to the harness or to /proc.
        self.process = psutil.Process(int(Path("/proc/self").readlink().name))
        self.is_clean = True
        self._woken, self._wake = os.pipe2(os.O_NONBLOCK)
        # From inside a world, its first process gets only the signals that it handles.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)

    def serve(self, link: socket.socket, lifeline: socket.socket) -> None:
        """Says on the lifeline that it has begun, and later the exit code. Ends all when the harness lets go."""
        ours, theirs = socket.socketpair()
        with self._empty_scratch(), ours, theirs, suppress(ConnectionError):
            lifeline.send(b".")
            if not (child := os.fork()):
                _become_submission(self._plan, self._scratch, link, lifeline, theirs)
            listeners: list[int] = []
            try:
                link.close()
                theirs.close()
                listeners = socket.recv_fds(ours, 1, 1)[1]
                if (code := self._supervise(child, lifeline, listeners)) is not None:
                    lifeline.send(b"%d" % code)
            finally:
                self._end_tree(child)
                for listener in listeners:
                    os.close(listener)

    @contextmanager
    def _empty_scratch(self) -> Iterator[None]:
        if self._plan.tier == "namespaces":
            with namespaces.new_scratch(self._scratch, self._plan.limits.scratch_mb, MAX_FILES):
                yield
            return
        try:
            yield
        finally:
            remove(self._scratch)
            self._scratch.mkdir(0o700)

    def _supervise(self, child: int, lifeline: socket.socket, listeners: list[int]) -> int | None:
        """Decides on each signal and new process, until the child exits or the harness lets go."""
        events = select.poll()
        for descriptor in (self._woken, lifeline.fileno(), *listeners):
            events.register(descriptor, select.POLLIN)
        tasks, most = 1, self._plan.limits.processes
        # The child is left unreaped, so that no other process can take its id before its group is killed.
        while not (ended := os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
            for descriptor, event in events.poll():
                if descriptor == lifeline.fileno():
                    return None
                if descriptor == self._woken:
                    os.read(self._woken, 4096)
                elif not event & select.POLLIN:
                    events.unregister(descriptor)
                elif request := syscalls.next_request(descriptor, _filter(self._plan)):
                    if request.kind == "spawn":
                        # Process ids, and the names read in counting, would carry its choices into the next process.
                        self.is_clean = False
                        tasks = (tasks if tasks < most else self._count_tasks()) + 1
                        syscalls.decide(descriptor, request, errno.EAGAIN * (tasks > most))
                    else:
                        syscalls.decide(descriptor, request, _refusal(request.target, child))
        return ended.si_status if ended.si_code == os.CLD_EXITED else 128 + ended.si_status

    def _count_tasks(self) -> int:
        tasks = 0
        for process in self.process.children(recursive=True):
            with suppress(psutil.Error):
                tasks += max(process.num_threads(), 1)
        return tasks

    def _end_tree(self, child: int) -> None:
        os.kill(child, signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0)
        with suppress(ChildProcessError):
            while True:
                # Only an unconfined process can have left the group.
                if not os.waitpid(-1, os.WNOHANG if self._plan.tier == "none" else 0)[0]:
                    for stray in self.process.children(recursive=True):
                        with suppress(psutil.Error):
                            stray.kill()
                    os.wait()


def _filter(plan: Plan) -> syscalls.Filter:
    return syscalls.build_filter(plan.tier == "namespaces")


def _become_submission(
    plan: Plan, scratch: Path, link: socket.socket, lifeline: socket.socket, to_keeper: socket.socket
) -> NoReturn:
    def confine() -> None:
        if plan.tier != "none":
            if plan.tier == "namespaces":
                namespaces.enter(scratch)
            libc.drop_privileges()
            if plan.tier == "landlock" or landlock.abi():
                landlock.restrict(plan.readable, scratch)
            socket.send_fds(to_keeper, [b"."], [_filter(plan).load()])
        to_keeper.shutdown(socket.SHUT_WR)
        lifeline.detach()
        os.closerange(3, link.fileno())
        os.closerange(link.fileno() + 1, 2**16)

    try:
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
        live(link, plan, scratch, confine)
    except Exception as error:
        lifeline.send(str(error).encode())
    finally:
        os._exit(1)


def _refusal(target: int, group: int) -> int:
    """The error for a signal to anything outside the group."""
    try:
        return 0 if target in (0, -group) or (target > 0 and os.getpgid(target) == group) else errno.EPERM
    except ProcessLookupError:
        return errno.ESRCH
