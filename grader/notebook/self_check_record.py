"""What the student's self-check reported. It earns no points, but a pass there that fails here is flagged."""

import platform
import re
from collections.abc import Mapping
from contextlib import suppress

import msgspec
import numpy as np

from grader.notebook.program import output_text
from grader.notebook.work import Work

FORMAT = 1
RECORD = "self-check.json"

# A line of `check()` for an exercise that passed, or that has the right form.
_PASSED = re.compile(r"^ *(?:✓|\?(?= \w+:? +(?:The )?form )) (\w+)[: ]", re.MULTILINE)


class SelfCheckRecord(msgspec.Struct, frozen=True):
    """The record that `grade pack` puts into its zip."""

    format: int = FORMAT
    passed: tuple[str, ...] = ()
    versions: dict[str, str] = {}


def versions() -> dict[str, str]:
    """The installed versions that most often decide whether the same code runs."""
    return {"Python": platform.python_version(), "NumPy": np.__version__}


def version_differences(other: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """(name, version here, other version) wherever the two differ by more than a patch release."""
    return [
        (name, here, other[name])
        for name, here in versions().items()
        if other.get(name, here).split(".")[:2] != here.split(".")[:2]
    ]


def is_record(name: str) -> bool:
    return name.rpartition("/")[2] == RECORD


def read_self_check(work: Work) -> SelfCheckRecord:
    """Combines the record from `grade pack` with the stored outputs of `check()` and a notebook's Python version."""
    record = SelfCheckRecord()
    for name in filter(is_record, work.files):
        with suppress(msgspec.MsgspecError, UnicodeError, RecursionError):
            record = msgspec.json.decode(work.files[name], type=SelfCheckRecord)
    cells = [cell for program in work.programs for cell in program.cells if "check" in cell.source]
    printed = [name for cell in cells for output in cell.outputs for name in _PASSED.findall(output_text(output))]
    python = next((program.python for program in work.programs if program.python), None)
    stored = {"Python": python} if python else {}
    return SelfCheckRecord(FORMAT, (*record.passed, *printed), stored | record.versions)
