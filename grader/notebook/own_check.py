"""What the student's own check said. It earns no mark, but a failure here that was a pass there needs a person."""

import platform
import re
from contextlib import suppress

import msgspec
import numpy as np

from grader.notebook.program import output_text
from grader.notebook.work import Work

FORMAT = 1
RECORD = "self-check.json"

_PASSED = re.compile(r"^ *(?:✓|\?(?= \w+:? +(?:The )?form )) (\w+)[: ]", re.MULTILINE)


class OwnCheck(msgspec.Struct, frozen=True):
    """The record that `grade pack` puts into its zip."""

    format: int = FORMAT
    passed: tuple[str, ...] = ()
    versions: dict[str, str] = {}


def versions() -> dict[str, str]:
    """Of what decides most often whether the same code runs."""
    return {"Python": platform.python_version(), "NumPy": np.__version__}


def is_record(name: str) -> bool:
    return name.rpartition("/")[2] == RECORD


def own_check(work: Work) -> OwnCheck:
    """From that record, and from what the notebooks have stored: the outputs of `check()` and Python's version."""
    record = OwnCheck()
    for name in filter(is_record, work.files):
        with suppress(msgspec.MsgspecError, UnicodeError, RecursionError):
            record = msgspec.json.decode(work.files[name], type=OwnCheck)
    cells = [cell for program in work.programs for cell in program.cells if "check" in cell.source]
    printed = [name for cell in cells for output in cell.outputs for name in _PASSED.findall(output_text(output))]
    python = next((program.python for program in work.programs if program.python), None)
    stored = {"Python": python} if python else {}
    return OwnCheck(FORMAT, (*record.passed, *printed), stored | record.versions)
