"""The main module of a submission's process when that is a fresh interpreter, as on macOS and Windows."""

import _thread
import os
import socket
import sys
from pathlib import Path

import msgspec
import psutil

from grader.sandbox.child.main import prepare_process, run_submission
from grader.sandbox.child.plan import Plan


def _exit_with_grader(pipe: int) -> None:
    """Kills this process and its children once the pipe closes, which it does when the grader exits."""
    os.read(pipe, 1)
    if sys.platform != "win32":
        os.killpg(0, 9)
    for child in psutil.Process().children(recursive=True):
        child.kill()
    os._exit(1)


def _data_socket() -> socket.socket:
    if sys.platform == "win32":
        print(os.getpid(), flush=True)
        return socket.fromshare(bytes.fromhex(sys.stdin.buffer.readline().decode()))
    return socket.socket(fileno=int(sys.argv[1]))


if __name__ == "__main__":
    data = _data_socket()
    plan = msgspec.json.decode(sys.stdin.buffer.readline(), type=Plan)
    # On Windows, loading a library can hang while a thread waits on the standard input itself.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Unlike a `Thread`, this does not count as one of the student's, which would rule out forking.
    _thread.start_new_thread(_exit_with_grader, (pipe,))
    prepare_process(plan, scratch := Path(sys.argv[2]))
    run_submission(data, plan, scratch)
