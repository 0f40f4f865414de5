"""Keeps one submission loaded and ready for calls, and restarts its process when that hangs or dies."""

from collections.abc import Mapping
from typing import Self

from msgspec.structs import replace

from grader.notebook.place import Place
from grader.notebook.program import Unreadable
from grader.notebook.statements import IPYTHON_SYNTAX
from grader.sandbox.child.libraries import LIBRARIES, MAGICS
from grader.sandbox.child.plan import Plan
from grader.sandbox.host.connection import Connection, Stopped
from grader.sandbox.host.launch import Launcher
from grader.sandbox.protocol.messages import FileChunk, Load, Loaded, NeedsLibraries, Ready, Renew, Running

MAX_STOPPED_STATEMENTS = 20
# Once the top level has used this many time limits in all, each further statement gets a second at most.
_LOADING_LIMITS = 6
_LOADING_OVERTIME = 120
_ALL_LOADING_LIMITS = 60
_CHUNK = 2**22


class Runner:
    """One reading of a submission, loaded in a process. `spent` is what its other readings took to load."""

    def __init__(
        self, launcher: Launcher, plan: Plan, load: Load, files: Mapping[str, bytes], spent: float = 0
    ) -> None:
        has_magics = any(map(IPYTHON_SYNTAX.search, load.sources.values()))
        self._launcher = launcher
        self._plan = replace(plan, preload=(MAGICS,) * has_magics)
        self._load = load
        self._files = files
        self._stopped: dict[Place, str] = {}
        self._loading_seconds = self.all_loading_seconds = 0.0
        self._budget = _ALL_LOADING_LIMITS * max(plan.limits.seconds, 10) - spent
        self._connection: Connection | None = None
        self._renewable = False
        # No call has been made since loading or renewal.
        self.is_fresh = True
        self.is_repeatable = True

    def __enter__(self) -> Self:
        try:
            self.load()
        except BaseException:
            self.discard()
            raise
        return self

    def __exit__(self, *details: object) -> None:
        self.discard()

    def load(self) -> None:
        self.loaded = self._start()

    def connect(self, seconds: float, memory_mb: float | None = None) -> Connection:
        """The connection for the next calls, which share these limits. The submission is loaded again if need be."""
        if self._connection is None:
            self._start()
        assert self._connection
        self.is_fresh = False
        self._connection.start_clock(seconds, memory_mb)
        return self._connection

    def renew(self) -> None:
        """Replaces the worker, so that the next call meets no state from earlier ones."""
        if self._connection and self._renewable:
            try:
                self._connection.start_clock(self._plan.limits.seconds)
                self._connection.send(Renew())
                self._renewable = self._connection.expect(Ready).renewable
                self.is_fresh = True
                return
            except Stopped:
                pass
        self.discard()

    def discard(self) -> None:
        """Ends the process. The next call gets a new one, with a new scratch copy."""
        if self._connection:
            self.is_repeatable &= self._connection.is_repeatable
            self._connection.close()
        self._connection, self.is_fresh = None, True

    def _start(self) -> Loaded:
        """Loads the submission, again and again without each statement that had to be stopped."""
        for _ in range(MAX_STOPPED_STATEMENTS + 1):
            if self.all_loading_seconds > self._budget:
                raise Unreadable("It is slow to load, and has to be loaded so often that this takes too long.")
            self._connection = Connection(self._launcher.launch(self._plan), self._plan.limits)
            loaded = self._try_loading(self._connection)
            self.all_loading_seconds += self._connection.monitor.seconds
            if loaded:
                return loaded
            self._loading_seconds += self._connection.monitor.seconds
            self.discard()
        raise Unreadable(f"More than {MAX_STOPPED_STATEMENTS} statements at its top level hang or crash Python.")

    def _try_loading(self, connection: Connection) -> Loaded | None:
        """Returns None if it has to be tried again: with libraries preloaded, or without a statement."""
        seconds = self._plan.limits.seconds
        place = None
        try:
            for name, data in self._files.items():
                for start in range(0, len(data) or 1, _CHUNK):
                    connection.send(FileChunk(name, data[start : start + _CHUNK]))
            connection.send(replace(self._load, stopped=tuple(self._stopped.items())))
            while isinstance(message := connection.receive(), Running):
                if connection.overran and place:
                    self._stopped[place] = "ran out of time"
                overtime = self._loading_seconds + connection.monitor.seconds - _LOADING_LIMITS * seconds
                if overtime > _LOADING_OVERTIME:
                    raise Unreadable("Its top level does not come to an end.")
                place = message.place
                connection.allow(min(seconds, 1) if overtime > 0 else seconds)
            if isinstance(message, NeedsLibraries) and place is None:
                wanted = [name for name in LIBRARIES if name in message.libraries]
                self._plan = replace(self._plan, preload=(*(self._plan.preload or ()), *wanted))
                return None
            if not isinstance(message, Loaded):
                raise connection.protocol_error()
            if connection.overran and place:
                self._stopped[place] = "ran out of time"
            connection.allow(seconds)
            self._renewable = connection.expect(Ready).renewable
        except Stopped as stop:
            if place is None or place in self._stopped:
                raise Unreadable(f"It could not be loaded: it {stop}{stop.detail}.") from None
            self._stopped[place] = f"{stop}{stop.detail}"
            return None
        return message
