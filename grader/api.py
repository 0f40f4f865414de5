"""Everything that a sheet's author imports, and `check` for students."""

from grader.handout.in_notebook import check
from grader.sheet.authoring import alternative, answer, exercise, given, mistake, public_data, written
from grader.sheet.cases import Case, Group, SecretCase
from grader.sheet.probing import Wrong, numbers, plotted, within_memory, within_seconds, within_steps

__all__ = [
    "Case",
    "Group",
    "SecretCase",
    "Wrong",
    "alternative",
    "answer",
    "check",
    "exercise",
    "given",
    "mistake",
    "numbers",
    "plotted",
    "public_data",
    "within_memory",
    "within_seconds",
    "within_steps",
    "written",
]
