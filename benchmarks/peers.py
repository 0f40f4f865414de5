"""The same class through nbgrader and Otter, each with its feedback, in an environment of their own.

They get the exercises that compare plain calls, with the same cases and the same tolerance rule.
"""

import json
import pickle
import sqlite3
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.classes import Class, Student, code_cell

REQUIREMENTS = ["nbgrader==0.9.6", "otter-grader==7.0.0", "ipykernel", "matplotlib", "numpy", "scipy"]
Passes = dict[str, set[str]]

_KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
_TEST = """import pickle
import numpy as np
for args, expected in pickle.load(open({cases!r}, "rb")):
    actual = {function}(*args)
    for a, e in zip(actual, expected, strict=True) if isinstance(expected, tuple) else [(actual, expected)]:
        assert np.shape(np.squeeze(a)) == np.shape(np.squeeze(e))
        np.testing.assert_allclose(np.squeeze(a), np.squeeze(e), 1e-6, 1e-9 * np.abs(e).max() + {atol})
"""
_OTTER = """import json, sys
from otter.api import grade_submission
for path in sys.argv[2:]:
    results = grade_submission(path, sys.argv[1], quiet=True)
    open(path + ".txt", "w").write(results.summary())
    json.dump([name for name in results.test_files if results.get_score(name)], open(path + ".json", "w"))
"""


def install(environment: Path) -> Path:
    if not (environment / "bin" / "nbgrader").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", *REQUIREMENTS], check=True)
    return environment / "bin"


def shared_exercises(course: Class) -> list[str]:
    def is_plain(check):
        values = [value for case in check.cases for value in (*case.inputs.values(), case.expected)]
        return not check.probe and not any(callable(value) or isinstance(value, str) for value in values)

    functions = [exercise.name for exercise in course.key.sheet.exercises if not exercise.is_secret]
    return [name for name in functions if len(course.key.checks[name]) == 1 and is_plain(course.key.checks[name][0])]


def nbgrader(course: Class, folder: Path, tools: Path, cores: int) -> tuple[float, Passes, float]:
    """Seconds for the class, each student's passed exercises, and seconds for one `nbgrader validate`."""
    tests = _tests(course, folder, "{}")

    def notebook(student: Student) -> str:
        def cell(source, id, **flags):
            defaults = {"grade": False, "solution": False, "locked": False, "schema_version": 3, "task": False}
            return code_cell(source, nbgrader=defaults | flags | {"grade_id": id})

        answers = [cell(code, f"answer-{name}", solution=True) for name, code in student.answers.items()]
        checks = [cell(code, name, grade=True, locked=True, points=1) for name, code in tests.items()]
        return _notebook(answers + list(map(code_cell, student.experiments)) + checks)

    def run(share: Path, *arguments: str) -> None:
        _run([tools / "nbgrader", *arguments], share, tools)

    shares = [folder / f"share{n}" for n in range(cores)]
    for n, share in enumerate(shares):
        _write(share / "nbgrader_config.py", 'c.CourseDirectory.course_id = "benchmark"')
        _write(share / "source/a/a.ipynb", notebook(Student("", course.students[0].answers, [])))
        _write_data(course, share / "source/a")
        run(share, "generate_assignment", "a")
        for student in course.students[n::cores]:
            _write(share / f"submitted/{student.id}/a/a.ipynb", notebook(student))
    seconds = _together(lambda share: [run(share, step, "a") for step in ("autograde", "generate_feedback")], shares)
    passes: Passes = {student.id: set() for student in course.students}
    for share in shares:
        with closing(sqlite3.connect(share / "gradebook.db")) as book:
            rows = book.execute(
                """select a.student_id, c.name from grade g join base_cell c on c.id = g.cell_id
                join submitted_notebook n on n.id = g.notebook_id join submitted_assignment a on a.id = n.assignment_id
                where g.auto_score > 0"""
            )
            for id, name in rows:
                passes[id].add(name)
    _write(folder / "own.ipynb", notebook(course.students[0]))
    _write_data(course, folder)
    return seconds, passes, min(_together(lambda _: run(folder, "validate", "own.ipynb"), [0]) for _ in range(3))


def otter(course: Class, folder: Path, tools: Path, cores: int) -> tuple[float, Passes]:
    for name, code in _tests(course, folder, "env[{!r}]").items():
        body = "".join(f"    {line}\n" for line in code.splitlines())
        head = f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {name!r}\n"
        _write(folder / "tests" / f"{name}.py", f"{head}@test_case(points=1)\ndef test(env):\n{body}")
    _write_data(course, folder)
    _run([tools / "otter", "generate", *(f"data/{name}" for name in course.key.data)], folder, tools)
    assert zipfile.is_zipfile(folder / "autograder.zip")
    paths = {student.id: folder / f"{student.id}.ipynb" for student in course.students}
    for student in course.students:
        _write(paths[student.id], _notebook(list(map(code_cell, [*student.answers.values(), *student.experiments]))))
    command = [tools / "python", "-c", _OTTER, folder / "autograder.zip"]
    seconds = _together(lambda n: _run(command + [*paths.values()][n::cores], folder, tools), range(cores))
    return seconds, {id: set(json.loads(Path(f"{path}.json").read_bytes())) for id, path in paths.items()}


def _tests(course: Class, folder: Path, lookup: str) -> dict[str, str]:
    folder.mkdir(parents=True)
    atol = {exercise.name: exercise.tolerance.atol for exercise in course.key.sheet.exercises}
    tests = {}
    for name in shared_exercises(course):
        cases = [(tuple(case.inputs.values()), case.expected) for case in course.key.checks[name][0].cases]
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(cases))
        tests[name] = _TEST.format(cases=str(folder / f"{name}.pickle"), function=lookup.format(name), atol=atol[name])
    return tests


def _notebook(cells: list[dict]) -> str:
    cells = [code_cell("import numpy as np"), *cells]
    return json.dumps({"cells": cells, "metadata": _KERNEL, "nbformat": 4, "nbformat_minor": 4})


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _write_data(course: Class, folder: Path) -> None:
    for name, content in course.key.data.items():
        _write(folder / "data" / name, content.decode())


def _run(command: list, folder: Path, tools: Path) -> None:
    environment = {"PATH": f"{tools}:/usr/bin:/bin", "HOME": str(tools.parent), "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if run.returncode:
        sys.exit(f"{command[:2]} failed:\n{run.stderr[-3000:]}")


def _together(task, shares) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(len(shares)) as pool:
        list(pool.map(task, shares))
    return time.perf_counter() - start
