"""The folder of reports. Files appear whole or not at all, and only the grader's own are ever replaced."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from grader.errors import UserError
from grader.gradebook.totals import FORMAT, Gradebook
from grader.sheet.outline import Sheet
from grader.spreadsheet import csv_bytes, spreadsheet_cell

_MANIFEST = ".grader.json"
_LOCK = ".grader.lock"
_STAGING = ".grader-staging-"
_REMEDY = "Choose another folder with --out"


class Manifest(msgspec.Struct):
    """Whose reports these are, and the digests that each file may have if nobody else has changed it."""

    format: int
    sheet: str
    term: str
    files: dict[str, list[str]]


@dataclass(frozen=True)
class Output:
    folder: Path
    sheet: str
    term: str

    def check(self, names: list[str]) -> None:
        """Refuses if writing these files would replace anything but the grader's own for this sheet and term."""
        manifest = self._manifest()
        if (manifest.sheet, manifest.term) != (self.sheet, self.term):
            raise UserError(
                f"{self.folder} holds the reports of {manifest.sheet} for the term “{manifest.term}”, and this is "
                f"{self.sheet} for “{self.term}”. {_REMEDY}, or delete that one."
            )
        for name in names:
            if (path := self.folder / name).exists() and not self._is_ours(name, manifest):
                change = (
                    "has been changed since the grader wrote it" if name in manifest.files else "is not the grader's"
                )
                raise UserError(f"{path} {change}, so it will not be replaced. {_REMEDY}, or move that file away.")

    def previous(self) -> Gradebook | None:
        """The last run's results, if they are still as it left them."""
        with suppress(msgspec.MsgspecError):
            if self._is_ours("results.json", self._manifest()):
                return msgspec.json.decode((self.folder / "results.json").read_bytes(), type=Gradebook)
        return None

    def names(self) -> set[str]:
        """The grader's files that are there."""
        return {name for name in self._manifest().files if (self.folder / name).is_file()}

    def add(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Writes more files beside the reports. They go when the marks change, so none is ever out of date."""
        with self.staging() as staged:
            for name, content in files:
                (staged / name).parent.mkdir(exist_ok=True)
                (staged / name).write_bytes(content)
            self.publish(staged, self.names())

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to write into. Nothing of it is seen before `publish`. Another writer waits its turn."""
        made = [folder for folder in (self.folder, *self.folder.parents) if not folder.exists()]
        lock = FileLock(self.folder / _LOCK)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            for abandoned in self.folder.glob(f"{_STAGING}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            staged = Path(tempfile.mkdtemp(prefix=_STAGING, dir=self.folder))
        except OSError as error:
            raise UserError(f"Cannot write to {self.folder}: {error.strerror}. {_REMEDY}.") from None
        try:
            (staged / "students").mkdir()
            yield staged
        finally:
            shutil.rmtree(staged, ignore_errors=True)
            lock.release()
            with suppress(OSError):
                if made and not (self.folder / _MANIFEST).exists():
                    (self.folder / _LOCK).unlink(missing_ok=True)
                for folder in made:
                    folder.rmdir()

    def publish(self, staged: Path, keep: set[str]) -> None:
        """Moves the staged files in, and removes the grader's earlier ones except those to `keep`."""
        new = {p.relative_to(staged).as_posix(): [_digest(p)] for p in staged.rglob("*") if p.is_file()}
        self.check(list(new))
        old = self._manifest()
        # Both digests are valid while files move, so a kill in between leaves a folder that is still ours.
        self._record(staged, old.files | {name: new[name] + old.files.get(name, []) for name in new})
        for name in sorted(new, key=lambda name: name == "results.json"):
            (self.folder / name).parent.mkdir(exist_ok=True)
            (staged / name).replace(self.folder / name)
        for name in old.files.keys() - new.keys() - keep:
            if self._is_ours(name, old):
                (self.folder / name).unlink()
        self._record(staged, {name: old.files[name] for name in keep & old.files.keys()} | new)

    def _manifest(self) -> Manifest:
        path = self.folder / _MANIFEST
        try:
            manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
        except (OSError, msgspec.MsgspecError):
            return Manifest(FORMAT, self.sheet, self.term, {})
        if manifest.format > FORMAT:
            raise UserError(f"{self.folder} was written by a newer grader. Upgrade this one. Or: {_REMEDY}.")
        return manifest

    def _record(self, staged: Path, files: dict[str, list[str]]) -> None:
        (staged / _MANIFEST).write_bytes(msgspec.json.encode(Manifest(FORMAT, self.sheet, self.term, files)))
        (staged / _MANIFEST).replace(self.folder / _MANIFEST)

    def _is_ours(self, name: str, manifest: Manifest) -> bool:
        path = self.folder / name
        return path.is_file() and _digest(path) in manifest.files.get(name, [])


def results_json(book: Gradebook) -> bytes:
    return msgspec.json.format(msgspec.json.encode(book), indent=1) + b"\n"


def class_table(sheet: Sheet, book: Gradebook) -> list[list[object]]:
    totals = "id name email status score max_score provisional auto_score written_score penalty late".split()
    parts = [part.name for part in sheet.exercises] + [part.name for part in sheet.written]
    rows: list[list[object]] = [[*totals, *parts]]
    for entry in book.students:
        scores = {name: part.score for name, part in (entry.exercises | entry.written).items()}
        rows.append([*(getattr(entry, name) for name in totals), *map(scores.get, parts)])
    return rows


def grades_csv(sheet: Sheet, book: Gradebook) -> bytes:
    return csv_bytes(map(spreadsheet_cell, row) for row in class_table(sheet, book))


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
