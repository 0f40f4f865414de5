"""Generated classes of made-up students. No two share a function, and most make mistakes."""

import ast
import builtins
import inspect
import json
import random
import textwrap
from dataclasses import dataclass
from pathlib import Path

from grader.autograde.trial import judge
from grader.course import find_course
from grader.handout import template
from grader.sheet.answer_key import AnswerKey, build_key
from grader.sheet.loading import load_reference
from grader.sheet.probing import Trusted
from grader.sheet.reference import Reference

ROOT = Path(__file__).parents[1]
COURSES = {"light": ROOT / "benchmarks" / "course", "sheet2": ROOT, "sheet4": ROOT}
MISTAKE_RATE = 0.15
PLOT = """import matplotlib.pyplot as plt
z = np.linspace(-3, 3, {points})
plt.plot(z, sigmoid(z))
plt.title("The sigmoid")
plt.show()"""
# Mistakes that no sheet lists: a factor, a sign, a crash, and one that nothing explains.
SLIPS = ["2 * ({})", "-({})", "({})[99, 99, 99]", "np.tanh({}) + 0.5"]


@dataclass(frozen=True)
class Student:
    id: str
    answers: dict[str, str]
    experiments: list[str]


@dataclass(frozen=True)
class Class:
    reference: Reference
    key: AnswerKey
    students: list[Student]

    def write(self, inbox: Path) -> Path:
        """Each student's copy of the handout, filled in."""
        inbox.mkdir(parents=True)
        handout = template.notebook(self.key.sheet)
        for student in self.students:
            notebook = json.loads(handout)
            for cell in notebook["cells"]:
                source = "".join(cell["source"]).replace("Name: ", f"Name: Made-up {student.id}")
                name = source.rpartition('check("')[2].removesuffix('")')
                cell["source"] = f'{student.answers[name]}\n\ncheck("{name}")' if name in student.answers else source
            if self.key.sheet.name == "light":
                notebook["cells"] += map(code_cell, student.experiments)
            (inbox / f"{student.id}.ipynb").write_text(json.dumps(notebook, indent=1), encoding="utf-8")
        return inbox


def code_cell(source: str, **metadata: object) -> dict:
    return {"cell_type": "code", "execution_count": None, "metadata": metadata, "outputs": [], "source": source}


def generate(sheet: str, size: int, seed: int = 0) -> Class:
    course = find_course(COURSES[sheet])
    reference = load_reference(course.sheet_folder(sheet))
    key = build_key(reference, course.secret_seed(sheet))
    choices = {exercise.name: _versions(reference, key, exercise) for exercise in key.sheet.exercises}
    given = [part.code for question in key.sheet.questions for part in question.parts if hasattr(part, "code")]
    rng = random.Random(seed)
    students = []
    for number in range(size):
        answers = {}
        for name, (right, wrong) in choices.items():
            code = rng.choice(wrong if wrong and rng.random() < MISTAKE_RATE else right)
            answers[name] = _renamed(code, f"_{number}")
        plots = [PLOT.format(points=50 + number)] * (sheet == "light" and number % 2)
        students.append(Student(f"s{number:04}", answers, given + plots))
    return Class(reference, key, students)


def _versions(reference, key, exercise):
    """Right and wrong versions of an answer, as students would type them."""
    solution, check = reference.solutions[exercise.name], key.checks[exercise.name][0]
    if exercise.is_short_answer:
        return [f"{exercise.name} = {solution.function()!r}"], []
    known = {"np", *dir(builtins), *reference.solutions} - {exercise.name}

    def typed(functions):
        return [_typed(function, exercise.name) for function in functions if _free_names(function) <= known]

    def fails(function):
        try:
            return not all(judge(exercise, check, case, Trusted(function)).passed for case in check.cases)
        except Exception:
            return True

    right = typed([solution.function, *solution.alternatives])
    head, _, result = right[0].rpartition("return ")
    wrong = typed(mistake.function for mistake in solution.mistakes if fails(mistake.function))
    return right, wrong or [f"{head}return {slip.format(result)}" for slip in SLIPS if result.count("\n") == 0]


def _typed(function, name):
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    node.name, node.decorator_list = name, []
    node.body = node.body[1:] if ast.get_docstring(node) else node.body
    return ast.unparse(node)


def _renamed(code, suffix):
    """With parameters and variables of the student's own, so that no cache of lines is flattered."""
    [function] = ast.parse(code).body
    nodes = list(ast.walk(function)) if isinstance(function, ast.FunctionDef) else []
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    for node in nodes:
        field = "arg" if isinstance(node, ast.arg) else "id"
        if getattr(node, field, None) in own:
            setattr(node, field, getattr(node, field) + suffix)
    return ast.unparse(function)


def _free_names(function):
    words = {node.id for node in ast.walk(ast.parse(_typed(function, "f"))) if isinstance(node, ast.Name)}
    return words & function.__globals__.keys()
