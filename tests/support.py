"""Made-up submissions for the toy course, and the real command to grade them with."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
TOY_COURSE = ROOT / "tests" / "course"
FULL_MARKS = 7
GRADE = [sys.executable, "-P", "-m", "grader"]

ANSWERS = {
    "ridge_dual": "def ridge_dual(X, y, lam):\n    return X @ np.linalg.inv(X.T @ X + lam * np.eye(X.shape[1])) @ y",
    "fit": "def fit(X, y, lam):\n    w = ridge_dual(X, y, lam)\n    return w, ((X.T @ w - y) ** 2).mean()",
    "error_rate": "def error_rate(predict, X, y):\n    return (predict(X) != y).sum() / len(y)",
    "threshold_classifier": "def threshold_classifier(cut):\n    return lambda points: points > cut",
    "smooth_penalty": "smooth_penalty = 'ridge'",
}


def cells(**changed):
    """A flawless submission's cells, with some answers replaced, or left out if None."""
    return ["import numpy as np", *filter(None, (ANSWERS | changed).values())]


def module(*sources):
    return "\n\n\n".join(sources) + "\n"


def text_cell(source, **more):
    return {"cell_type": "markdown", "metadata": {}, "source": source, **more}


def code_cell(source, **more):
    return {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": [], "source": source, **more}


def notebook(*sources):
    listed = [code_cell(source) if isinstance(source, str) else source for source in sources]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, ensure_ascii=False)


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def grade(*args, cwd=None, **environment):
    """Runs `grade` to its end. Keyword arguments become environment variables."""
    command = [*GRADE, *map(str, args)]
    env = os.environ | environment
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=600, check=False)


def students(out):
    """The entries of a folder's results.json, by id."""
    return {entry["id"]: entry for entry in json.loads((out / "results.json").read_bytes())["students"]}


def total(result):
    assert result.status == "graded", result.cause
    return sum(mark.score for mark in result.marks.values())


def lost(result):
    """The status of each exercise that did not pass."""
    assert result.status == "graded", result.cause
    return {name: mark.status for name, mark in result.marks.items() if mark.status != "passed"}


def flags(result):
    """As a TA reads them."""
    return tuple(map(str, result.flags))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def are_gone(processes):
    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))
