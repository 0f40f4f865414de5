"""Measures the time, memory and files of a submission's whole process tree, from outside."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from grader.sandbox.host.launch import Child
from grader.sandbox.isolation import scratch

POLL_SECONDS = 0.05
# Sleeping and waiting count for this share of their length. Waiting for a core or for the grader counts for nothing.
_IDLE_SHARE = 1 / 3
# At least one second in this many of wall time counts.
_WALL_TIME_FACTOR = 100
# The time refunded for packing and sending one call to or from the grader, and for all calls together.
_REFUND_SECONDS, _MAX_REFUND_SECONDS = 2.5e-4, 15
_LIBRARIES_MB = 300


@dataclass(frozen=True)
class _Usage:
    cpu: dict[int, float]
    is_running: bool
    tasks: int
    resident: int


class Monitor:
    """The time used since it was made. The first poll is due after `POLL_SECONDS`, so quick code is never polled."""

    def __init__(self, child: Child, memory_mb: float, scratch_mb: float, processes: int) -> None:
        self._child = child
        self._limits = memory_mb, scratch_mb, processes
        self._started = self._polled = time.monotonic()
        self._cpu: dict[int, float] | None = None
        self.cpu_seconds = 0.0
        self._idle_seconds = self._refunded = 0.0

    @property
    def seconds(self) -> float:
        used = self.cpu_seconds + _IDLE_SHARE * self._idle_seconds
        # Work spread over processes too short-lived to be seen still has to end.
        return max(used, (time.monotonic() - self._started) / _WALL_TIME_FACTOR)

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._polled >= POLL_SECONDS

    def charge(self, seconds: float) -> None:
        """Adds the time that the grader spent in a callback."""
        self.cpu_seconds += seconds

    def refund_call(self) -> None:
        """Takes off the cost of transferring one call. The total is capped, so an endless loop of calls times out."""
        if self._refunded < _MAX_REFUND_SECONDS:
            self._refunded += _REFUND_SECONDS
            self.cpu_seconds -= _REFUND_SECONDS

    def poll(self, is_silent: bool = False) -> str | None:
        """Updates the time used, and names any other limit that is exceeded.

        Sleep is counted only if the process `is_silent`, which means that the grader has waited for it in vain.
        """
        processes = self._child.processes()
        usage = _usage(processes)
        self._polled = time.monotonic()
        if self._cpu is not None:
            spent = sum(max(cpu - self._cpu.get(pid, 0), 0) for pid, cpu in usage.cpu.items())
            self.cpu_seconds += spent
            if is_silent and not usage.is_running:
                self._idle_seconds += max(POLL_SECONDS - spent, 0)
        self._cpu = (self._cpu or {}) | usage.cpu
        memory_mb, scratch_mb, most_tasks = self._limits
        memory = (memory_mb + _LIBRARIES_MB) * 2**20
        if usage.resident > memory and sum(map(_proportional_memory, processes)) > memory:
            return f"used more than {memory_mb:g} MB of memory"
        if usage.tasks > 2 * most_tasks:
            return f"started more than {most_tasks} processes or threads"
        if scratch.exceeds(self._child.scratch, scratch_mb * 2**20, scratch.deleted_bytes(list(usage.cpu))):
            return f"wrote more than {scratch_mb:g} MB, or too many files"
        return None


def _usage(processes: list[psutil.Process]) -> _Usage:
    cpu, is_running, tasks, resident = {}, False, 0, 0
    for process in processes:
        with suppress(psutil.Error), process.oneshot():
            times, threads = process.cpu_times(), process.num_threads()
            cpu[process.pid] = times.user + times.system
            tasks += threads
            resident += process.memory_info().rss
            is_running = is_running or _is_running(process, threads)
    return _Usage(cpu, is_running, tasks, resident)


def _is_running(process: psutil.Process, threads: int) -> bool:
    """Whether it runs or waits for a core. Only Linux can tell that from sleeping."""
    if not psutil.LINUX:
        return False
    tasks = [process]
    if threads > 1:
        with suppress(OSError):
            tasks = [psutil.Process(int(task.name)) for task in Path(f"/proc/{process.pid}/task").iterdir()]
    return any(task.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for task in tasks)


def _proportional_memory(process: psutil.Process) -> int:
    """Its memory in bytes, with shared pages divided among the forks that share them."""
    with suppress(psutil.Error):
        with suppress(psutil.AccessDenied, OSError):
            memory = process.memory_full_info()
            return int(getattr(memory, "pss", memory.uss))
        return int(process.memory_info().rss)
    return 0


class MemoryGrowth:
    """How far the processes' peak memory has grown since this was made, by Linux's own counts. Elsewhere it is 0."""

    def __init__(self, processes: Callable[[], list[psutil.Process]]) -> None:
        self._processes = processes
        self._before: dict[int, dict[str, int]] = {}
        for process in processes() if psutil.LINUX else ():
            with suppress(OSError):
                Path(f"/proc/{process.pid}/clear_refs").write_bytes(b"5")  # Resets the peak.
                self._before[process.pid] = _memory_counts(process.pid)

    def bytes(self) -> int:
        """The growth, without libraries' pages. A new process counts in full; one that has ended, as its parent."""
        grown = 0
        for process in self._processes() if self._before else ():
            with suppress(OSError, KeyError):
                now = _memory_counts(process.pid)
                before = self._before.get(process.pid, dict.fromkeys(now, 0))
                grown += max(now["VmHWM"] - before["VmHWM"] - now["RssFile"] + before["RssFile"], 0)
                grown += now["VmHWM"] * (now["children"] > before["children"])
        return grown


def _memory_counts(pid: int) -> dict[str, int]:
    sizes = re.findall(rb"^(VmHWM|RssFile):\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE)
    faults_of_children = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[8])
    return {name.decode(): int(size) * 1024 for name, size in sizes} | {"children": faults_of_children}
