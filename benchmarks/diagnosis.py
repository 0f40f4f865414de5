"""`python -m benchmarks.diagnosis` prints what the grader says of each wrong solution, beside its real cause.

The sheets' known mistakes are left out, so this shows what is recognised with no help from an author.
"""

import tomllib
from dataclasses import replace
from pathlib import Path

from grader.autograde.confined import confined_autograder
from grader.course import find_course
from grader.notebook.work import find_work
from grader.sandbox.host.launch import best_launcher
from grader.sheet.answer_key import build_key
from grader.sheet.loading import load_reference

IMPORTS = "import numpy as np\nimport matplotlib.pyplot as plt\n"

if __name__ == "__main__":
    solutions = tomllib.loads(Path(__file__).with_name("wrong_solutions.toml").read_text(encoding="utf-8"))["solution"]
    course = find_course(Path(__file__).parents[1])
    with best_launcher() as launcher:
        for sheet in course.sheets:
            key = build_key(load_reference(course.sheet_folder(sheet)), course.secret_seed(sheet))
            unaided = {name: tuple(replace(c, mistakes=()) for c in checks) for name, checks in key.checks.items()}
            markers = [confined_autograder(k, launcher, course, [], True) for k in (replace(key, checks=unaided), key)]
            for number, solution in enumerate(solutions, 1):
                if solution["sheet"] == sheet:
                    work = find_work({"work.py": (IMPORTS + solution["code"]).encode()}, key.sheet)
                    alone, aided = (marker.mark(work).marks[solution["exercise"]] for marker in markers)
                    listed = " [a known mistake]" * (alone.diagnosis != aided.diagnosis)
                    print(f"{number}. {solution['exercise']}{listed}: {solution['cause']}")
                    print(f"   {'=> ' + alone.diagnosis if alone.diagnosis else f'({alone.status}) {alone.message}'}")
