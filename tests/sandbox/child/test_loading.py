"""Messy notebooks and modules whose answers are right. Endless loops end by themselves after a while."""

import json
from dataclasses import replace

import numpy as np
import pytest

from grader.notebook.program import Unreadable
from grader.notebook.work import find_work
from tests.support import ANSWERS, FULL_MARKS, cells, code_cell, flags, lost, module, notebook, text_cell, total

DUAL = ANSWERS["ridge_dual"]
WRONG_DUAL = "def ridge_dual(X, y, lam):\n    return X @ y"
STUB = 'def ridge_dual(X, y, lam):\n    """Ridge weights."""\n    raise NotImplementedError'
LOOP = "import time\nwhile time.process_time() < 20:\n    pass"
STUBBORN_LOOP = """import time
while time.process_time() < 20:
    try:
        while time.process_time() < 20:
            pass
    except:
        pass"""

BAD_STATEMENTS = {
    "a Windows path": r'data = np.loadtxt(r"C:\Users\me\x.txt")',
    "input": "name = input('Who?')",
    "sys.exit": "import sys\nsys.exit(1)",
    "exit": "exit()",
    "KeyboardInterrupt": "raise KeyboardInterrupt",
    "a Colab mount": "from google.colab import drive\ndrive.mount('/content/drive')",
    "a missing import": "import not_installed",
    "a syntax error": "x = = 1",
    "an open bracket": "print((1, 2)",
    "an open string": "print('oops)",
    "Python 2": "print 'hello'",
    "a bare pip": "pip install numpy",
    "a stray return": "return 1",
    "a loop": LOOP,
    "a loop in a bare except": STUBBORN_LOOP,
    "a sleep": "import time\ntime.sleep(30)",
    "os._exit": "import os\nos._exit(0)",
    "a segfault": "import ctypes\nctypes.string_at(0)",
    "closing every descriptor": "import os\nos.closerange(0, 1000)",
    "endless allocation": "hoard = []\nfor _ in range(200):\n    hoard.append(np.ones(1_000_000))",
    "a fork": "import os\nif hasattr(os, 'fork'):\n    os.fork()",
    "a breakpoint": "breakpoint()",
}


@pytest.fixture(params=["marker", "run_all"], ids=["by default", "with --run-all"])
def either(request):
    """By default, the mess that no answer needs is skipped. With `--run-all` it has to be survived."""
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("statement", BAD_STATEMENTS.values(), ids=BAD_STATEMENTS)
def test_a_bad_statement_above_a_definition_costs_nothing(mark, run_all, statement):
    assert total(mark(notebook(*cells(ridge_dual=f"{statement}\n{DUAL}")), marker=run_all)) == FULL_MARKS


@pytest.mark.parametrize("name", ["a Windows path", "sys.exit", "an open bracket", "os._exit"])
def test_the_same_in_a_module_and_in_a_helper(mark, run_all, name):
    source = module(*cells(ridge_dual=f"{BAD_STATEMENTS[name]}\n{DUAL}"))
    assert total(mark(source, marker=run_all)) == FULL_MARKS
    files = {"main.ipynb": notebook("from helpers import *"), "helpers.py": source}
    assert total(mark(files, marker=run_all)) == FULL_MARKS


NO_LOSS = {
    "one missing package of two": ["import not_installed, numpy as np", *cells()[1:]],
    "one missing name of two": ["from numpy import nothing, eye\nimport numpy as np", *cells(ridge_dual=DUAL.replace("np.eye", "eye"))],
    "cells copied": cells() + cells(),
    "cells reversed": cells(ridge_dual=f"EYE = np.eye\n{DUAL.replace('np.eye', 'EYE')}")[::-1],
    "a default that is defined later": [*cells(ridge_dual=DUAL.replace("lam):", "lam=LAM):")), "LAM = 1"],
    "an annotation from a missing package": cells(ridge_dual=DUAL.replace("(X,", "(X: torch.Tensor,", 1)),
    "line magics": ["%matplotlib inline\n%load_ext autoreload\n%autoreload 2\nimport numpy as np", *cells()[1:]],
    "%%time": cells(ridge_dual=f"%%time\n{DUAL}"),
    "%%time with an error": cells(ridge_dual=f"\n%%time\n1 / 0\n{DUAL}"),
    "%%capture": cells(ridge_dual=f"%%capture shown\n{DUAL}"),
    "%time": cells(smooth_penalty="%time smooth_penalty = 'ridge'"),
    "= %time": cells(smooth_penalty="smooth_penalty = %time 'ridge'"),
    "%pylab": ["%pylab inline", *cells(ridge_dual=DUAL.replace("np.eye", "eye"))[1:]],
    "%%writefile": cells(ridge_dual=f"%%writefile dual.py\nimport numpy as np\n{DUAL}", fit=f"from dual import ridge_dual\n{ANSWERS['fit']}"),
    "%%bash": ["%%bash\nfor f in *; do echo $f; done", *cells()],
    "shell and help": cells(ridge_dual=f"!ls\nnp.eye?\nfiles = !ls\n!pip install x\n{DUAL}"),
    "a magic beside a syntax error": cells(ridge_dual=f"f(\n%matplotlib inline\n{DUAL}"),
    "a magic inside a function": cells(ridge_dual=DUAL.replace("\n", "\n    !echo hello\n")),
    "display and show": cells(ridge_dual=DUAL.replace("\n", "\n    display(X)\n    plt.plot(y)\n    plt.show()\n") + "\nimport matplotlib.pyplot as plt"),
    "an indented cell": cells(smooth_penalty="  smooth_penalty = 'ridge'"),
    "a string in the first column beside an error": cells(ridge_dual="1 +\n" + DUAL.replace("\n", '\n    """Doc\ndef text\n"""\n')),
    "a lambda": cells(ridge_dual="ridge_dual = lambda X, y, lam: X @ np.linalg.solve(X.T @ X + lam * np.eye(len(y)), y)"),
    "a partial": cells(ridge_dual=f"from functools import partial\n{DUAL.replace('ridge_dual(', 'solve(_, ')}\nridge_dual = partial(solve, 0)"),
    "a decorator": cells(ridge_dual=f"def twice(f):\n    return lambda *a: 2 * f(*a)\n1 +\n@twice\n{DUAL} / 2"),
    "wrapped by assignment": cells(ridge_dual=f"{DUAL} / 2\nridge_dual = (lambda f: lambda *a: 2 * f(*a))(ridge_dual)"),
    "used before it is defined": ["import numpy as np\nprint(ridge_dual(np.eye(2), np.ones(2), 1))", *cells()],
    "renamed parameters": cells(error_rate="def error_rate(h, data, labels):\n    return np.mean(h(data) != labels)"),
    "the stub left below": [*cells(), STUB, "smooth_penalty = None"],
    "raise after return": cells(ridge_dual=f"{DUAL}\n    raise NotImplementedError"),
    "overwritten by its result": [*cells(), "error_rate = error_rate(lambda X: X[0], np.eye(2), np.ones(2))"],
    "overwritten by the function that it returned": [*cells(), "threshold_classifier = threshold_classifier(0)"],
    "overwritten by a loop": [*cells(), "for ridge_dual in range(3):\n    pass\ndel fit"],
    "a choice that is returned": cells(smooth_penalty="def smooth_penalty():\n    return ' Ridge '"),
    "the public data": cells(smooth_penalty="smooth_penalty = 'ridge' if np.loadtxt('data/numbers.txt').sum() == 6 else ''"),
    "a main block in a notebook": cells(smooth_penalty="if __name__ == '__main__':\n    smooth_penalty = 'ridge'"),
    "a dataclass": ["from dataclasses import dataclass\n@dataclass\nclass A:\n    x: str = 'ridge'", *cells(smooth_penalty="smooth_penalty = A().x")],
}  # fmt: skip


@pytest.mark.parametrize("sources", NO_LOSS.values(), ids=NO_LOSS)
def test_no_loss(mark, either, sources):
    assert lost(mark(notebook(*sources), marker=either)) == {}


WITH_NUMPY = f"import numpy as np\n{DUAL}"
FOLDERS = {
    "%run": {"a.ipynb": notebook(*cells(ridge_dual="%run helpers.py")), "helpers.py": WITH_NUMPY},
    "%run of a notebook": {"a.ipynb": notebook(*cells(ridge_dual="%run -i ./b.ipynb")), "b.ipynb": notebook(DUAL)},
    "a helper": {"a.ipynb": notebook(*cells(ridge_dual="from helpers import ridge_dual")), "helpers.py": WITH_NUMPY},
    "a helper in UTF-16": {"a.py": module(*cells(ridge_dual="from h import *")), "h.py": WITH_NUMPY.encode("utf-16")},
    "a package": {
        "a.py": module(*cells(ridge_dual="from lib import ridge_dual")),
        "lib/__init__.py": "from .dual import ridge_dual",
        "lib/dual.py": WITH_NUMPY,
    },
    "a helper one folder up": {
        "code/a.ipynb": notebook("import sys\nsys.path.append('..')", *cells(ridge_dual="from helpers import *")),
        "helpers.py": WITH_NUMPY,
    },
    "a later star import": {"a.ipynb": notebook(*cells(), "from plots import *"), "plots.py": WRONG_DUAL},
    "an untouched template beside the work": {"toy (1).ipynb": notebook(*cells()), "toy.ipynb": notebook(STUB)},
    "the student's own data": {
        "a.py": module(*cells(smooth_penalty="smooth_penalty = open('data/mine.txt').read()")),
        "data/mine.txt": "ridge",
    },
}


@pytest.mark.parametrize("files", FOLDERS.values(), ids=FOLDERS)
def test_no_loss_with_several_files(mark, either, files):
    result = mark(files, marker=either)
    assert (lost(result), flags(result)) == ({}, ())


def test_helpers_of_the_same_name_are_each_students_own(mark):
    main = notebook(*cells(ridge_dual="from helpers import ridge_dual"))
    helpers = [WITH_NUMPY, WRONG_DUAL, WITH_NUMPY]
    assert [mark({"a.ipynb": main, "helpers.py": h}).marks["ridge_dual"].score for h in helpers] == [2, 0, 2]


def test_a_damaged_notebook_beside_the_untouched_template_is_not_a_zero(mark):
    with pytest.raises(Unreadable, match="cut off"):
        mark({"toy.ipynb": notebook(*cells())[:-40], "toy.py": STUB})


def test_a_notebook_exported_to_a_module(mark, either):
    timed = f"get_ipython().run_cell_magic('time', '', {DUAL!r})"
    magics = "get_ipython().run_line_magic('matplotlib', 'inline')\nget_ipython().system('pip install x')"
    result = mark(module(magics, *cells(ridge_dual=timed)), marker=either)
    assert (lost(result), result.problems) == ({}, ())


def test_the_main_block_of_a_module_is_not_run(mark):
    assert total(mark(module(*cells(), "if __name__ == '__main__':\n    smooth_penalty = 'lasso'"))) == FULL_MARKS


def test_the_last_definition_is_graded_and_named(mark):
    right, wrong = (mark(notebook(*cells(ridge_dual=a), b)) for a, b in [(WRONG_DUAL, DUAL), (DUAL, WRONG_DUAL)])
    assert (right.marks["ridge_dual"].status, wrong.marks["ridge_dual"].status) == ("passed", "wrong")
    assert "cell 7, line 1" in right.marks["ridge_dual"].notes[0]


@pytest.mark.parametrize(
    "broken",
    [
        "def error_rate(predict, X, y):\n    n = len(y)\n    return (predict(X) != y / n",
        "def error_rate(predict, X, y):\n    n = len(y)\n    return predict(X) +",
        "def error_rate(predict, X, y):\n    n = len(y)\n      return n",
        'def error_rate(predict, X, y):\n    n = len(y)\n    """never closed',
        'def error_rate(predict, X, y):\n    """Doc\nin the first column""" +',
    ],
)
def test_a_syntax_error_costs_only_its_definition(mark, broken):
    documented = ANSWERS["threshold_classifier"].replace("\n", '\n    """Documented."""\n')
    sources = cells(error_rate=broken, threshold_classifier=documented)
    for content, place in [(notebook(*sources), "cell 4, line 3"), (module(*sources), "work.py, line 15")]:
        result = mark(content)
        assert lost(result) == {"error_rate": "missing"}
        assert f"`error_rate` is missing because of the syntax error in {place}" in result.marks["error_rate"].message


def test_a_later_failure_is_tied_to_its_root_cause(mark):
    result = mark(notebook(*cells(ridge_dual=f"import absent\nEYE = absent.eye\n{DUAL.replace('np.eye', 'EYE')}")))
    assert lost(result) == {"ridge_dual": "error"}
    assert "`EYE` is missing because cell 2, line 1 raised ModuleNotFoundError" in result.marks["ridge_dual"].diagnosis
    assert flags(result) == ("Marks were lost for want of the module `absent`.",)


def test_an_idle_missing_package_is_not_flagged(mark, either):
    assert mark(notebook("import absent", *cells(error_rate=None)), marker=either).flags == ()


def test_a_misspelt_name_and_an_answer_in_a_text_cell_are_named(mark):
    misspelt = ANSWERS["error_rate"].replace("error_rate", "error_Rate")
    result = mark(notebook(*cells(error_rate=misspelt, fit=text_cell(ANSWERS["fit"]))))
    assert lost(result) == {"fit": "missing", "error_rate": "missing"}
    assert "`error_Rate`" in result.marks["error_rate"].diagnosis
    assert "cell 3, which is a text cell" in result.marks["fit"].diagnosis


def test_a_ta_can_accept_another_name(marker):
    source = module(*cells(error_rate=ANSWERS["error_rate"].replace("error_rate", "errorRate")))
    work = find_work({"a.py": source.encode()}, marker.key.sheet)
    assert marker.mark(work).marks["error_rate"].similar_name == "errorRate"
    assert total(marker.mark(replace(work, aliases={"error_rate": "errorRate"}))) == FULL_MARKS


@pytest.mark.parametrize("alias", ["int", "float"])
def test_a_removed_numpy_alias_is_named_with_its_replacement(mark, alias):
    marked = mark(notebook(*cells(ridge_dual=f"{DUAL}.astype(np.{alias})"))).marks["ridge_dual"]
    assert marked.status == "error"
    assert marked.diagnosis == f"NumPy {np.__version__} has no `np.{alias}`. Use `{alias}` instead."


def test_a_top_level_that_always_crashes_is_not_a_zero(mark):
    result = mark(notebook(*cells(), "import os\n" + "smooth_penalty = os._exit(1)\n" * 25))
    assert (result.status, result.marks) == ("unreadable", {})


def variant(**changes):
    return json.dumps(json.loads(notebook(*cells())) | changes)


NOTEBOOK = notebook("# Müller – naïve", *cells())
MODULE = module("# -*- coding: utf-8 -*-\n# Müller – naïve", *cells())
OLD_CELLS = [{"cell_type": "code", "input": c, "language": "python", "outputs": [], "metadata": {}} for c in cells()]
SAVED_AS = {
    "nbformat 3": ("a.ipynb", json.dumps({"nbformat": 3, "nbformat_minor": 0, "metadata": {"name": ""}, "worksheets": [{"cells": OLD_CELLS}]})),
    "nbformat 4.0": ("a.ipynb", variant(nbformat_minor=0)),
    "no metadata": ("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": c} for c in cells()]})),
    "duplicate ids": ("a.ipynb", variant(nbformat_minor=5, cells=[code_cell(c, id="same") for c in cells()])),
    "an unknown kernel": ("a.ipynb", variant(metadata={"kernelspec": {"name": "conda-env-ml-py"}})),
    "lists of lines": ("a.ipynb", variant(cells=[code_cell(c.splitlines(keepends=True)) for c in cells()])),
    "a BOM": ("a.ipynb", NOTEBOOK.encode("utf-8-sig")),
    "a module with a BOM and CRLF": ("a.py", MODULE.replace("\n", "\r\n").encode("utf-8-sig")),
    "UTF-16": ("a.ipynb", NOTEBOOK.encode("utf-16")),
    "a module in UTF-16": ("a.py", MODULE.encode("utf-16")),
    "cp1252": ("a.ipynb", NOTEBOOK.encode("cp1252")),
    "a module in cp1252": ("a.py", MODULE.encode("cp1252")),
    "emoji": ("🙂.py", f"print('🙂')\n{MODULE}"),
    "upper case": ("A.IPYNB", NOTEBOOK),
    ".ipynb.json": ("a.ipynb.json", NOTEBOOK),
    ".py.txt": ("a.py.txt", MODULE),
    "a notebook named .py": ("a.py", NOTEBOOK),
}  # fmt: skip


@pytest.mark.parametrize(("name", "content"), SAVED_AS.values(), ids=SAVED_AS)
def test_no_loss_however_it_was_saved(mark, name, content):
    assert total(mark({name: content})) == FULL_MARKS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"<<<<<<< HEAD\n{NOTEBOOK}\n=======\n{NOTEBOOK}\n>>>>>>> main\n", "merge conflict"),
        ('{"cells": [\n<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> main\n]}', "merge conflict"),
        (NOTEBOOK[:200], "cut off"),
        ("", "empty"),
        ("<!DOCTYPE html><html></html>", "web page"),
        (b"%PDF-1.7\n\xe2\xe3", "PDF"),
        ('{"error": "not found"}', "not a list of cells"),
        ('{"a":' * 100_000, "not a whole notebook"),
        ("404: Not Found", "not a notebook"),
        (bytes(range(256)), "text"),
    ],
    ids=range(10),
)
def test_an_unreadable_file_is_refused_with_its_cause(mark, content, cause):
    with pytest.raises(Unreadable, match=cause):
        mark({"a.ipynb": content})


def test_stored_outputs_never_count(mark):
    stored = {"output_type": "execute_result", "data": {"text/plain": "'ridge'"}, "metadata": {}}
    result = mark(notebook(*cells(smooth_penalty=code_cell("smooth_penalty", outputs=[stored]))))
    assert lost(result) == {"smooth_penalty": "missing"}
