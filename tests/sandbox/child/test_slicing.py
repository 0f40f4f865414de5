"""Running only what the answers need never costs a mark."""

import random

import pytest

from tests.sandbox.child.test_loading import BAD_STATEMENTS, DUAL
from tests.support import ANSWERS, FULL_MARKS, cells, notebook, total


def test_experiments_are_not_run_and_the_result_says_so(mark):
    experiment = "X = y = T = 1 / 0\nprint(ridge_dual(X, y, 1))"
    result = mark(notebook(*cells(error_rate="def error_rate(*a):\n    return 0.5"), experiment))
    assert (total(result), result.problems) == (FULL_MARKS - 1, ())
    assert [str(place) for place in result.skipped] == ["cell 7, line 1", "cell 7, line 2"]


def test_no_bad_statement_is_met(mark):
    result = mark(notebook(*BAD_STATEMENTS.values(), *cells()))
    assert total(result) == FULL_MARKS
    assert {problem.kind for problem in result.problems} == {"syntax"}


# Each way is (setting up with 0, changing that to 1, reading it). An answer is right only if it reads 1.
WAYS = [
    ("{v} = 0", "{v} = 1", "{v}"),
    ("{v} = 0", "{v} += 1", "{v}"),
    ("{v} = 0", "for {v} in range(2):\n    pass", "{v}"),
    ("{v} = 0", "print({v} := 1)", "{v}"),
    ("{v} = 0", "[{v} := 1 for _ in 'a']", "{v}"),
    ("{v} = 0", "match 1:\n    case {v}:\n        pass", "{v}"),
    ("{v} = 0", "match [1]:\n    case [*{v}]:\n        pass", "int(bool({v}))"),
    ("{v} = 0", "del {v}", "int('{v}' not in vars(__import__('__main__')))"),
    ("{v} = 0", "exec('{v} = 1')", "{v}"),
    ("{v} = 0", "run = exec\nrun('{v} = 1')", "{v}"),
    ("{v} = 0", "globals()['{v}'] = 1", "{v}"),
    ("{v} = 0", "import __main__\n__main__.{v} = 1", "{v}"),
    ("{v} = 0", "def init():\n    global {v}\n    {v} = 1\ninit()", "{v}"),
    ("{v} = 0", "if True:\n    %time {v} = 1", "{v}"),
    ("{v} = 0", "%%writefile {v}_file.py\n{v} = 1\0%run {v}_file.py", "{v}"),
    ("{v} = [0]", "{v}[0] = 1", "{v}[0]"),
    ("{v} = [0]", "{v}.append(1)", "{v}[-1]"),
    ("{v} = [0]", "alias = {v}\nalias[0] = 1", "{v}[0]"),
    ("{v} = np.zeros(1)", "np.copyto({v}, 1)", "{v}[0]"),
    ("{v} = [0]", "def fill(into):\n    into[0] = 1\nfill({v})", "{v}[0]"),
    ("def {v}(seen=[]):\n    seen.append(0)\n    return int(len(seen) > 500)", "[{v}() for _ in range(500)]", "{v}()"),
    ("def {v}():\n    pass\n{v}.x = 0", "{v}.x = 1", "{v}.x"),
    ("def {v}():\n    pass", "def tag(f):\n    f.x = 1\ntag({v})", "getattr({v}, 'x', 0)"),
    ("class {v}:\n    x = 0", "def tag(c):\n    c.x = 1\ntag({v})", "{v}.x"),
    ("import math as {v}", "{v}.tau = 1", "{v}.tau"),
    ("import math as {v}", "def patch():\n    {v}.e = 1\npatch()", "{v}.e"),
    ("import math as {v}", "import math as other\nother.pi = 1", "{v}.pi"),
    ("import os", "os.environ.update({v}='1')", "int(os.environ.get('{v}', 0))"),
    ("import decimal", "decimal.getcontext().prec = 1", "decimal.getcontext().prec"),
    ("import os", "open('{v}', 'w').close()", "int(os.path.exists('{v}'))"),
    ("pass", "np.savetxt('{v}', [1])", "np.loadtxt('{v}')"),
    ("np.savetxt('{v}', [0])", "np.savetxt('{v}', [1])", "np.loadtxt('{v}')"),
    ("import xml", "import xml.dom", "int(bool(xml.dom))"),
]
NOISE = ["import json", "X = np.ones(3)", "print(X.T)", "1 / 0", "def unused():\n    return absent", "lam = 2"]


def reading(name, expression):
    """The right answer, if the expression is 1."""
    if name == "smooth_penalty":
        return f"smooth_penalty = 'ridge' if {expression} == 1 else 'lasso'"
    return ANSWERS[name].replace("\n", f"\n    if {expression} != 1:\n        return 0\n", 1)


@pytest.mark.parametrize("way", WAYS, ids=[change for _, change, _ in WAYS])
def test_state_set_at_the_top_level_reaches_an_answer(mark, run_all, way):
    setup, change, read = (part.format(v="state") for part in way)
    source = notebook(*cells(ridge_dual=reading("ridge_dual", read)), setup, *change.split("\0"))
    assert total(mark(source, marker=run_all)) == total(mark(source)) == FULL_MARKS


@pytest.mark.parametrize("seed", range(25))
def test_generated_programs_lose_nothing(mark, run_all, seed):
    rng = random.Random(seed)
    early, late, answers = [], rng.sample(NOISE, 3), {}
    for n, name in enumerate(rng.sample(sorted(ANSWERS), 3)):
        setup, change, read = (part.format(v=f"v{n}") for part in rng.choice(WAYS))
        early.append(setup)
        late += change.split("\0") if rng.random() < 0.8 else []
        helper = f"def read{n}():\n    return {read}"
        early.append(helper)
        answers[name] = reading(name, rng.choice([read, f"read{n}()"]))
    first, *rest = cells(**answers)
    source = notebook(first, *early, *(late + rest if rng.random() < 0.5 else rest + late), DUAL * (seed % 5 == 0))
    full, spared = mark(source, marker=run_all).marks, mark(source).marks
    assert [name for name in full if spared[name].score < full[name].score] == []
