"""The warm server: it imports the libraries once, then forks a keeper for each marker.

It is started by exec with a clean environment, so no fork of it can find a solution in its memory.
"""

import gc
import importlib
import multiprocessing.synchronize  # noqa: F401 - each fork would import it anew
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from threading import RLock

import msgspec
import numpy as np

from grader.notebook.statements import statements
from grader.sandbox.child.calls import Calls
from grader.sandbox.child.forbidden import Forbidden
from grader.sandbox.child.libraries import PYPLOT, libraries_for
from grader.sandbox.child.lifetime import FROM_HARNESS
from grader.sandbox.child.plan import Plan
from grader.sandbox.child.slicing import slice_for
from grader.sandbox.host.supervisor import keep
from grader.sandbox.host.threads import take_turns
from grader.sandbox.isolation.syscalls import build_filter
from grader.sandbox.protocol.channel import Channel
from grader.sandbox.protocol.messages import Call, Renew, Series
from grader.values.plain import Function
from grader.values.wire import pack

MAX_PLAN = 2**17
_REHEARSALS = 10
_SAMPLE = """import numpy as np
def f(X, y, lam):
    w = np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)
    return w, np.mean(np.abs(X @ w - y) ** 2) / np.sqrt(np.sum(np.exp(w)))
"""


def serve(control: socket.socket, root: Path) -> None:
    tried: set[str] = set()
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, MAX_PLAN, 1)
        if not request:
            break
        plan = msgspec.msgpack.decode(request, type=Plan)
        if not tried.issuperset([plan.tier, *(plan.preload or ())]):
            _warm_up(plan)
            tried.update([plan.tier, *(plan.preload or ())])
        if not os.fork():
            control.close()
            keep(plan, root, socket.socket(fileno=descriptors[0]))
        os.close(descriptors[0])
        _reap(os.WNOHANG)
    # The harness is gone, in good order or not. Each keeper notices that too, and cleans up.
    _reap(0)
    shutil.rmtree(root, ignore_errors=True)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _warm_up(plan: Plan) -> None:
    """Whatever fails here fails again in the submission's process, where it can be reported."""
    with suppress(Exception):
        if plan.tier != "none":
            build_filter(plan.tier == "namespaces")
    for name in plan.preload or ():
        with suppress(Exception):
            importlib.import_module(name)
            if name == PYPLOT:
                _draw_once()
    for _ in range(_REHEARSALS):
        _rehearse()
    gc.freeze()


def _rehearse() -> None:
    """Python fills its caches and specialises its code on first use, which each fork would otherwise pay for."""
    found = list(statements("a warm-up", "<warm-up>", _SAMPLE))
    slice_for(["f"], found, helpers=())
    libraries_for([_SAMPLE, *map(str, Path(__file__).parent.rglob("*"))])
    namespace: dict[str, Function] = {}
    for statement in found:
        exec(statement.compiled, namespace)
    call = Call("f", pack(((np.eye(2), np.ones(2), 0.5), {}), id))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        for message in (Series((call,) * 3), Renew()):
            Channel(ours, FROM_HARNESS).send(message)
        Calls(Channel(theirs, FROM_HARNESS), [namespace], (), Forbidden(()), RLock).serve()


def _draw_once() -> None:
    import matplotlib.pyplot as plt

    plt.plot([0, 1], label="fills matplotlib's caches")
    plt.legend()
    plt.tight_layout()
    plt.close()


if __name__ == "__main__":
    # A batch system ends a job by sending this to each of its processes. The server must stay to clean up.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    take_turns()
    serve(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]))
    os._exit(0)
