"""The files `sheet.toml` and `course.toml`."""

import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

from grader.refusal import Refusal
from grader.sheet.outline import Limits
from grader.text import decode

T = TypeVar("T")


class SheetSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    introduction: str = ""
    packages: tuple[str, ...] = ("numpy", "scipy", "matplotlib")
    limits: Limits = Limits()


class CourseSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    term: str = "current"
    seed: str | int | None = None


def read_settings(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.convert(tomllib.loads(decode(path.read_bytes())), kind)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise Refusal(f"{path}: {error}. Correct the file and try again.") from None
