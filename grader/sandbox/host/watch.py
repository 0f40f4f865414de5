"""Holds a submission's whole process tree to its limits, from the outside."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from grader.sandbox.host import scratch
from grader.sandbox.host.launch import Launched

TICK = 0.05
# Sleeping and waiting count for this share of their length. Waiting for a core or for us counts for nothing.
_IDLE_SHARE = 1 / 3
_LAST_RESORT = 100
# What a call to or from the harness may cost the submission's process in packing and sending, and all of them.
_CROSSING_SECONDS, _ALL_CROSSINGS_SECONDS = 2.5e-4, 15
_LIBRARIES_MB = 300


@dataclass(frozen=True)
class Usage:
    cpu: dict[int, float]
    is_running: bool
    tasks: int
    resident: int


class Watch:
    """Measures time used since it was made. It first looks after a tick, so quick code costs it nothing."""

    def __init__(self, launched: Launched, memory_mb: float, scratch_mb: float, processes: int) -> None:
        self._launched = launched
        self._limits = memory_mb, scratch_mb, processes
        self._started = self._looked = time.monotonic()
        self._cpu: dict[int, float] | None = None
        self.cpu_seconds = 0.0
        self._idle_seconds = self._refunded = 0.0

    @property
    def seconds(self) -> float:
        used = self.cpu_seconds + _IDLE_SHARE * self._idle_seconds
        # Work spread over processes too short-lived to be seen still has to end.
        return max(used, (time.monotonic() - self._started) / _LAST_RESORT)

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._looked >= TICK

    def lend(self, seconds: float) -> None:
        """Counts what the harness spent on a function that the submission called."""
        self.cpu_seconds += seconds

    def cross(self) -> None:
        """The work of getting a call across is ours. The bound on that is what ends an endless loop of calls."""
        if self._refunded < _ALL_CROSSINGS_SECONDS:
            self._refunded += _CROSSING_SECONDS
            self.cpu_seconds -= _CROSSING_SECONDS

    def look(self, is_silent: bool = False) -> str | None:
        """Updates the time used, and names any other limit that is exceeded.

        A process sleeps on its own account only if it `is_silent`: we have waited a tick for it, in vain.
        """
        processes = self._launched.processes()
        usage = _usage(processes)
        self._looked = time.monotonic()
        if self._cpu is not None:
            spent = sum(max(cpu - self._cpu.get(pid, 0), 0) for pid, cpu in usage.cpu.items())
            self.cpu_seconds += spent
            if is_silent and not usage.is_running:
                self._idle_seconds += max(TICK - spent, 0)
        self._cpu = (self._cpu or {}) | usage.cpu
        memory_mb, scratch_mb, most_tasks = self._limits
        memory = (memory_mb + _LIBRARIES_MB) * 2**20
        if usage.resident > memory and sum(map(_own_share, processes)) > memory:
            return f"used more than {memory_mb:g} MB of memory"
        if usage.tasks > 2 * most_tasks:
            return f"started more than {most_tasks} processes or threads"
        if scratch.exceeds(self._launched.scratch, scratch_mb * 2**20, scratch.deleted_bytes(list(usage.cpu))):
            return f"wrote more than {scratch_mb:g} MB, or too many files"
        return None


def _usage(processes: list[psutil.Process]) -> Usage:
    cpu, is_running, tasks, resident = {}, False, 0, 0
    for process in processes:
        with suppress(psutil.Error), process.oneshot():
            times, threads = process.cpu_times(), process.num_threads()
            cpu[process.pid] = times.user + times.system
            tasks += threads
            resident += process.memory_info().rss
            is_running = is_running or _is_running(process, threads)
    return Usage(cpu, is_running, tasks, resident)


def _is_running(process: psutil.Process, threads: int) -> bool:
    """Only Linux tells a process that waits for a core from one that sleeps."""
    if not psutil.LINUX:
        return False
    tasks = [process]
    if threads > 1:
        with suppress(OSError):
            tasks = [psutil.Process(int(task.name)) for task in Path(f"/proc/{process.pid}/task").iterdir()]
    return any(task.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for task in tasks)


def _own_share(process: psutil.Process) -> int:
    """Forks share most of their pages, which must count once."""
    with suppress(psutil.Error):
        with suppress(psutil.AccessDenied, OSError):
            memory = process.memory_full_info()
            return int(getattr(memory, "pss", memory.uss))
        return int(process.memory_info().rss)
    return 0
