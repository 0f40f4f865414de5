"""A course: the folder that holds `reference/`."""

import hashlib
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from grader.errors import UserError
from grader.sheet.deadline import Deadline
from grader.sheet.settings import CourseSettings, SheetSettings, read_settings

EXAMPLE_TERM = "example"


@dataclass(frozen=True)
class Course:
    folder: Path
    settings: CourseSettings

    @property
    def sheets(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("reference/*/sheet.toml"))

    @property
    def private_paths(self) -> list[Path]:
        """What no submission may read, even where the course lies inside a folder that Python needs."""
        return [
            self.folder,
            *(self.folder / name for name in ("reference", "marks", "submissions", "reports")),
        ]

    def sheet_folder(self, name: str) -> Path:
        if name not in self.sheets:
            raise UserError(
                f"There is no sheet named {name!r}. Choose one of: {', '.join(self.sheets)}. "
                "A sheet's folder needs a sheet.toml."
            )
        return self.folder / "reference" / name

    def term(self, inbox: Path) -> str:
        """The example inbox is a term of its own, so its marks never mix with a real class's."""
        is_example = inbox.resolve().is_relative_to((self.folder / "submissions" / "example").resolve())
        return EXAMPLE_TERM if is_example else _term(self.settings)

    def relative(self, path: Path) -> str:
        """How a path is stored: within the course if it lies there, so that a copy of the course uses its own."""
        return str(path.relative_to(self.folder) if path.is_relative_to(self.folder) else path)

    def sheet_settings(self, sheet: str) -> SheetSettings:
        return read_settings(self.sheet_folder(sheet) / "sheet.toml", SheetSettings)

    def deadline(self, sheet: str, term: str) -> Deadline | None:
        """The example inbox has a deadline of its own, which no real class is ever held to."""
        settings = self.sheet_settings(sheet)
        return settings.example_deadline if term == EXAMPLE_TERM else settings.deadline

    def secret_seed(self, sheet: str) -> str:
        """What the marked cases are drawn from: the course's seed, or else the solutions' own text."""
        if self.settings.seed is not None:
            return f"secret {self.settings.seed}"
        modules = sorted(self.sheet_folder(sheet).glob("*.py"))
        return hashlib.sha256(b"".join(b"".join(path.read_bytes().split()) for path in modules)).hexdigest()


def find_course(named: Path | None, inbox: Path | None = None) -> Course:
    """The named course, or the nearest one above the inbox, or above the current folder."""
    starts = [path.resolve() for path in (inbox, Path.cwd()) if path]
    for folder in [named.resolve()] if named else [up for start in starts for up in (start, *start.parents)]:
        if any(folder.glob("reference/*/sheet.toml")):
            return Course(folder, _settings(folder))
    raise UserError(
        f"There is no course {f'in {named}' if named else 'here or in any folder above'}. "
        "Use --course to name the folder that holds reference/<sheet>/sheet.toml."
    )


def _settings(folder: Path) -> CourseSettings:
    path = folder / "reference" / "course.toml"
    if not path.exists():
        for other in [*folder.iterdir(), *path.parent.iterdir()]:
            if other.name.lower() in ("course.toml", "course.toml.txt"):
                raise UserError(f"{other} is not read under that name. Move it to {path}.")
        return CourseSettings()
    settings = read_settings(path, CourseSettings)
    if _term(settings) == EXAMPLE_TERM:
        raise UserError(f"{path}: the term cannot be “{EXAMPLE_TERM}”, which is the example inbox's. Choose another.")
    for entry in settings.staff:
        if "@" not in entry:
            raise UserError(f"{path}: “{entry}” in staff is not an email address. Correct it.")
    return settings


def _term(settings: CourseSettings) -> str:
    """Marks are filed under it, so two spellings that look alike must be one term."""
    return " ".join(unicodedata.normalize("NFC", str(settings.term)).split())
