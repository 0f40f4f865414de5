"""Starts each submission's process as a fork of the warm server."""

import os
import socket
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

import msgspec

from grader.sandbox.host.launch import Launched, Launcher, LaunchFailed, environment, family, font_cache, python_command

# It would bring in NumPy, and the server should be starting by then.
if TYPE_CHECKING:
    from grader.sandbox.child.plan import Plan


@dataclass(frozen=True)
class _Keeper:
    """It serves the process that asked for it, its `owner`, for as long as the plan stays the same."""

    plan: "Plan"
    owner: int
    orders: socket.socket
    pid: int
    scratch: Path

    def serves(self, plan: "Plan") -> bool:
        is_warm = set(plan.preload or ()) <= set(self.plan.preload or ())
        is_alike = msgspec.structs.replace(plan, preload=self.plan.preload) == self.plan
        return self.owner == os.getpid() and is_warm and is_alike


class ForkServer(Launcher):
    """Forks of this object share the one server."""

    def __init__(self) -> None:
        super().__init__()
        self._idle: list[_Keeper] = []
        # Wherever Ctrl-C strikes, closing these ends every keeper.
        self._ends = WeakSet[socket.socket]()
        self._preloaded: tuple[str, ...] = ()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._server = subprocess.Popen(
                [*python_command("server"), str(theirs.fileno()), self.root],
                env=environment(self.root, font_cache()),
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def launch(self, plan: "Plan") -> Launched:
        keeper = self._idle_keeper(plan)
        if not (keeper and (ends := self._order(keeper))):
            keeper = self._new_keeper(plan)
            if not (ends := self._order(keeper)):
                raise LaunchFailed("the submission's keeper has died")
        link, lifeline = ends

        def ending(patience: float) -> int | None:
            lifeline.settimeout(patience)
            try:
                word = lifeline.recv(2**13, socket.MSG_PEEK)
            except (TimeoutError, BlockingIOError):
                return None
            if not word.isdigit():
                raise LaunchFailed(word.decode(errors="replace") or "the submission's keeper was killed")
            return int(word)

        def stop() -> None:
            link.close()
            lifeline.close()
            self._idle.append(keeper)

        return Launched(link, lambda: family(keeper.pid)[1:], keeper.scratch, ending, stop)

    def _order(self, keeper: _Keeper) -> tuple[socket.socket, socket.socket] | None:
        """The link and the lifeline of a new process, or None if the keeper has retired."""
        link, their_link = self._pair(socket.SOCK_STREAM)
        lifeline, their_lifeline = self._pair(socket.SOCK_SEQPACKET)
        with suppress(OSError):
            with their_link, their_lifeline:
                socket.send_fds(keeper.orders, [b"."], [their_link.fileno(), their_lifeline.fileno()])
            if lifeline.recv(1):
                return link, lifeline
        for end in (link, lifeline, keeper.orders):
            end.close()
        return None

    def _pair(self, kind: socket.SocketKind) -> tuple[socket.socket, socket.socket]:
        ours, theirs = socket.socketpair(type=kind)
        self._ends.add(ours)
        return ours, theirs

    def _idle_keeper(self, plan: "Plan") -> _Keeper | None:
        with suppress(IndexError):
            if (keeper := self._idle.pop()).serves(plan):
                return keeper
            keeper.orders.close()
        return None

    def _new_keeper(self, plan: "Plan") -> _Keeper:
        self._preloaded = (*dict.fromkeys([*self._preloaded, *(plan.preload or ())]),)
        plan = msgspec.structs.replace(plan, preload=self._preloaded)
        orders, theirs = self._pair(socket.SOCK_SEQPACKET)
        word = b""
        with theirs, suppress(OSError):
            socket.send_fds(self._control, [msgspec.msgpack.encode(plan)], [theirs.fileno()])
            theirs.close()
            word = orders.recv(2**13)
        pid, _, scratch = word.partition(b" ")
        if not pid.isdigit():
            orders.close()
            raise LaunchFailed(word.decode(errors="replace") or "the server that starts submissions has died")
        return _Keeper(plan, os.getpid(), orders, int(pid), Path(os.fsdecode(scratch)))

    def close(self) -> None:
        for end in [*self._ends, self._control]:
            end.close()
        with suppress(subprocess.TimeoutExpired):
            self._server.wait(10)
        self._server.kill()
