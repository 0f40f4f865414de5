"""Finds the work among a submission's files: the programs to grade, and the name written in them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.flags import Flag, Kind
from grader.notebook.program import Program, Unreadable, is_program, read_program
from grader.notebook.project import defined, distance, imports, is_set_aside, ranked
from grader.sheet.outline import Sheet
from grader.text import clip

_DOCUMENTS = (".pdf", ".png", ".jpg", ".jpeg", ".heic", ".webp")
_FUNCTION = re.compile(r"^[ \t]*+def +(\w+)", re.MULTILINE)
MAX_PROGRAMS = 500


@dataclass(frozen=True)
class Work:
    """Without `programs`, the work is on paper only. The likeliest comes first."""

    files: Mapping[str, bytes]
    programs: tuple[Program, ...]
    flags: tuple[Flag, ...] = ()
    # By file, where there are several: the code of the exercises that it defines, and the files that it imports.
    defined: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    imports: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # By exercise, what a TA has decided: another name for it, and the reading that counts.
    aliases: Mapping[str, str] = field(default_factory=dict)
    choices: Mapping[str, str] = field(default_factory=dict)
    # The cells are those that a kernel has run, so an earlier one may no longer be in the notebook.
    is_history: bool = False

    @property
    def main(self) -> Program:
        return self.programs[0]

    def sources(self, program: Program, as_last_run: bool = False) -> dict[str, str]:
        return program.sources(program is self.main, as_last_run)

    def definers(self, exercise: str) -> list[Program]:
        """The programs that may define it, the likeliest first.

        A file that is named after it goes before others, and a notebook has the last word on what it imports.
        """
        found = [program for program in self.programs if exercise in self.defined.get(program.name, ())]
        found.sort(key=lambda one: is_set_aside(one) or PurePosixPath(one.name).stem.strip("_") != exercise.strip("_"))
        above = [other for other in found[1:] if other.is_notebook and self.loads(other, found[0])]
        return [*above[:1], *(program for program in found if program not in above[:1])]

    def is_sure(self, program: Program, exercise: str) -> bool:
        """Whether it plainly defines it."""
        return bool(self.defined.get(program.name, {}).get(exercise))

    def is_other_work(self, program: Program, home: Program) -> bool:
        """It only happens to share a name with `home`, as another week's assignment does.

        Either most of its functions are neither the sheet's nor `home`'s, or it is a notebook, and so stands alone,
        that has only a small part of `home`'s answers.
        """
        theirs, ours = ({*_FUNCTION.findall(one.code)} for one in (program, home))
        some, whole = ({*self.defined.get(one.name, ())} for one in (program, home))
        is_small_part = some < whole and 2 * len(some) <= len(whole) and not self.loads(program, home)
        return len(theirs) >= 3 * max(len(theirs & (ours | some)), 1) or (program.is_notebook and is_small_part)

    def loads(self, program: Program, other: Program) -> bool:
        return other.name in self.imports.get(program.name, ())


def is_document(name: str) -> bool:
    return name.lower().endswith(_DOCUMENTS)


def find_work(files: Mapping[str, bytes], sheet: Sheet) -> Work:
    """A file that cannot be read is flagged, unless all is answered and it can hardly be a version of that."""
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
    order, is_whole = ranked(programs, answers, sheet), not exercises.difference(*answers.values())
    flags = [
        Kind.damaged_program(order[0].name, name, detail=cause)
        for name, cause in damaged.items()
        if not is_whole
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
