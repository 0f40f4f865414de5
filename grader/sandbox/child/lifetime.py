"""A submission's process from start to end: copy the files, load the code, then serve calls."""

import multiprocessing
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import msgspec

from grader.sandbox.child import simulated_limits, supervision
from grader.sandbox.child.calls import Calls
from grader.sandbox.child.errors import private_paths
from grader.sandbox.child.forbidden import Forbidden
from grader.sandbox.child.loader import Loader
from grader.sandbox.child.plan import Plan
from grader.sandbox.child.resources import limit_memory, set_hard_limits
from grader.sandbox.protocol.channel import Channel
from grader.sandbox.protocol.messages import File, Load, Loaded, Ready, ToWorker

FROM_HARNESS: msgspec.msgpack.Decoder[ToWorker] = msgspec.msgpack.Decoder(ToWorker)
_RENEWED = 117


def settle(plan: Plan, scratch: Path) -> None:
    """The part of the set-up that a process can do once for all the submissions that are forks of it."""
    tempfile.tempdir = str(scratch / "tmp")
    os.environ.update(HOME=str(scratch), USERPROFILE=str(scratch), MPLCONFIGDIR=str(scratch / "matplotlib"))
    os.environ.update(dict.fromkeys(["TMPDIR", "TEMP", "TMP"], tempfile.tempdir))
    private_paths()
    sys.dont_write_bytecode = True
    if plan.forks:
        multiprocessing.set_start_method("fork", force=True)
    supervision.prepare()


def live(link: socket.socket, plan: Plan, scratch: Path, confine: Callable[[], None] = lambda: None) -> NoReturn:
    channel = Channel(link, FROM_HARNESS)
    set_hard_limits(plan.most_memory_mb, plan.limits.scratch_mb)
    confine()
    # An open file carries locks and flags, so no two submissions share one.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    (scratch / "tmp").mkdir()
    channel.send(Ready(renewable=False))
    try:
        loader, request = _unpack_submission(channel, plan, scratch / "submission")
        if plan.simulated_packages is not None:
            simulated_limits.simulate_limits(plan.simulated_packages, plan.readable, scratch)
        forbidden = Forbidden(request.forbid)
        supervision.reset()
        limit_memory(plan.limits.memory_mb)
        channel.send(loaded := loader.load(plan.preload))
        if not isinstance(loaded, Loaded):
            os._exit(0)
        # A fork would leave the threads behind, and with them any pool that the answers use.
        renewable = plan.forks and bool(loaded.stateful) and threading.active_count() == 1 and _fork_workers()
        channel.send(Ready(renewable))
        make_lock = multiprocessing.RLock if plan.forks else threading.RLock
        Calls(channel, loader.namespaces, request.answers, forbidden, make_lock).serve()
        os._exit(_RENEWED)
    finally:
        os._exit(1)


def _unpack_submission(channel: Channel[ToWorker], plan: Plan, root: Path) -> tuple[Loader, Load]:
    while isinstance(message := channel.receive(), File):
        (root / message.path).parent.mkdir(parents=True, exist_ok=True)
        with (root / message.path).open("ab") as file:
            file.write(message.content)
    assert isinstance(message, Load)
    folder = (root / message.main).parent
    folder.mkdir(parents=True, exist_ok=True)
    if plan.data:
        _link_data(Path(plan.data), folder / "data")
    os.chdir(folder)
    sys.argv = [Path(message.main).name]
    return Loader(message, root, channel.send), message


def _link_data(public: Path, folder: Path) -> None:
    """Fills in the public data around any files of the student's own."""
    for file in public.rglob("*"):
        target = folder / file.relative_to(public)
        if file.is_file() and not target.exists() and not folder.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            (os.link if sys.platform == "win32" else os.symlink)(file, target)


def _fork_workers() -> bool:
    """Returns in each new worker. The parent stays as loading left it, and dies the way a worker dies."""
    assert sys.platform != "win32"
    try:
        while worker := os.fork():
            code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
            if code != _RENEWED:
                os._exit(code if code >= 0 else 128 - code)
    except OSError:
        return False
    return True
