"""Right answers to the toy sheet, taken through the changes that honest students make."""

import random
import textwrap
from dataclasses import dataclass, field

from tests.support import module, notebook

HEAD = "import numpy as np\nfrom numpy import mean"
# Each exercise's cells. The answers use a helper, a constant, a built-in and an imported function.
RIGHT = {
    "ridge_dual": [
        "POWER = -1",
        "def ridge_dual(X, y, lam):\n    return X @ np.linalg.matrix_power(X.T @ X + lam * np.eye(len(y)), POWER) @ y",
    ],
    "fit": [
        "def sq(v):\n    return v * v",
        "def fit(X, y, lam):\n    w = ridge_dual(X, y, lam)\n    return w, mean(sq(X.T @ w - y))",
    ],
    "error_rate": ["def error_rate(predict, X, y):\n    return sum(predict(X) != y) / len(y)"],
    "threshold_classifier": ["def threshold_classifier(cut):\n    return lambda points: points > cut"],
    "smooth_penalty": ["smooth_penalty = 'ridge'"],
}
BUGS = [
    ("ridge_dual", "POWER = -1", "POWER = 1"),
    ("ridge_dual", "+ lam", "- lam"),
    ("fit", "v * v", "abs(v)"),
    ("fit", "mean(sq(", "np.sum(sq("),
    ("fit", "X.T @ w", "X @ w"),
    ("error_rate", "!=", "=="),
    ("error_rate", "len(y)", "len(labels)"),
    ("threshold_classifier", "> cut", "> -cut"),
    ("smooth_penalty", "ridge", "lasso"),
]
# Each may stand anywhere below the exercise that it disturbs.
SCRATCH = [
    ("ridge_dual", "for POWER in range(3):\n    print(POWER)"),
    ("ridge_dual", "POWER = 2\nprint(ridge_dual(np.eye(2), np.ones(2), 1))"),
    ("ridge_dual", "X = np.loadtxt('C:/Users/me/X.txt')\nprint(ridge_dual(X, X[0], 1))"),
    ("fit", "sq = sq(3)"),
    ("fit", "mean = 7 / 3\nprint(mean)"),
    ("fit", "def sq(v, power):\n    return v**power"),
    ("error_rate", "sum = 0\nfor v in [1, 2]:\n    sum += v"),
    ("error_rate", "len = 3"),
    ("error_rate", "error_rate = error_rate(lambda X: X[0], np.eye(2), np.ones(2))"),
    ("threshold_classifier", "import not_installed\n1 / 0"),
    ("smooth_penalty", "print(smooth_penalty"),
]
OLD_PLACES = ["old/{}", "backup/{}", "project1/{}", "v1/{}", "old_{}"]


def as_colab(cells):
    timed = textwrap.indent(f"%%time\n{cells[-1]}", "# ", lambda line: True)
    return module(*cells[:-1], f"# Commented out IPython magic to ensure Python compatibility.\n{timed}")


def as_marimo(cells):
    bodies = [f"@app.cell\ndef _():\n{textwrap.indent(cell, '    ')}\n    return" for cell in cells]
    return module("import marimo\napp = marimo.App()", *bodies, "if __name__ == '__main__':\n    app.run()")


SAVED_AS = {
    ".ipynb": lambda cells: notebook(*cells),
    ".json": lambda cells: notebook(*cells),
    ".py": lambda cells: module(*cells),
    ".py.html": lambda cells: module(*cells),
    ".txt": lambda cells: module(*cells),
    "": lambda cells: module(*cells),
    "_nbconvert.py": lambda cells: module("get_ipython().run_line_magic('matplotlib', 'inline')", *cells),
    "_colab.py": as_colab,
    "_marimo.py": as_marimo,
    "_databricks.py": lambda cells: "# Databricks notebook source\n" + "\n\n# COMMAND ----------\n\n".join(cells),
}


@dataclass
class Project:
    """The same seed gives the same changes, whatever the `bug`."""

    seed: int
    bug: tuple | None = None
    files: dict = field(default_factory=dict)
    has_other_answers: bool = False

    def __post_init__(self):
        self.rng = random.Random(self.seed)
        names = self.rng.sample(["answers", "implementations", "toy", "q1", "grader", "submission"], 3)
        stems = names[: self.rng.choice([1, 1, 2, 3])]
        self.file_of = {name: self.rng.choice(stems) for name in RIGHT}
        self.package = self.rng.choice(["", "", "src", "my_code/lib"])
        self.imported = {self.file_of["ridge_dual"]} - {self.file_of["fit"]}
        self.is_imported = self.rng.random() < 0.5
        for stem in dict.fromkeys(self.file_of.values()):
            self.add_answers(stem)
        if self.is_imported:
            self.add_users()
        if self.package and self.rng.random() < 0.5:
            self.files[f"{self.package}/__init__.py"] = ""

    def add_answers(self, stem):
        rng, exercises = self.rng, [name for name in RIGHT if self.file_of[name] == stem]
        cells, right, ends = [HEAD], [HEAD], {}
        if "fit" in exercises and self.imported:
            prefix = rng.choice(["", ".", f"{self.package.replace('/', '.')}."] if self.package else [""])
            line = f"from {prefix}{self.file_of['ridge_dual']} import {rng.choice(['ridge_dual', '*'])}"
            cells.insert(0, line)
            right.insert(0, line)
        for name in exercises:
            if name != "smooth_penalty" and rng.random() < 0.2:
                cells.append(f"def {name}(*inputs):\n    return 0.5")
            cells += [c.replace(*self.bug[1:]) if self.bug and self.bug[0] == name else c for c in RIGHT[name]]
            right += RIGHT[name]
            ends[name] = cells[-1]
        for name, scratch in rng.sample(SCRATCH, rng.choice([0, 1, 2, 4])):
            if name in exercises:
                cells.insert(
                    rng.choice([cells.index(ends[name]) + 1, len(cells)]) if name == exercises[-1] else len(cells),
                    scratch,
                )
        is_module = self.is_imported or stem in self.imported or self.package
        suffix = ".py" if is_module else rng.choice(list(SAVED_AS))
        folder = f"{self.package}/" * bool(self.package)
        self.files[folder + stem + suffix] = SAVED_AS[suffix](cells)
        if rng.random() < 0.15:
            if rng.random() < 0.2:
                _, old, new = rng.choice([bug for bug in BUGS if bug[0] in exercises])
                right, self.has_other_answers = [cell.replace(old, new) for cell in right], True
            self.files[folder + rng.choice(OLD_PLACES).format(stem + suffix)] = SAVED_AS[suffix](right)

    def add_users(self):
        rng = self.rng
        for file in rng.sample(["run.py", "tests/test_all.py", "demo.ipynb", "toy_final.ipynb"], 2):
            name = rng.choice(list(RIGHT))
            source = ".".join([*filter(None, self.package.split("/")), self.file_of[name]])
            line = rng.choice([f"import {source}", f"from {source} import {name}", f"from {source} import *"])
            cells = [line, "data = open('/home/me/train.csv').read()", "fit = fit(data, data, 1)\nprint(fit)"]
            self.files[file] = SAVED_AS[".ipynb" if ".ipynb" in file else ".py"](cells)
