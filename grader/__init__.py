"""The names in `grader.api`. They load on first use, since `grade` has to configure NumPy before importing it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        return getattr(import_module("grader.api"), name)
