"""Finds the work among a submission's files: the programs to mark, and the student's name in them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.flags import Flag, Kind
from grader.notebook.program import Program, Unreadable, is_program, read_program
from grader.notebook.project import defined, distance, imports, looks_like_old_copy, ranked
from grader.sheet.outline import Sheet
from grader.text import clip

_DOCUMENTS = (".pdf", ".png", ".jpg", ".jpeg", ".heic", ".webp")
_FUNCTION = re.compile(r"^[ \t]*+def +(\w+)", re.MULTILINE)
MAX_PROGRAMS = 500


@dataclass(frozen=True)
class Work:
    """A submission's files, and the programs among them, likeliest first. Work on paper has no programs."""

    files: Mapping[str, bytes]
    programs: tuple[Program, ...]
    flags: tuple[Flag, ...] = ()
    # Only if there are several programs. For each: the code of the exercises it defines, and the files it imports.
    defined: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    imports: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # By exercise, what a TA has decided: another name for it, and the reading that counts.
    aliases: Mapping[str, str] = field(default_factory=dict)
    choices: Mapping[str, str] = field(default_factory=dict)
    # The cells are a running kernel's history, so an earlier one may no longer be in the notebook.
    is_history: bool = False

    @property
    def main(self) -> Program:
        return self.programs[0]

    def sources(self, program: Program, as_last_run: bool = False) -> dict[str, str]:
        return program.sources(program is self.main, as_last_run)

    def files_defining(self, exercise: str) -> list[Program]:
        """The programs that may define an exercise, likeliest first.

        A file that is named after the exercise goes before others, and a notebook before a module that it imports.
        """
        found = [program for program in self.programs if exercise in self.defined.get(program.name, ())]
        found.sort(
            key=lambda one: looks_like_old_copy(one) or PurePosixPath(one.name).stem.strip("_") != exercise.strip("_")
        )
        notebooks = [other for other in found[1:] if other.is_notebook and self.loads(other, found[0])]
        return [*notebooks[:1], *(program for program in found if program not in notebooks[:1])]

    def clearly_defines(self, program: Program, exercise: str) -> bool:
        """Whether the program defines the exercise in a way that can be seen without running it."""
        return bool(self.defined.get(program.name, {}).get(exercise))

    def is_other_work(self, program: Program, likeliest: Program) -> bool:
        """Whether a program only happens to share a name with the likeliest file, as another week's work does.

        Either two thirds of its functions are neither the sheet's nor that file's, or it is a separate notebook with
        at most half of that file's answers and no others.
        """
        functions, known = ({*_FUNCTION.findall(one.code)} for one in (program, likeliest))
        answers, all_answers = ({*self.defined.get(one.name, ())} for one in (program, likeliest))
        is_mostly_new = len(functions) >= 3 * max(len(functions & (known | answers)), 1)
        is_small_part = answers < all_answers and 2 * len(answers) <= len(all_answers)
        return is_mostly_new or (program.is_notebook and is_small_part and not self.loads(program, likeliest))

    def loads(self, program: Program, other: Program) -> bool:
        """Whether the program imports or runs the other, directly or not."""
        return other.name in self.imports.get(program.name, ())


def is_document(name: str) -> bool:
    return name.lower().endswith(_DOCUMENTS)


def find_work(files: Mapping[str, bytes], sheet: Sheet) -> Work:
    """Reads and ranks the programs among the files. Raises `Unreadable` if there is nothing to mark.

    A program that cannot be read is flagged, unless the others answer everything and it is unlikely to be another
    version of them.
    """
    names = sorted(name for name, content in files.items() if is_program(name, content))
    if len(names) > MAX_PROGRAMS:
        raise Unreadable(f"It holds {len(names)} notebooks and modules; the limit is {MAX_PROGRAMS}.")
    programs, damaged = [], {}
    for name in names:
        try:
            programs.append(read_program(name, files[name]))
        except Unreadable as error:
            if files[name].strip() or len(names) == 1 or ".ipynb" in name.lower():
                damaged[name] = str(error)
    if not names and any(map(is_document, files)):
        return Work(files, (), (Kind.only_documents(),))
    if len(programs) == 1 and not damaged:
        return Work(files, (programs[0],))
    answers = {program.name: defined(program, sheet) for program in programs}
    if not programs or (damaged and not any(answers.values())):
        found = f", only {clip(', '.join(files), 200)}" if files else ""
        raise Unreadable(" ".join(damaged.values()) or f"There is no notebook or module{found}.")
    exercises = {exercise.name for exercise in sheet.exercises}
    order, all_answered = ranked(programs, answers, sheet), not exercises.difference(*answers.values())
    flags = [
        Kind.damaged_program(order[0].name, name, detail=cause)
        for name, cause in damaged.items()
        if not all_answered
        or (".ipynb" in name.lower() and not distance(name, order[0].name))
        or any(exercise.encode() in files[name] for exercise in exercises)
    ]
    return Work(files, order, tuple(flags), answers, imports(programs))


def signature(*programs: Program) -> tuple[str, str]:
    """The name and email address that the student typed near the top, or empty strings."""
    top = "\n".join(cell.source[:3000] for program in programs for cell in program.cells[:3])

    def typed(label: str) -> str:
        lines = re.findall(rf"^[ \t#*_>-]*{label}[*_ \t]*:(.*)$", top, re.MULTILINE | re.IGNORECASE)
        texts = [line.strip(" \t*_\\.…").removesuffix("<br>").strip() for line in lines[: len(programs)]]
        return clip(next(filter(None, texts), ""), 100)

    address = re.search(r"[\w.+'-]+@[\w-]+(\.[\w-]+)+", typed("e-?mail"))
    return typed("name"), address[0].lower() if address else ""
