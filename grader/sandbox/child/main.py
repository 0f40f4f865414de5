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

from grader.sandbox.child import capture, simulated_limits
from grader.sandbox.child.calls import Calls
from grader.sandbox.child.errors import private_paths
from grader.sandbox.child.limits import limit_memory, set_hard_limits
from grader.sandbox.child.loader import Loader
from grader.sandbox.child.plan import Plan
from grader.sandbox.child.tracing import Forbidden
from grader.sandbox.protocol.channel import Channel
from grader.sandbox.protocol.messages import FileChunk, Load, Loaded, Ready, ToChild

_DECODER: msgspec.msgpack.Decoder[ToChild] = msgspec.msgpack.Decoder(ToChild)
# The exit code of a worker that was told to `Renew`.
_RENEWED = 117


def prepare_process(plan: Plan, scratch: Path) -> None:
    """Sets up folders, seeding and signals. A supervisor does this once for all its forks."""
    tempfile.tempdir = str(scratch / "tmp")
    os.environ.update(HOME=str(scratch), USERPROFILE=str(scratch), MPLCONFIGDIR=str(scratch / "matplotlib"))
    os.environ.update(dict.fromkeys(["TMPDIR", "TEMP", "TMP"], tempfile.tempdir))
    private_paths()
    sys.dont_write_bytecode = True
    if plan.forks:
        multiprocessing.set_start_method("fork", force=True)
    capture.prepare()


def run_submission(
    data: socket.socket, plan: Plan, scratch: Path, confine: Callable[[], None] = lambda: None
) -> NoReturn:
    channel = Channel(data, _DECODER)
    set_hard_limits(plan.most_memory_mb, plan.limits.scratch_mb)
    confine()
    # An open file carries locks and flags, so no two submissions share one.
    devnull = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(devnull, stream)
    (scratch / "tmp").mkdir()
    channel.send(Ready(renewable=False))
    try:
        loader, request = _unpack_submission(channel, plan, scratch / "submission")
        if plan.simulated_packages is not None:
            simulated_limits.simulate_limits(plan.simulated_packages, plan.readable, scratch)
        forbidden = Forbidden(request.forbid)
        capture.reset()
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


def _unpack_submission(channel: Channel[ToChild], plan: Plan, root: Path) -> tuple[Loader, Load]:
    while isinstance(message := channel.receive(), FileChunk):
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
    """Links the sheet's public data into the folder, without replacing any file of the student's."""
    for file in public.rglob("*"):
        target = folder / file.relative_to(public)
        if file.is_file() and not target.exists() and not folder.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            (os.link if sys.platform == "win32" else os.symlink)(file, target)


def _fork_workers() -> bool:
    """Forks a worker, and another after each `Renew`. Returns True in each worker, or False if it cannot fork.

    The parent stays as loading left it. If a worker dies, the parent exits with the same code.
    """
    assert sys.platform != "win32"
    try:
        while worker := os.fork():
            code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
            if code != _RENEWED:
                os._exit(code if code >= 0 else 128 - code)
    except OSError:
        return False
    return True
