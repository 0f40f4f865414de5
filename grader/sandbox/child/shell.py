"""Stands in for `get_ipython()`. Magics that define things work; shell commands and the rest do nothing.

It also keeps `_` and `Out`, the values of the cells that end in an expression.
"""

import builtins
import importlib
import os
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

_PYLAB = "import numpy, matplotlib, numpy as np, matplotlib.pyplot as plt\nfrom pylab import *"


class Shell:
    def __init__(self, run_file: Callable[[Path, bool], None]) -> None:
        self._run_file = run_file
        self._value: object = None
        self._out: dict[int, object] = {}

    def install(self) -> None:
        vars(builtins).update(get_ipython=lambda: self, display=lambda *shown, **options: print(*shown), Out=self._out)
        sys.displayhook = partial(setattr, self, "_value")

    def end_cell(self, count: int) -> None:
        """After an expression that is the last statement of the cell with this execution count."""
        if self._value is not None:
            self._out[count] = self._value
            vars(builtins).update({"_": self._value, f"_{count}": self._value})

    def run_line_magic(self, name: str, line: str) -> Any:
        caller = sys._getframe(1)
        while caller.f_globals is globals() and caller.f_back:
            caller = caller.f_back
        match name:
            case "time":
                try:
                    code = compile(line.strip(), "<timed>", "eval")
                except SyntaxError:
                    code = compile(line.strip(), "<timed>", "exec")
                return eval(code, caller.f_globals, caller.f_locals)
            case "run":
                path = _file_named(line)
                self._run_file(path if path.is_file() else Path(f"{path}.py"), "-i" in line.split())
            case "pylab":
                exec(_PYLAB, caller.f_globals)
            case "cd":
                os.chdir(line.strip(" '\""))
            case "env" | "set_env" if setting := re.fullmatch(r"(\w+) *[= ] *(.*)", line.strip()):
                os.environ[setting[1]] = setting[2]
        return None

    def magic(self, line: str) -> Any:
        """The form in older exports of notebooks."""
        name, _, rest = line.lstrip("%").partition(" ")
        return self.run_line_magic(name, rest)

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        if name in ("writefile", "file"):
            with _file_named(line).open("a" if "-a" in line.split() else "w", encoding="utf-8") as file:
                file.write(cell)
            importlib.invalidate_caches()

    def system(self, command: str) -> None:
        pass

    def getoutput(self, command: str) -> NoReturn:
        raise PermissionError("shell commands do not run when work is marked")


def _file_named(line: str) -> Path:
    words = shlex.split(line.replace("\\", "/"), comments=True)
    return Path(next((word for word in words if not word.startswith("-")), ""))
