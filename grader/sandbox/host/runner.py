"""Keeps one submission loaded and ready for calls, through whatever it does to its process."""

from collections.abc import Mapping
from typing import Self

from msgspec.structs import replace

from grader.notebook.program import Unreadable
from grader.notebook.statements import IPYTHON_SYNTAX
from grader.sandbox.child.libraries import LIBRARIES, MAGICS
from grader.sandbox.child.plan import Plan
from grader.sandbox.host.launch import Launcher
from grader.sandbox.host.session import Session, Stopped
from grader.sandbox.protocol.messages import File, Load, Loaded, Place, Ready, Renew, Running, Wants

MAX_STOPPED_STATEMENTS = 20
# Once the top level has used this many time limits in all, each further statement gets a second at most.
_LOADING_LIMITS = 6
_LOADING_OVERTIME = 120
_ALL_LOADING_LIMITS = 60
_CHUNK = 2**22


class Runner:
    def __init__(
        self, launcher: Launcher, plan: Plan, load: Load, files: Mapping[str, bytes], spent: float = 0
    ) -> None:
        """`spent` is the time that other runners have used to load the same submission."""
        has_magics = any(map(IPYTHON_SYNTAX.search, load.sources.values()))
        self._launcher = launcher
        self._plan = replace(plan, preload=(MAGICS,) * has_magics)
        self._load = load
        self._files = files
        self._stopped: dict[Place, str] = {}
        self._loading_seconds = self.all_loading_seconds = 0.0
        self._budget = _ALL_LOADING_LIMITS * max(plan.limits.seconds, 10) - spent
        self._session: Session | None = None
        self._renewable = False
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

    def session(self) -> Session:
        if self._session is None:
            self._start()
        assert self._session
        self.is_fresh = False
        return self._session

    def renew(self) -> None:
        """The next call goes to a worker that has served no other."""
        if self._session and self._renewable:
            try:
                self._session.begin(self._plan.limits.seconds)
                self._session.send(Renew())
                self._renewable = self._session.expect(Ready).renewable
                self.is_fresh = True
                return
            except Stopped:
                pass
        self.discard()

    def discard(self) -> None:
        """The next call starts over, with a new process and a new scratch copy."""
        if self._session:
            self.is_repeatable &= self._session.is_repeatable
            self._session.close()
        self._session, self.is_fresh = None, True

    def _start(self) -> Loaded:
        """Loads the submission, again and again without each statement that had to be stopped."""
        for _ in range(MAX_STOPPED_STATEMENTS + 1):
            if self.all_loading_seconds > self._budget:
                raise Unreadable("It is slow to load, and has to be loaded so often that this takes too long.")
            self._session = Session(self._launcher.launch(self._plan), self._plan.limits)
            loaded = self._try_loading(self._session)
            self.all_loading_seconds += self._session.watch.seconds
            if loaded:
                return loaded
            self._loading_seconds += self._session.watch.seconds
            self.discard()
        raise Unreadable(f"More than {MAX_STOPPED_STATEMENTS} statements at its top level hang or crash Python.")

    def _try_loading(self, session: Session) -> Loaded | None:
        seconds = self._plan.limits.seconds
        place = None
        try:
            for name, data in self._files.items():
                for start in range(0, len(data) or 1, _CHUNK):
                    session.send(File(name, data[start : start + _CHUNK]))
            session.send(replace(self._load, stopped=tuple(self._stopped.items())))
            while isinstance(message := session.receive(), Running):
                if session.overran and place:
                    self._stopped[place] = "ran out of time"
                overtime = self._loading_seconds + session.watch.seconds - _LOADING_LIMITS * seconds
                if overtime > _LOADING_OVERTIME:
                    raise Unreadable("Its top level does not come to an end.")
                place = message.place
                session.allow(min(seconds, 1) if overtime > 0 else seconds)
            if isinstance(message, Wants) and place is None:
                wanted = [name for name in LIBRARIES if name in message.libraries]
                self._plan = replace(self._plan, preload=(*(self._plan.preload or ()), *wanted))
                return None
            if not isinstance(message, Loaded):
                raise session.broken()
            if session.overran and place:
                self._stopped[place] = "ran out of time"
            session.allow(seconds)
            self._renewable = session.expect(Ready).renewable
        except Stopped as stop:
            if place is None or place in self._stopped:
                raise Unreadable(f"It could not be loaded: it {stop}{stop.detail}.") from None
            self._stopped[place] = f"{stop}{stop.detail}"
            return None
        return message
