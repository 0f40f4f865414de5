"""Reads and validates `sheet.toml` and `course.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from grader.errors import UserError
from grader.sheet.deadline import Deadline
from grader.sheet.outline import Limits
from grader.text import decode

T = TypeVar("T")


class SheetSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    introduction: str = ""
    packages: tuple[str, ...] = ("numpy", "scipy", "matplotlib")
    limits: Limits = Limits()
    max_group_size: Annotated[int, msgspec.Meta(ge=1, le=50)] = 1
    deadline: Deadline | None = None
    example_deadline: Deadline | None = None


class MailSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    server: str = ""
    sender: str = ""
    user: str = ""
    token_command: str = ""


class CourseSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    term: str | int = "current"
    seed: str | int | None = None
    staff: tuple[str, ...] = ()
    mail: MailSettings = MailSettings()


def read_settings(path: Path, kind: type[T]) -> T:
    text = ""
    try:
        text = decode(path.read_bytes())
        return msgspec.convert(tomllib.loads(text), kind)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise UserError(f"{path}{_line(text, str(error))}: {error}. Correct the file and try again.") from None


def _line(text: str, message: str) -> str:
    """ ", line 7" for the setting that a validation message names, or nothing if it is not found."""
    named = re.search(r"unknown field `([^`]+)`|(\w+)(?:\[\d+])?`$", message)
    found = named and re.search(rf"^[ \t[]*{re.escape(named[1] or named[2])}\b", text, re.MULTILINE)
    return f", line {text.count(chr(10), 0, found.start()) + 1}" if found else ""
