"""Stores the public cases in the handout's `checks/` folder, beside the probes' modules, and loads them again."""

import gzip
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import msgspec

from grader.errors import UserError
from grader.notebook.self_check_record import versions
from grader.sheet.answer_key import AnswerKey, Check, KeyCase
from grader.sheet.loading import import_folder, location
from grader.sheet.outline import Sheet
from grader.values.plain import Function
from grader.values.wire import Packed, pack, unpack

FORMAT = 2
CHECKS = "checks"
KEY_FILE = f"{CHECKS}/public-cases.bin"


class StoredCheck(msgspec.Struct, frozen=True):
    """Each case is its label and its packed `(inputs, expected)`; `judges` is the packed `(probe, accept)`."""

    name: str
    points: float
    judges: Packed
    cases: list[tuple[str, Packed]]


class Versioned(msgspec.Struct, frozen=True):
    format: int


class StoredKey(Versioned, frozen=True):
    """The content of the key file. A function is stored as an index into `functions`, a list of (module, name)."""

    versions: dict[str, str]
    sheet: Sheet
    data: list[str]
    functions: list[tuple[str, str]]
    checks: dict[str, list[StoredCheck]]

    def encode(self) -> bytes:
        return gzip.compress(msgspec.msgpack.encode(self), mtime=0)


@dataclass(frozen=True)
class Handout:
    """A handout on a student's disk. `versions` are those of the machine that released it."""

    folder: Path
    key: AnswerKey
    versions: dict[str, str]


def store(key: AnswerKey, sheet_folder: Path) -> StoredKey:
    """The public part of a key, ready to encode."""
    functions: dict[tuple[str, str], int] = {}

    def export(function: Function) -> int:
        module = sys.modules.get(getattr(function, "__module__", ""))
        name = getattr(function, "__name__", "")
        if module is None or getattr(module, name, None) is not function:
            where = location(function) if hasattr(function, "__code__") else sheet_folder
            raise UserError(
                f"{where}: students need this function for their self-check. "
                "Define it with `def` at the top level of a module without solutions, such as probes.py."
            )
        file = Path(module.__file__ or "")
        owner = f".{file.stem}" if file.parent == sheet_folder else module.__name__
        return functions.setdefault((owner, name), len(functions))

    def stored(check: Check) -> StoredCheck:
        cases = [(case.label, pack((case.inputs, case.expected), export)) for case in check.cases if case.public]
        return StoredCheck(check.name, check.points, pack((check.probe, check.accept), export), cases)

    checks = {name: list(map(stored, found)) for name, found in key.checks.items()}
    return StoredKey(FORMAT, versions(), key.sheet, sorted(key.data), list(functions), checks)


def decode(content: bytes) -> StoredKey:
    try:
        body = gzip.decompress(content)
        if msgspec.msgpack.decode(body, type=Versioned).format > FORMAT:
            raise UserError("This handout needs a newer grader. Install the one from the handout's zip.")
        return msgspec.msgpack.decode(body, type=StoredKey)
    except (OSError, EOFError, zlib.error, msgspec.MsgspecError):
        raise UserError(f"The handout's {KEY_FILE} is damaged. Unpack {CHECKS}/ from the zip again.") from None


def restore(stored: StoredKey, adopt: Callable[[int], Function]) -> dict[str, tuple[Check, ...]]:
    """The checks of a stored key. `adopt` gives the function at an index."""

    def check(found: StoredCheck) -> Check:
        cases = tuple(KeyCase(label, True, *unpack(packed, adopt, is_trusted=True)) for label, packed in found.cases)
        return Check(found.name, found.points, cases, *unpack(found.judges, adopt))

    return {name: tuple(map(check, checks)) for name, checks in stored.checks.items()}


def find_handout(*folders: Path) -> Handout:
    """Loads the handout in the first of these folders that has one."""
    folder = next((folder.resolve() for folder in folders if (folder / KEY_FILE).is_file()), None)
    if folder is None:
        raise UserError(
            f"There is no handout here: {KEY_FILE} is missing. Work in the folder that you unpacked from the "
            "handout's zip, or see `grade --help` for the other commands."
        )
    stored = decode((folder / KEY_FILE).read_bytes())
    try:
        modules = {f".{name}": module for name, module in import_folder(folder / CHECKS).items()}
        functions = [getattr(modules.get(owner) or import_module(owner), name) for owner, name in stored.functions]
    except Exception as error:
        raise UserError(
            f"The handout's checks cannot be loaded ({error}). Unpack {CHECKS}/ from the zip again."
        ) from None
    data = {name: (folder / "data" / name).read_bytes() for name in stored.data if (folder / "data" / name).is_file()}
    return Handout(folder, AnswerKey(stored.sheet, restore(stored, functions.__getitem__), data), stored.versions)
