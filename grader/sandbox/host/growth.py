"""How far a submission's memory grows during one call, by the counts of Linux, which it cannot change."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil


class Growth:
    """Measures from when it is made. Elsewhere than on Linux it finds none."""

    def __init__(self, processes: Callable[[], list[psutil.Process]]) -> None:
        self._processes = processes
        self._before: dict[int, dict[str, int]] = {}
        for process in processes() if psutil.LINUX else ():
            with suppress(OSError):
                Path(f"/proc/{process.pid}/clear_refs").write_bytes(b"5")  # The peak starts anew.
                self._before[process.pid] = _counts(process.pid)

    def bytes(self) -> int:
        """Pages of libraries do not count. All of a new process does; one that has ended is taken for its parent."""
        grown = 0
        for process in self._processes() if self._before else ():
            with suppress(OSError, KeyError):
                now = _counts(process.pid)
                before = self._before.get(process.pid, dict.fromkeys(now, 0))
                grown += max(now["VmHWM"] - before["VmHWM"] - now["RssFile"] + before["RssFile"], 0)
                grown += now["VmHWM"] * (now["children"] > before["children"])
        return grown


def _counts(pid: int) -> dict[str, int]:
    sizes = re.findall(rb"^(VmHWM|RssFile):\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE)
    faults_of_children = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[8])
    return {name.decode(): int(size) * 1024 for name, size in sizes} | {"children": faults_of_children}
