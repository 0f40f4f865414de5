"""The fork server: it imports libraries once, and forks a supervisor for each plan that the grader sends it.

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

import msgspec

from grader.sandbox.child.libraries import PYPLOT
from grader.sandbox.child.plan import Plan
from grader.sandbox.host.supervisor import run_supervisor
from grader.sandbox.host.threads import use_batch_scheduling
from grader.sandbox.isolation.tiers import TIERS

_MAX_PLAN = 2**17


def serve(requests: socket.socket, root: Path) -> None:
    prepared: set[str] = set()
    while True:
        request, descriptors, _, _ = socket.recv_fds(requests, _MAX_PLAN, 1)
        if not request:
            break
        plan = msgspec.msgpack.decode(request, type=Plan)
        if not prepared.issuperset([plan.tier, *(plan.preload or ())]):
            _prepare(plan)
            prepared.update([plan.tier, *(plan.preload or ())])
        if not os.fork():
            requests.close()
            run_supervisor(plan, root, socket.socket(fileno=descriptors[0]))
        os.close(descriptors[0])
        _reap(os.WNOHANG)
    # The grader has closed the socket, or died. Each supervisor notices that too, and cleans up.
    _reap(0)
    shutil.rmtree(root, ignore_errors=True)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _prepare(plan: Plan) -> None:
    """Loads what the plan needs. What fails here fails again in the submission's process, where it is reported."""
    with suppress(Exception):
        TIERS[plan.tier].prepare_server()
    for name in plan.preload or ():
        with suppress(Exception):
            importlib.import_module(name)
            if name == PYPLOT:
                _draw_once()
    gc.freeze()


def _draw_once() -> None:
    import matplotlib.pyplot as plt

    plt.plot([0, 1], label="fills matplotlib's caches")
    plt.legend()
    plt.tight_layout()
    plt.close()


if __name__ == "__main__":
    # A batch system ends a job by sending this to each of its processes. The server must stay to clean up.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    use_batch_scheduling()
    serve(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]))
    os._exit(0)
