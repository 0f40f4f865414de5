"""Searches a handout for anything that students must not have."""

import ast
import gzip
import inspect
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from grader.handout.public_key import KEY_FILE
from grader.sheet.answer_key import AnswerKey, KeyCase
from grader.sheet.loading import location
from grader.sheet.reference import Reference, Solution
from grader.values.plain import Function
from grader.values.wire import pack

# Anything shorter could be in the handout by chance.
_MIN_CODE_LENGTH = 25
_MIN_PROSE_LENGTH = 60
_MIN_ARRAY_SIZE = 32
_MIN_SEED_LENGTH = 8


def leaks(reference: Reference, key: AnswerKey, secret_seed: str, files: dict[str, bytes]) -> Iterator[str]:
    """A sentence for each leak in the handout's `files`. `key` is the full key, with the marked cases."""
    shipped = {Path(name).name for name in files if Path(name).parent == Path(KEY_FILE).parent}
    for name, solution in reference.solutions.items():
        for function in _implementations(solution):
            if Path(inspect.getfile(inspect.unwrap(function))).name in shipped:
                yield (
                    f"{location(function)} solves `{name}`, yet a probe or an input function would ship that module "
                    "to students. Move those to a module such as probes.py, which imports no solution."
                )
                return
    contents = {name: gzip.decompress(data) if name == KEY_FILE else data for name, data in files.items()}
    texts = {name: _normalised(data.decode(errors="ignore")) for name, data in contents.items()}
    for secret, what in _secret_texts(reference, secret_seed):
        yield from (f"{name} holds {what}." for name, text in texts.items() if _normalised(secret) in text)
    numbers = {name: _numbers(data) for name, data in contents.items() if name.startswith("data/")}
    for name in (exercise.name for exercise in key.sheet.exercises if not exercise.is_secret):
        for check in key.checks[name]:
            public = [case for case in check.cases if case.public]
            for case in check.cases:
                if not case.public:
                    yield from _case_leaks(name, case, public, numbers)


def _secret_texts(reference: Reference, secret_seed: str) -> Iterator[tuple[str, str]]:
    """Each text that must not be in the handout, with words that say what it is."""
    if len(seed := secret_seed.removeprefix("secret ")) >= _MIN_SEED_LENGTH:
        yield seed, "the secret seed"
    for name, model in reference.model_answers.items():
        for paragraph in model.text.split("\n\n"):
            if len(paragraph) >= _MIN_PROSE_LENGTH and not paragraph.startswith("$$"):
                yield paragraph, f"part of the model answer to `{name}`"
    for exercise in reference.sheet.exercises:
        solution = reference.solutions[exercise.name]
        if exercise.is_short_answer:
            yield f"{exercise.name} = {solution.function()!r}", f"the answer to `{exercise.name}`"
        for function in _implementations(solution):
            for code in _returned_code(function):
                yield code, f"code from {location(function)}: {code}"


def _implementations(solution: Solution) -> list[Function]:
    return [solution.function, *solution.alternatives, *(mistake.function for mistake in solution.mistakes)]


def _returned_code(function: Function) -> Iterator[str]:
    """The expressions that a function returns, which are the lines that give most away."""
    with suppress(OSError, SyntaxError):
        source = textwrap.dedent(inspect.getsource(function))
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Return) and any(isinstance(part, ast.Call | ast.BinOp) for part in ast.walk(node)):
                code = (ast.get_source_segment(source, node) or "").removeprefix("return").strip()
                yield from [code] if len(code) >= _MIN_CODE_LENGTH else []


def _case_leaks(name: str, case: KeyCase, public: list[KeyCase], numbers: dict[str, bytes]) -> Iterator[str]:
    if any(pack(case.inputs, id) == pack(other.inputs, id) for other in public):
        yield f"The secret case “{case.label}” of `{name}` is also a public case."
    for parameter, value in case.inputs.items():
        if not isinstance(value, np.ndarray) or value.size < _MIN_ARRAY_SIZE or np.iscomplexobj(value):
            continue
        if len(np.unique(value)) == 1 or any(
            np.array_equal(value, other.inputs.get(parameter, ())) for other in public
        ):
            continue
        for file, content in numbers.items():
            if any(value.astype(float).tobytes(order) in content for order in ("C", "F")):
                yield f"{file} holds `{parameter}` of the marked case “{case.label}” of `{name}`."


def _numbers(content: bytes) -> bytes:
    """A file's numbers as floats in memory, if it is a table of them, or else the file as it is."""
    try:
        return np.array(content.replace(b",", b" ").split(), dtype=float).tobytes()
    except ValueError:
        return content


def _normalised(text: str) -> str:
    """The text without spaces, quotes and the like, so that it matches in a docstring, a comment or JSON."""
    return re.sub(r"""\\n|[\s\\"',#]""", "", text)
