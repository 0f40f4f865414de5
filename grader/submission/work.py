"""Finds the work among a submission's files: the program to grade, and the name written in it."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath

from grader.protocol.messages import Place
from grader.sheet.outline import Sheet
from grader.submission.program import Program, Unreadable, read_program, stem
from grader.submission.statements import Statement
from grader.text import clip

_DOCUMENTS = (".pdf", ".png", ".jpg", ".jpeg", ".heic", ".webp")
_MAX_PROGRAMS = 100
_MAX_DEFINITIONS, _MAX_DEFINITION_LENGTH = 500, 10_000


@dataclass(frozen=True)
class Work:
    """Without a `program`, the work is on paper only. `aliases` are the other names that a TA has accepted."""

    files: Mapping[str, bytes]
    program: Program | None
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)


def is_document(name: str) -> bool:
    return name.lower().endswith(_DOCUMENTS)


def find_work(files: Mapping[str, bytes], sheet: Sheet) -> Work:
    """Of several programs, the one that answers the most exercises. A doubtful choice is flagged."""
    names = sorted(name for name in files if stem(name) is not None)
    if len(names) > _MAX_PROGRAMS:
        raise Unreadable(f"It holds {len(names)} notebooks and modules; the limit is {_MAX_PROGRAMS}.")
    programs, damaged = [], []
    for name in names:
        try:
            programs.append(read_program(name, files[name]))
        except Unreadable as error:
            if files[name].strip() or len(names) == 1 or ".ipynb" in name.lower():
                damaged.append(str(error))
    if not names and any(map(is_document, files)):
        return Work(files, None, flags=("There is no notebook or module, only documents.",))
    if len(programs) == 1 and not damaged:
        return Work(files, programs[0])
    own = {program.name: attempted(program, sheet) for program in programs}
    if not programs or (damaged and not any(own.values())):
        found = f", only {clip(', '.join(files), 200)}" if files else ""
        raise Unreadable(" ".join(damaged) or f"There is no notebook or module{found}.")

    imports = {program.name: _imported(program, programs) for program in programs}

    def used(program: Program) -> list[str]:
        found = [program.name]
        for name in found:
            found += sorted(imports[name] - set(found))
        return found

    def reach(program: Program) -> dict[str, str]:
        return {name: code for file in reversed(used(program)) for name, code in own[file].items()}

    def rank(program: Program) -> tuple[object, ...]:
        version = [int(digits) for digits in re.findall(r"\d{1,9}", program.name)]
        return len(reach(program)), program.is_notebook, version, program.name

    main = max(programs, key=rank)
    graded = reach(main)
    rivals = [p.name for p in programs if p.name not in used(main) and own[p.name].items() - graded.items()]
    flags = [f"{main.name} was graded, but {name} holds other answers." for name in rivals]
    flags += [f"{main.name} was graded, but {cause}" for cause in damaged]
    note = f"Of the {len(names)} notebooks and modules, {main.name} answers the most and was graded."
    return Work(files, main, (note,), tuple(flags))


def attempted(program: Program, sheet: Sheet) -> dict[str, str]:
    """The exercises that a program defines with more than a stub, each with its code in a normal form."""
    names = "|".join(exercise.name for exercise in sheet.exercises)
    # The harness parses no more of a stranger's code than these blocks.
    block = re.compile(rf"^(?:(?:def|class) +({names})\b|({names}) *[:=]).*(?:\n(?:[ \t)\]}}#].*)?$)*", re.MULTILINE)
    matches = (match for text in program.sources().values() for match in block.finditer(text))
    found = {}
    for match in islice(matches, _MAX_DEFINITIONS):
        code = match[0][:_MAX_DEFINITION_LENGTH]
        try:
            node = ast.parse(code).body[0]
            if not Statement(Place("", 0), code, node).is_stub:
                found[match[1] or match[2]] = ast.dump(node)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            found[match[1] or match[2]] = code
    return found


def signature(program: Program) -> tuple[str, str]:
    """The name and email address that the student typed near the top, or empty strings."""
    top = "\n".join(cell.source[:3000] for cell in program.cells[:3])

    def typed(label: str) -> str:
        match = re.search(rf"^[ \t#*_>-]*{label}[*_ \t]*:(.*)$", top, re.MULTILINE | re.IGNORECASE)
        return clip(match[1].strip(" \t*_\\.…").removesuffix("<br>").strip(), 100) if match else ""

    address = re.search(r"[\w.+'-]+@[\w-]+(\.[\w-]+)+", typed("e-?mail"))
    return typed("name"), address[0].lower() if address else ""


def _imported(program: Program, others: list[Program]) -> set[str]:
    """The files that a program names in a line that imports or runs something."""
    pattern = r"^[ \t]*(?:from|import|%run|exec\b|get_ipython)[^#\n]*"
    lines = [line for source in program.sources().values() for line in re.findall(pattern, source, re.MULTILINE)]
    text = "\n".join(lines)
    modules = {other.name: PurePosixPath(stem(other.name) or "") for other in others}
    return {
        name
        for name, path in modules.items()
        if re.search(rf"\b{re.escape(path.parent.name if path.name == '__init__' else path.name)}(?!\w)", text)
    }
