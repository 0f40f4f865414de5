"""What each of a submission's programs defines and imports, and which of them is the likeliest to be meant."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath

from grader.protocol.messages import Place
from grader.sheet.outline import Sheet
from grader.submission.program import Program, stem
from grader.submission.statements import Statement

_MAX_DEFINITIONS, _MAX_DEFINITION_LENGTH = 500, 10_000
_SET_ASIDE = {
    *"alt archive backup bak copy draft kopie old older orig original previous scratch".split(),
    *"starter temp template test tests tmp unused v0 v1".split(),
}
_IMPORTING = re.compile(r"^[ \t]*(?:from|import|%run|exec\b|get_ipython)[^#\n]*", re.MULTILINE)


def attempted(program: Program, sheet: Sheet) -> set[str]:
    """The exercises whose names a program binds to more than a stub."""
    return {name for name, _, _ in _bindings(program, sheet)}


def defined(program: Program, sheet: Sheet) -> dict[str, str]:
    """The exercises that it defines, each with its code in a normal form. `loss = loss(w)` defines no function."""
    answers = {exercise.name for exercise in sheet.exercises if exercise.is_answer}
    return {
        name: ast.dump(node) if node else code
        for name, code, node in _bindings(program, sheet)
        if name in answers or re.match(r"(?:def|class) |\w+ *= *lambda\b", code)
    }


def imports(programs: Sequence[Program]) -> dict[str, frozenset[str]]:
    """For each program, the others that it imports or runs, directly or not. Of namesakes, it takes the nearest."""
    by_word = defaultdict(list)
    for program in programs:
        path = PurePosixPath(program.name)
        word = path.parent.name if path.stem == "__init__" else path.name.partition(".")[0]
        by_word[word].append(program.name)

    def direct(program: Program) -> set[str]:
        text = "\n".join(_IMPORTING.findall(program.code))
        words = [word for word in by_word if word in text and re.search(rf"\b{re.escape(word)}(?!\w)", text)]
        return {min(by_word[word], key=lambda other: distance(program.name, other)) for word in words}

    edges = {program.name: direct(program) for program in programs}

    def reached(name: str) -> frozenset[str]:
        found = [name]
        for file in found:
            found += edges[file].difference(found)
        return frozenset(found[1:])

    return {name: reached(name) for name in edges}


def distance(one: str, other: str) -> int:
    """The number of steps from one file's folder to the other's."""
    return len(set(PurePosixPath(one).parents) ^ set(PurePosixPath(other).parents))


def ranked(programs: Sequence[Program], answers: dict[str, dict[str, str]], sheet: Sheet) -> tuple[Program, ...]:
    """The likeliest first. Answers may be spread over a folder, so its total counts for more than a file's."""

    def is_set_aside(program: Program) -> bool:
        return not _SET_ASIDE.isdisjoint(re.findall(r"v\d+|[a-z]+", program.name.lower()))

    in_folder: defaultdict[PurePosixPath, set[str]] = defaultdict(set)
    for program in programs:
        in_folder[PurePosixPath(program.name).parent].update(answers[program.name])

    def likelihood(program: Program) -> tuple[object, ...]:
        path, own = PurePosixPath(program.name), len(answers[program.name])
        version = [int(digits) for digits in re.findall(r"\d{1,9}", program.name)]
        place = not is_set_aside(program), len(in_folder[path.parent]), -len(path.parts)
        name = stem(program.name) is not None, sheet.name.lower() in path.name.lower()
        return bool(own), *place, own, program.is_notebook, *name, version, program.name

    return tuple(sorted(programs, key=likelihood, reverse=True))


def _bindings(program: Program, sheet: Sheet) -> Iterator[tuple[str, str, ast.stmt | None]]:
    """The name, code and tree of each top-level statement that begins with an exercise's name, but for stubs."""
    names = "|".join(exercise.name for exercise in sheet.exercises)
    # The harness parses no more of a stranger's code than these blocks.
    block = re.compile(rf"^(?:(?:def|class) +({names})\b|({names}) *[:=]).*(?:\n(?:[ \t)\]}}#].*)?$)*", re.MULTILINE)
    matches = (match for text in program.sources().values() for match in block.finditer(text))
    for match in islice(matches, _MAX_DEFINITIONS):
        name, code = match[1] or match[2], match[0][:_MAX_DEFINITION_LENGTH]
        try:
            node = ast.parse(code).body[0]
            if not Statement(Place("", 0), code, node).is_stub:
                yield name, code, node
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            yield name, code, None
