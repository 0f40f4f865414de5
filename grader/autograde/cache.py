"""Results, stored under a digest of everything that can change them. Deleting the folder only costs time."""

import hashlib
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from grader.autograde.result import Result, decode_result
from grader.files import PACKAGE
from grader.sheet.answer_key import AnswerKey
from grader.sheet.loading import sheet_files
from grader.values.wire import pack

FOLDER = ".cache"


@dataclass(frozen=True)
class Cache:
    """`grader_digest` covers the grader's own code, so no other version reads these files."""

    folder: Path
    grader_digest: str

    def name(self, files: Mapping[str, str], *decided: Mapping[str, str]) -> str:
        """`files` gives the digest of each file of the submission."""
        return _digest(self.grader_digest, *(sorted(mapping.items()) for mapping in (files, *decided)))

    def get(self, name: str) -> Result | None:
        try:
            return decode_result((self.folder / name).read_bytes())
        except (OSError, msgspec.MsgspecError):
            return None

    def put(self, name: str, result: Result) -> None:
        """A result that came of our fault or of the machine's state is left to be tried again."""
        if result.status == "graded" and result.is_repeatable:
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                (self.folder / name).write_bytes(msgspec.msgpack.encode(result))

    def keep_only(self, names: Collection[str]) -> None:
        for path in self.folder.glob("[0-9a-f]" * 64):
            if path.name not in names:
                path.unlink()


def grader_digest(key: AnswerKey, sheet_folder: Path, *options: object) -> str:
    """Hash of everything but the submission that can change a result."""
    cases = [(case.inputs, case.expected) for checks in key.checks.values() for c in checks for case in c.cases]
    packed = [pack(case, lambda function: 0) for case in cases]
    installed = sorted(path.name for entry in sys.path if entry for path in Path(entry).glob("*-info"))
    private = [hashlib.sha256(path.read_bytes()).digest() for path in sheet_files(sheet_folder)]
    return _digest(key.sheet, packed, key.data, private, own_code(), sys.version, installed, options)


@cache
def own_code() -> str:
    return _digest(_modules(PACKAGE), [path.read_bytes() for path in sorted(PACKAGE.glob("reports/templates/*"))])


def _modules(folder: Path) -> list[bytes]:
    return [path.read_bytes() for path in sorted(folder.rglob("*.py"))]


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()
