"""Unpacks zip, tar and 7z archives into a folder of ours, or refuses them whole."""

import io
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from grader.inbox.tree import Refused, is_clutter, safe_name
from grader.machine import check_room

MAX_MEMBERS = 100_000
MAX_FOLDERS = 40
UNPACKED_MEGABYTES = 200
UNPACKED_FACTOR = 20

_SUFFIX = re.compile(r"\.(zip|7z|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"\.(rar|zipx|sitx?|dmg|iso|cab|tar\.zst|pst|ost|olm)$", re.IGNORECASE)
_UTF8, _ENCRYPTED = 0x800, 0x1
_SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c"
_SEVEN_ZIP_SECONDS, _SEVEN_ZIP_BYTES_A_SECOND = 20, 10 * 2**20
_HAS_PASSWORD = "The archive is encrypted. Unpack it yourself, or ask for it without a password."


@dataclass
class Allowance:
    """What an archive may still unpack, together with all the archives inside it."""

    size: int
    members: int = MAX_MEMBERS


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    is_plain: bool
    open: Callable[[], IO[bytes] | None]


def archive_stem(name: str) -> str | None:
    """An archive's name without its extension, or None for any other file."""
    return name[: match.start()] if (match := _SUFFIX.search(name) or _UNSUPPORTED.search(name)) else None


def allowance(archive: Path) -> Allowance:
    return Allowance(max(UNPACKED_MEGABYTES * 2**20, UNPACKED_FACTOR * archive.stat().st_size))


def unpack(archive: Path, name: str, target: Path, shared: Allowance) -> None:
    """Every header is checked before anything is written. Of clutter only the name is kept."""
    room = min(shared.size, allowance(archive).size)
    try:
        with archive.open("rb") as stream:
            if (start := stream.read(6)).startswith(b"PK"):
                with zipfile.ZipFile(stream) as zipped:
                    return _write(_within(_zip_members(zipped), room, shared), target)
        if start == _SEVEN_ZIP:
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                return _write(_within(_7z_members(archive, Path(folder), room, shared.members), room, shared), target)
        if unsupported := _UNSUPPORTED.search(name):
            raise Refused(
                f"A {unsupported[0].lower()} file cannot be opened. Unpack it yourself, or ask for a zip.", "format"
            )
        with tarfile.open(archive) as tarred:
            return _write(_within(_tar_members(tarred), room, shared), target)
    except Refused:
        raise
    except NotImplementedError:
        raise Refused(
            "The archive is compressed in a way that cannot be opened. Unpack it yourself.", "format"
        ) from None
    except Exception as error:
        check_room(error)
        kind = "7z" if name.lower().endswith(".7z") else "zip or tar"
        raise Refused(f"The archive is damaged, or is no {kind} archive. Ask for it again.", "damaged") from None


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for info in archive.infolist():
        if info.flag_bits & _ENCRYPTED:
            raise Refused(_HAS_PASSWORD, "password")
        name = info.filename
        if not info.flag_bits & _UTF8:
            # macOS writes UTF-8 without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if not name.endswith(("/", "\\")):
            yield _Member(name, info.file_size, not stat.S_ISLNK(info.external_attr >> 16), partial(archive.open, info))


def _tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    for info in archive:
        name = f"{info.name}/" if info.isdir() else info.name
        yield _Member(name, info.size, info.isfile(), partial(archive.extractfile, info))


def _7z_members(archive: Path, folder: Path, room: int, most: int) -> Iterator[_Member]:
    """Their contents wait in `folder`, unless they are past a limit."""
    command = [sys.executable, "-P", Path(__file__).with_name("sevenzip.py"), archive, folder, room, most]
    seconds = _SEVEN_ZIP_SECONDS + room / _SEVEN_ZIP_BYTES_A_SECOND
    try:
        answer = json.loads(
            subprocess.run([*map(str, command)], capture_output=True, timeout=seconds, check=True).stdout
        )
    except subprocess.TimeoutExpired:
        answer = {"error": "time"}
    match answer.get("error"):
        case "encrypted":
            raise Refused(_HAS_PASSWORD, "password")
        case "unsupported":
            raise NotImplementedError
        case "system":
            raise OSError(answer["errno"], os.strerror(answer["errno"]))
        case "time" | "memory" as limit:
            raise Refused(f"The archive takes too much {limit} to unpack. Ask for a zip.", "format")
    for number, (name, size, is_plain) in enumerate(answer["members"]):
        yield _Member(name, size, is_plain, partial(io.FileIO, folder / str(number)))


def _within(members: Iterator[_Member], room: int, shared: Allowance) -> list[_Member]:
    found, size = [], 0
    for member in members:
        found.append(member)
        size += member.size
        if len(found) > shared.members:
            raise Refused(f"The archive holds more than {MAX_MEMBERS:,} files, which is the limit.", "too large")
        if size > room:
            raise Refused(
                f"The archive unpacks to more than the limit: {UNPACKED_MEGABYTES} MB, "
                f"or {UNPACKED_FACTOR} times its own size if that is more.",
                "too large",
            )
    shared.size -= size
    shared.members -= len(found)
    return [member for member in found if not member.name.endswith("/")]


def _write(members: list[_Member], target: Path) -> None:
    paths = [_steps(member.name) for member in members]
    inside = defaultdict(set)
    for steps in paths:
        for n in range(1, len(steps)):
            inside[steps[:n]].add(steps[n])
    wanted, clutter = [], set()
    for member, steps in zip(members, paths, strict=True):
        starts = (steps[:n] for n in range(1, len(steps) + 1))
        if start := next((start for start in starts if is_clutter(start[-1], inside.get(start, ()))), None):
            clutter.add((*start, "pyvenv.cfg") if "pyvenv.cfg" in inside.get(start, ()) else start)
        elif member.is_plain:
            wanted.append((member, steps))
        else:
            raise Refused(f"The archive holds a link or a special file, {safe_name(member.name)}, so it is not opened.")
    for steps in clutter:
        _free_path(target, steps).touch()
    for member, steps in wanted:
        with _free_path(target, steps).open("wb") as copy, member.open() as source:  # type: ignore[union-attr]
            shutil.copyfileobj(source, copy)


def _steps(name: str) -> tuple[str, ...]:
    steps = [step for step in re.split(r"[/\\]", name) if step not in ("", ".")]
    if ".." in steps or re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
        raise Refused("The archive holds a name that points outside it, so it is not opened.")
    if len(steps) > MAX_FOLDERS:
        raise Refused(f"The archive nests folders more than {MAX_FOLDERS} deep, which is the limit.")
    return tuple(map(safe_name, steps or [""]))


def _free_path(target: Path, steps: tuple[str, ...]) -> Path:
    """An archive may hold a name twice, or in two letter cases. Neither file is lost."""
    path = target.joinpath(*steps)
    path.parent.mkdir(parents=True, exist_ok=True)
    for copy in range(1, 100):
        if not path.exists():
            return path
        path = path.with_name(f"({copy}) {steps[-1]}")
    raise Refused("The archive holds one name over and over, so it is not opened.")
