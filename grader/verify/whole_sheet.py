"""Tests a sheet as students meet it: the reference must earn full points, and the untouched handout none."""

import inspect
from collections.abc import Iterator
from pathlib import Path

from grader.autograde.result import Result
from grader.errors import UserError
from grader.handout.release import handout_files, stale_files
from grader.handout.self_check import check_work
from grader.notebook.program import Cell, Program, read_program
from grader.notebook.work import Work
from grader.sandbox.host.launch import best_launcher
from grader.sheet.answer_key import AnswerKey, build_key
from grader.sheet.reference import Reference


def sheet_faults(reference: Reference, secret_seed: str, handout: Path) -> Iterator[str]:
    key = build_key(reference, secret_seed)
    result = _self_check(key, _as_submission(reference))
    if result.cause:
        yield f"Handed in as a notebook, the reference is {result.status}: {result.cause}"
    for each in result.marks.values():
        if each.status != "passed":
            yield f"Handed in as a notebook, the reference loses points: {each.message} {each.diagnosis or ''}".strip()
    try:
        files = handout_files(reference, key, secret_seed)
    except UserError as error:
        yield str(error)
        return
    for suffix in (".ipynb", ".py"):
        yield from _untouched_faults(key, reference.sheet.name + suffix, files)
    if handout.exists() and (stale := stale_files(files, handout)):
        yield f"The handout is stale ({', '.join(stale)}). Run `grade release {reference.sheet.name}`."


def _self_check(key: AnswerKey, work: Work) -> Result:
    with best_launcher() as launcher:
        return check_work(launcher, key, work)


def _untouched_faults(key: AnswerKey, name: str, files: dict[str, bytes]) -> Iterator[str]:
    result = _self_check(key, Work({}, (read_program(name, files[name]),)))
    earned = [exercise for exercise, each in result.marks.items() if each.score]
    if earned or result.written:
        yield f"The untouched {name} counts as an answer to {', '.join([*earned, *result.written])}."
    for problem in result.problems:
        if problem.kind == "syntax":
            yield f"The untouched {name} has a syntax error in {problem.place}: {problem.code}"


def _as_submission(reference: Reference) -> Work:
    """The reference as a student's work: a notebook that imports each answer, and the modules as a package."""
    files = {f"solutions/{path.name}": path.read_bytes() for path in reference.folder.glob("*.py")}
    modules = {name: Path(inspect.getfile(inspect.unwrap(s.function))).stem for name, s in reference.solutions.items()}
    sources = [f"{name} = import_module('solutions.{module}').{name}" for name, module in modules.items()]
    cells = tuple(Cell("code", source, [], {}) for source in ["from importlib import import_module", *sources])
    return Work(files, (Program("reference.ipynb", True, cells),))
