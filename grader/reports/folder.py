"""The folder of reports. Files appear whole or not at all, and only the grader's own are ever replaced."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from grader.course import EXAMPLE_TERM
from grader.errors import UserError

FORMAT = 1
_MANIFEST = ".grader.json"
_LOCK = ".grader.lock"
_STAGING = ".grader-staging-"
_REMEDY = "Choose another folder with --out"


class Manifest(msgspec.Struct):
    """Whose reports these are, and the digests that each file may have if nobody else has changed it.

    `made_from` has a digest of what each report shows, so that one that would be the same is not written again.
    """

    format: int
    sheet: str
    term: str
    files: dict[str, list[str]]
    inbox: str = ""
    made_from: dict[str, str] = {}


@dataclass(frozen=True)
class ReportFolder:
    path: Path
    sheet: str
    term: str
    inbox: str = ""

    @property
    def is_in_use(self) -> bool:
        """Whether it holds this inbox's reports."""
        found = self._manifest()
        return bool(found.files) and (found.sheet, found.term, found.inbox) == (self.sheet, self.term, self.inbox)

    @property
    def belongs_to_another_term(self) -> bool:
        return self._manifest().term != self.term

    def check(self, names: Iterable[str]) -> None:
        """Refuses if writing these files would replace any but the grader's own for this term, or for the example."""
        manifest = self._manifest()
        if manifest.sheet != self.sheet or manifest.term not in (self.term, EXAMPLE_TERM):
            raise UserError(
                f"{self.path} holds the reports of {manifest.sheet} for the term “{manifest.term}”, and this is "
                f"{self.sheet} for “{self.term}”. {_REMEDY}, or delete that one."
            )
        nearest = next(path for path in (self.path, *self.path.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise UserError(f"Cannot write to {self.path}: {nearest} is not a writable folder. {_REMEDY}.")
        for name in names:
            if (path := self.path / name).exists() and not self._is_ours(name, manifest):
                change = (
                    "has been changed since the grader wrote it" if name in manifest.files else "is not the grader's"
                )
                raise UserError(f"{path} {change}, so it will not be replaced. {_REMEDY}, or move that file away.")

    def names(self) -> set[str]:
        """The grader's files that are there."""
        return {name for name in self._manifest().files if (self.path / name).is_file()}

    def unchanged(self, made_from: Mapping[str, str]) -> set[str]:
        """Of these files, those that are there and were made from the same."""
        return {name for name, _ in made_from.items() & self._manifest().made_from.items()} & self.names()

    def add(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Writes more files beside the reports. They go when the marks change, so none is ever out of date."""
        with self.staging() as staged:
            for name, content in files:
                (staged / name).parent.mkdir(exist_ok=True)
                (staged / name).write_bytes(content)
            self.publish(staged, self.names(), self._manifest().made_from)

    def claim(self) -> None:
        """Notes that the reports are this inbox's."""
        self.add([])

    def clear(self) -> None:
        if self.names():
            with self.staging() as staged:
                self.publish(staged, (), {})

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to write into. Nothing of it is seen before `publish`. Another writer waits its turn."""
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        lock = FileLock(self.path / _LOCK)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            for abandoned in self.path.glob(f"{_STAGING}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            staged = Path(tempfile.mkdtemp(prefix=_STAGING, dir=self.path))
        except OSError as error:
            raise UserError(f"Cannot write to {self.path}: {error.strerror}. {_REMEDY}.") from None
        try:
            (staged / "students").mkdir()
            yield staged
        finally:
            shutil.rmtree(staged, ignore_errors=True)
            lock.release()
            with suppress(OSError):
                if made and not (self.path / _MANIFEST).exists():
                    (self.path / _LOCK).unlink(missing_ok=True)
                for folder in made:
                    folder.rmdir()

    def publish(self, staged: Path, keep: Collection[str], made_from: dict[str, str]) -> None:
        """Moves the staged files in, and removes the grader's earlier ones except those to `keep`."""
        new = {p.relative_to(staged).as_posix(): [_digest(p)] for p in staged.rglob("*") if p.is_file()}
        self.check(list(new))
        old = self._manifest()
        # Both digests are valid while files move, so a kill in between leaves a folder that is still ours.
        self._record(staged, old.files | {name: new[name] + old.files.get(name, []) for name in new}, {})
        for name in sorted(new, key=lambda name: name == "results.json"):
            (self.path / name).parent.mkdir(exist_ok=True)
            (staged / name).replace(self.path / name)
        for name in old.files.keys() - new.keys() - {*keep}:
            if self._is_ours(name, old):
                (self.path / name).unlink()
                with suppress(OSError):
                    (self.path / name).parent.rmdir()
        self._record(staged, {name: old.files[name] for name in old.files.keys() & keep} | new, made_from)

    def _manifest(self) -> Manifest:
        path = self.path / _MANIFEST
        try:
            manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
        except (OSError, msgspec.MsgspecError):
            return Manifest(FORMAT, self.sheet, self.term, {})
        if manifest.format > FORMAT:
            raise UserError(f"{self.path} was written by a newer grader. Upgrade this one. Or: {_REMEDY}.")
        return manifest

    def _record(self, staged: Path, files: dict[str, list[str]], made_from: dict[str, str]) -> None:
        manifest = Manifest(FORMAT, self.sheet, self.term, files, self.inbox, made_from)
        (staged / _MANIFEST).write_bytes(msgspec.json.encode(manifest))
        (staged / _MANIFEST).replace(self.path / _MANIFEST)

    def _is_ours(self, name: str, manifest: Manifest) -> bool:
        path = self.path / name
        return path.is_file() and _digest(path) in manifest.files.get(name, [])


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
