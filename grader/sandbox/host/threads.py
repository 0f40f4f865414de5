"""How the grader's processes share the cores."""

import os
import sys
from contextlib import suppress

# Numerical libraries get one thread each: the cores are for submissions, and results must not depend on them.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def use_batch_scheduling() -> None:
    """Puts this process and its forks under SCHED_BATCH, so that a message's receiver does not preempt its sender."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
