"""The state behind the marking page: the latest results and decisions, and the upkeep of the reports."""

import threading
from dataclasses import replace

from grader.batch.graded import Graded, regrade
from grader.errors import UserError
from grader.gradebook.records import RUN, read_run
from grader.sheet.loading import load_reference
from grader.web.state import State, first_state

_QUIET_SECONDS = 60


class Session:
    """`news` is what the last regrade said, and `trouble` why the reports could not be written."""

    def __init__(self, graded: Graded) -> None:
        self.shows_names = False
        self.news = self.trouble = ""
        self._state = first_state(graded)
        self._stamp = self._run_stamp()
        self._reading, self._writing = threading.Lock(), threading.Lock()
        self._timer: threading.Timer | None = None

    def state(self) -> State:
        """Takes in whatever another tab, an import or a batch has done in the meantime."""
        with self._reading:
            graded = self._state.graded
            if (stamp := self._run_stamp()) != self._stamp and (run := read_run(graded.job.out)):
                if (run.term, run.sheet) != (graded.run.term, graded.run.sheet):
                    raise UserError(f"{graded.job.out} now holds another class's results. Start `grade mark` again.")
                graded = replace(graded, run=run, reference=load_reference(graded.reference.folder))
                self._state, self._stamp = first_state(graded), stamp
            self._state = self._state.with_decisions(graded.store.read(self._state.decisions))
            return self._state

    def changed(self) -> None:
        """The reports follow once the TA takes a break, since writing them would slow the keys down."""
        with self._reading:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_QUIET_SECONDS, self._publish_quietly)
            self._timer.daemon = True
            self._timer.start()

    def update(self, force: bool = False) -> None:
        """Brings the reports up to date, by grading again if a decision calls for that."""
        if self._timer:
            self._timer.cancel()
        with self._writing:
            state = self.state()
            if force or not state.is_current or not self._run_stamp():
                self.news = regrade(state.graded.course, state.graded.job)
            else:
                state.graded.publish()
            self.trouble = ""

    def _publish_quietly(self) -> None:
        with self._writing:
            try:
                self.state().graded.publish()
                self.trouble = ""
            except UserError as refusal:
                self.trouble = str(refusal)

    def _run_stamp(self) -> int:
        try:
            return (self._state.graded.job.out / RUN).stat().st_mtime_ns
        except OSError:
            return 0
