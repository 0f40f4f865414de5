"""In a self-check, denies what the autograder will deny, so that the student finds out now.

It is easy to get around, and is not confinement.
"""

import builtins
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from grader.sandbox.child.errors import SOURCES

_ALWAYS_THERE = {"IPython", "grader", "__main__", "submission"}
_PARTS_OF_MATPLOTLIB = {"mpl_toolkits", "pylab", "matplotlib_inline"}
_WRITING = os.O_WRONLY | os.O_RDWR


def simulate_limits(packages: tuple[str, ...], readable: tuple[str, ...], scratch: Path) -> None:
    allowed = {*packages, *sys.stdlib_module_names, *_ALWAYS_THERE}
    allowed |= _PARTS_OF_MATPLOTLIB if "matplotlib" in packages else set()
    writable = [scratch.resolve(), Path(os.devnull).resolve()]
    visible = [*writable, *(Path(path).resolve() for path in readable)]
    real_import = builtins.__import__

    def is_own(package: str) -> bool:
        spec = find_spec(package)
        places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
        return not spec or any(place and Path(place).resolve().is_relative_to(writable[0]) for place in places)

    def checked_import(name: str, *args: Any, **kwargs: Any) -> Any:
        package = name.partition(".")[0]
        is_absolute = len(args) < 4 or not args[3]
        by_student = sys._getframe(1).f_code.co_filename in SOURCES
        if by_student and is_absolute and package not in allowed and not is_own(package):
            message = f"No module named {package!r} among this sheet's packages ({', '.join(packages)})"
            raise ModuleNotFoundError(message, name=package)
        return real_import(name, *args, **kwargs)

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(args[0], int) and _on_behalf_of_student():
            path = Path(os.fsdecode(args[0]))
            folders = writable if args[2] & _WRITING else visible
            if not any(path.resolve().is_relative_to(folder) for folder in folders):
                raise PermissionError(f"when your work is marked, only its own folder is there, not {path}")
        elif event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(args[1], tuple)):
            raise PermissionError("when your work is marked, there is no network")

    builtins.__import__ = checked_import
    sys.addaudithook(audit)


def _on_behalf_of_student() -> bool:
    """Whether student code is opening the file, and not Python or matplotlib loading a module or a font."""
    frame = sys._getframe(2)
    while frame.f_code.co_filename not in SOURCES:
        module = str(frame.f_globals.get("__name__"))
        if not frame.f_back or module.startswith(("importlib", "matplotlib.font", "multiprocessing", "linecache")):
            return False
        frame = frame.f_back
    return True
