"""What the marking page keeps while it runs: the latest gradebook, and the upkeep of the reports."""

import threading
import time

from grader import pipeline
from grader.batch.jobs import Job
from grader.errors import UserError
from grader.gradebook.backups import back_up
from grader.gradebook.book import Gradebook
from grader.parallel import in_fresh_worker
from grader.web.state import State

_PAUSE_SECONDS = 3
_BACKUP_SECONDS = 60


def _regrade(job: Job) -> str:
    return "\n".join(line.text for line in pipeline.regrade(job).lines())


class Marking:
    """`news` is what the last regrade said, and `trouble` what went wrong in writing the reports."""

    def __init__(self, job: Job, book: Gradebook) -> None:
        self.shows_names = False
        self.news = self.trouble = ""
        self._state = State.of(job, book)
        self._reading, self._writing = threading.Lock(), threading.Lock()
        self._timer: threading.Timer | None = None
        self._next_backup = 0.0

    def state(self) -> State:
        """Takes in whatever another tab, an import or a batch has done in the meantime."""
        with self._reading:
            self._state = self._state.latest()
            return self._state

    def changed(self) -> None:
        """The reports follow once the TA pauses, since writing them would slow the keys down."""
        with self._reading:
            self._cancel_timer()
            self._timer = threading.Timer(_PAUSE_SECONDS, self._keep_up)
            self._timer.daemon = True
            self._timer.start()

    def regrade(self) -> None:
        with self._writing:
            self.news = in_fresh_worker(_regrade, self._state.job)
        self.changed()

    def finish(self) -> None:
        """Brings the reports up to date, and grades again if a decision calls for that."""
        self._cancel_timer()
        self.news = ""
        with self._writing:
            self.trouble = " ".join(pipeline.refresh(self._state.job))
        if not self.state().is_current:
            self.regrade()
            self._cancel_timer()

    def _keep_up(self) -> None:
        with self._writing:
            try:
                self.trouble = " ".join(pipeline.refresh(self._state.job))
                if time.monotonic() > self._next_backup:
                    self._next_backup = time.monotonic() + _BACKUP_SECONDS
                    back_up(self._state.job.store.path)
            except UserError as error:
                self.trouble = str(error)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
