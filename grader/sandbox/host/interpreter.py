"""A submission's process as a fresh interpreter: for macOS and Windows."""

import _thread
import os
import socket
import sys
from pathlib import Path

import msgspec
import psutil

from grader.sandbox.child.lifetime import live, settle
from grader.sandbox.child.plan import Plan


def _end_with_harness(lifeline: int) -> None:
    """The harness holds the other end of the pipe for as long as it lives."""
    os.read(lifeline, 1)
    if sys.platform != "win32":
        os.killpg(0, 9)
    for child in psutil.Process().children(recursive=True):
        child.kill()
    os._exit(1)


def _link() -> socket.socket:
    if sys.platform == "win32":
        print(os.getpid(), flush=True)
        return socket.fromshare(bytes.fromhex(sys.stdin.buffer.readline().decode()))
    return socket.socket(fileno=int(sys.argv[1]))


if __name__ == "__main__":
    link = _link()
    plan = msgspec.json.decode(sys.stdin.buffer.readline(), type=Plan)
    # On Windows, loading a library can hang while a thread waits on the standard input itself.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Unlike a `Thread`, this does not count as one of the student's, which would rule out forking.
    _thread.start_new_thread(_end_with_harness, (lifeline,))
    settle(plan, scratch := Path(sys.argv[2]))
    live(link, plan, scratch)
