"""Tests of a sheet as students meet it: its handout, and its reference handed in like anyone's work."""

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
    result = _marked(key, _as_submission(reference))
    if result.cause:
        yield f"Handed in as a notebook, the reference is {result.status}: {result.cause}"
    for mark in result.marks.values():
        if mark.status != "passed":
            yield f"Handed in as a notebook, the reference loses points: {mark.message} {mark.diagnosis or ''}".strip()
    try:
        files = handout_files(reference, key, secret_seed)
    except UserError as refusal:
        yield str(refusal)
        return
    for suffix in (".ipynb", ".py"):
        yield from _free_points(key, reference.sheet.name + suffix, files)
    if handout.exists() and (stale := stale_files(files, handout)):
        yield f"The handout is stale ({', '.join(stale)}). Run `grade release {reference.sheet.name}`."


def _marked(key: AnswerKey, work: Work) -> Result:
    with best_launcher() as launcher:
        return check_work(launcher, key, work)


def _free_points(key: AnswerKey, name: str, files: dict[str, bytes]) -> Iterator[str]:
    result = _marked(key, Work({}, (read_program(name, files[name]),)))
    earned = [exercise for exercise, mark in result.marks.items() if mark.score]
    if earned or result.written:
        yield f"The untouched {name} counts as an answer to {', '.join([*earned, *result.written])}."
    for problem in result.problems:
        if problem.kind == "syntax":
            yield f"The untouched {name} has a syntax error in {problem.place}: {problem.code}"


def _as_submission(reference: Reference) -> Work:
    """A notebook that takes each answer from its module. The modules come along as a package."""
    files = {f"solutions/{path.name}": path.read_bytes() for path in reference.folder.glob("*.py")}
    modules = {name: Path(inspect.getfile(inspect.unwrap(s.function))).stem for name, s in reference.solutions.items()}
    sources = [f"{name} = import_module('solutions.{module}').{name}" for name, module in modules.items()]
    cells = tuple(Cell("code", source, [], {}) for source in ["from importlib import import_module", *sources])
    return Work(files, (Program("reference.ipynb", True, cells),))
