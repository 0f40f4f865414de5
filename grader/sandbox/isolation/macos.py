"""The profile for macOS's `sandbox-exec`."""

from collections.abc import Iterable
from pathlib import Path

_PROFILE = """(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version") (sysctl-name "kern.hostname") (sysctl-name "kern.argmax")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.maxfilesperproc") (sysctl-name "kern.sysv.semmns"))
(allow file-read* (literal "/"))
(allow file-read* file-write* (literal "/dev/null") (subpath (param "SCRATCH")))
"""


def sandboxed(command: list[str], readable: Iterable[str], scratch: Path) -> list[str]:
    """Paths go in as parameters, so no file name can change the profile."""
    paths = {f"READ{n}": Path(path).resolve() for n, path in enumerate(readable)}
    rules = "".join(f'(allow file-read* file-map-executable (subpath (param "{name}")))\n' for name in paths)
    parameters = [f"-D{name}={path}" for name, path in (paths | {"SCRATCH": scratch.resolve()}).items()]
    return ["/usr/bin/sandbox-exec", *parameters, "-p", _PROFILE + rules, *command]
