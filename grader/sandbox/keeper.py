"""The parent of one submission's processes. It confines them, rations them, and outlives them all."""

import os
import select
import signal
import socket
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from grader.confinement import landlock, libc, namespaces, syscalls
from grader.sandbox.scratch import remove
from grader.worker.lifetime import live
from grader.worker.plan import Plan
from grader.worker.resources import use_private_semaphores


def keep(plan: Plan, root: Path, link: socket.socket, lifeline: socket.socket) -> NoReturn:
    """Tells the harness its id and the scratch folder, and later the exit code. Ends when the lifeline does."""
    scratch = Path(tempfile.mkdtemp(dir=root))
    try:
        lifeline.send(b"%d %s" % (os.getpid(), bytes(scratch)))
        libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)
        if plan.tier == "namespaces":
            namespaces.prepare()
        ours, theirs = socket.socketpair()
        if not (child := os.fork()):
            _become_submission(plan, scratch, link, lifeline, theirs)
        try:
            link.close()
            theirs.close()
            listeners = socket.recv_fds(ours, 1, 1)[1]
            if (code := _supervise(plan, child, lifeline, listeners)) is not None:
                lifeline.send(b"%d" % code)
        finally:
            _end_tree(child, is_one_group=plan.tier != "none")
    except Exception as error:
        with suppress(OSError):
            lifeline.send(str(error).encode())
    finally:
        remove(scratch)
        os._exit(0)


def _become_submission(
    plan: Plan, scratch: Path, link: socket.socket, lifeline: socket.socket, to_keeper: socket.socket
) -> NoReturn:
    def confine() -> None:
        if plan.tier != "none":
            if plan.tier == "namespaces":
                namespaces.enter(plan.readable, scratch, plan.limits.scratch_mb)
            libc.drop_privileges()
            if plan.tier == "landlock" or landlock.abi():
                landlock.restrict(plan.readable, scratch)
            listener = syscalls.build_filter(plan.tier == "namespaces").load()
            socket.send_fds(to_keeper, [b"."], [listener])
            use_private_semaphores()
        to_keeper.shutdown(socket.SHUT_WR)
        lifeline.detach()
        os.closerange(3, link.fileno())
        os.closerange(link.fileno() + 1, 2**16)

    try:
        os.setsid()
        libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
        live(link, plan, scratch, confine)
    except Exception as error:
        lifeline.send(str(error).encode())
    finally:
        os._exit(1)


def _supervise(plan: Plan, child: int, lifeline: socket.socket, listeners: list[int]) -> int | None:
    """Decides on each signal and new process, until the child exits or the harness lets go."""
    woken, wake = os.pipe2(os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    events = select.poll()
    for descriptor in (woken, lifeline.fileno(), *listeners):
        events.register(descriptor, select.POLLIN)
    tasks = 1
    # The child is left unreaped, so that no other process can take its id before its group is killed.
    while not (ended := os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
        for descriptor, event in events.poll():
            if descriptor == lifeline.fileno():
                return None
            if descriptor == woken:
                os.read(woken, 4096)
            elif not event & select.POLLIN:
                events.unregister(descriptor)
            elif request := syscalls.next_request(descriptor, syscalls.build_filter(plan.tier == "namespaces")):
                if request.kind == "spawn":
                    tasks = (tasks if tasks < plan.limits.processes else _count_tasks()) + 1
                    syscalls.decide(descriptor, request, tasks <= plan.limits.processes)
                else:
                    syscalls.decide(descriptor, request, _in_group(request.target, child))
    return ended.si_status if ended.si_code == os.CLD_EXITED else 128 + ended.si_status


def _count_tasks() -> int:
    tasks = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            tasks += max(process.num_threads(), 1)
    return tasks


def _in_group(target: int, group: int) -> bool:
    try:
        return target in (0, -group) or (target > 0 and os.getpgid(target) == group)
    except ProcessLookupError:
        return False


def _end_tree(child: int, is_one_group: bool) -> None:
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            for stray in [] if is_one_group else psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    stray.kill()
            os.wait()
