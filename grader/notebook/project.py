"""Finds what each program of a submission defines and imports, and ranks the programs by how likely they count."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath

from grader.notebook.place import Place
from grader.notebook.program import Program, stem
from grader.notebook.statements import Statement
from grader.sheet.outline import Sheet

_MAX_DEFINITIONS, _MAX_DEFINITION_LENGTH = 500, 10_000
_OLD_COPY_WORDS = {
    *"alt archive backup bak copy draft kopie old older orig original previous scratch".split(),
    *"starter temp template test tests tmp unused v0 v1".split(),
}
_BINDING = re.compile(r"[ \t]*+(?:(?P<imports>from|import) |def +\w+|[\w, ]++=(?!=))")
_IMPORTING = re.compile(r"^[ \t]*(?:from|import|%run|exec\b|get_ipython)[^#\n]*", re.MULTILINE)


def attempted(program: Program, sheet: Sheet) -> set[str]:
    """The exercises whose names a program binds to more than a stub."""
    return {name for name, _, _ in _bindings(program, sheet)}


def defined(program: Program, sheet: Sheet) -> dict[str, str]:
    """The exercises that a program defines, each with its code in a normal form that ignores layout and comments.

    The code is empty where only running the program can tell, as with `loss = mine` or a `def` inside an `if`.
    """
    answers = {exercise.name for exercise in sheet.exercises if exercise.is_short_answer}
    clear = {
        name: normal
        for name, code, normal in _bindings(program, sheet)
        if name in answers or re.match(r"(?:def|class) |\w+ *= *lambda\b", code)
    }
    names = {exercise.name for exercise in sheet.exercises if exercise.name in program.code} - clear.keys()
    return dict.fromkeys(_possibly_bound(program, names), "") | clear


def imports(programs: Sequence[Program]) -> dict[str, frozenset[str]]:
    """For each program, the others that it imports or runs, directly or not. Of equal names, the nearest is taken."""
    by_words = defaultdict(list)
    for program in programs:
        path = PurePosixPath(program.name)
        name = path.parent.name if path.stem == "__init__" else path.name.partition(".")[0]
        by_words[frozenset(re.findall(r"\w+", name))].append(program.name)

    def direct(program: Program) -> set[str]:
        words = set(re.findall(r"\w+", "\n".join(_IMPORTING.findall(program.code))))
        named = [files for name, files in by_words.items() if name and name <= words]
        return {min(files, key=lambda other: distance(program.name, other)) for files in named}

    edges = {program.name: direct(program) for program in programs}

    def reached(name: str) -> frozenset[str]:
        found, newest = {name}, {name}
        while newest := set().union(*(edges[file] for file in newest)) - found:
            found |= newest
        return frozenset(found - {name})

    return {name: reached(name) for name in edges}


def distance(one: str, other: str) -> int:
    """The number of steps from one file's folder to the other's."""
    first, second = one.split("/")[:-1], other.split("/")[:-1]
    shared = next((n for n, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), None)
    return len(first[shared:]) + len(second[shared:]) if shared is not None else abs(len(first) - len(second))


def looks_like_old_copy(program: Program) -> bool:
    """Whether its path has a word such as "old", "backup" or "test"."""
    return not _OLD_COPY_WORDS.isdisjoint(re.findall(r"v\d+|[a-z]+", program.name.lower()))


def ranked(programs: Sequence[Program], answers: dict[str, dict[str, str]], sheet: Sheet) -> tuple[Program, ...]:
    """The programs, likeliest first. Answers may be spread over a folder, so its total counts before a file's."""

    clear = {file: {name for name, code in found.items() if code} for file, found in answers.items()}
    in_folder: defaultdict[PurePosixPath, set[str]] = defaultdict(set)
    for program in programs:
        in_folder[PurePosixPath(program.name).parent].update(clear[program.name])

    def likelihood(program: Program) -> tuple[object, ...]:
        path, number = PurePosixPath(program.name), len(clear[program.name])
        version = [int(digits) for digits in re.findall(r"\d{1,9}", program.name)]
        place = not looks_like_old_copy(program), len(in_folder[path.parent]), -len(path.parts)
        name = stem(program.name) is not None, sheet.name.lower() in path.name.lower()
        return bool(number), *place, number, program.is_notebook, *name, version, program.name

    return tuple(sorted(programs, key=likelihood, reverse=True))


def _possibly_bound(program: Program, names: set[str]) -> Iterator[str]:
    """The names that a line outside functions and classes may bind. `loss = loss(w)` and `= None` do not count."""
    is_inside = False
    for line in program.code.split("\n") if names else ():
        if line[:1].isalpha():
            is_inside = line.startswith(("def ", "class ", "async "))
        if not is_inside and (found := _BINDING.match(line)):
            targets = re.findall(r"\bas +(\w+)", line) if found["imports"] else re.findall(r"\w+", found[0])
            rest = line[found.end() :].strip()
            yield from (name for name in targets if name in names and not rest.startswith((f"{name}(", "None", "...")))


def _bindings(program: Program, sheet: Sheet) -> Iterator[tuple[str, str, str]]:
    """The name, code and normal form of each top-level definition or assignment of an exercise, except stubs."""
    names = "|".join(exercise.name for exercise in sheet.exercises)
    # This runs outside the sandbox, so only these blocks of the student's code are parsed.
    block = re.compile(rf"^(?:(?:def|class) +({names})\b|({names}) *[:=]).*(?:\n(?:[ \t)\]}}#].*)?$)*", re.MULTILINE)
    matches = (match for text in program.sources().values() for match in block.finditer(text))
    for match in islice(matches, _MAX_DEFINITIONS):
        name, code = match[1] or match[2], match[0][:_MAX_DEFINITION_LENGTH]
        try:
            node = ast.parse(code).body[0]
            if not Statement(Place("", 0), code, node).is_stub:
                yield name, code, ast.dump(node)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            yield name, code, code
