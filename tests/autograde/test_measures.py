"""A small sheet whose marks rest on memory, time, chance, sets, forms and a narrow tolerance."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from grader.autograde.confined import confined_autograder
from grader.course import find_course
from grader.handout.self_check import check_work
from grader.notebook.work import find_work
from grader.sandbox.host.canary import tiers
from grader.sheet.answer_key import build_key
from grader.sheet.loading import load_reference
from grader.values.compare import Tolerance, difference
from grader.values.plain import plain
from tests.support import flags, write_files

SHEET = """
import random
import numpy as np
import pandas as pd
from grader import Case, Group, answer, exercise, within_memory

def vectors(rng):
    for n in (5, 30, 200):
        yield Case(f"n={n}", x=rng.integers(-15, 15, n))

def lean(total, x):
    total(x[:2])
    return within_memory(4, total, x, reason="It holds too much.")

@exercise(points=1, cases=lambda rng: [Case("long", x=rng.normal(size=1500))], probe=lean)
def total(x):
    "The sum of all products."
    return x.sum() ** 2

@exercise(points=1, cases=vectors)
def distinct(x):
    "The set of values."
    return set(x.tolist())

@exercise(points=1, cases=vectors)
def pairs(x):
    "A set of sets."
    return {frozenset({int(x[0]), 20}), frozenset({18, 19})}

@exercise(points=1, cases=vectors, groups=[Group("long", 1, lambda rng: [Case("long", x=rng.normal(size=300))])])
def double(x):
    "Twice it."
    return 2 * x

@exercise(points=1, cases=vectors)
def ranking(x):
    "The indices in order."
    return np.argsort(x, kind="stable").tolist()

@exercise(points=1, cases=vectors)
def noisy(x):
    "With noise."
    return x + np.random.normal(size=len(x)) + np.random.default_rng().random() + random.random()

@exercise(points=1, cases=vectors)
def third(x):
    "A third of it."
    return x / 3

@exercise(points=1, cases=vectors, forbid=["statistics"])
def middle(x):
    "The median."
    return np.median(x)

@exercise(points=1, cases=lambda rng: [Case(str(n), logp=abs, x=rng.normal()) for n in range(2)], seconds=0.3)
def sampler(logp, x):
    "Calls it often."
    return logp(x)

@answer(points=1)
def rents():
    "A table."
    return pd.DataFrame({"rent": [1.0, 2.0]}, index=pd.Index(["a", "b"], name="town"))

@answer(points=1)
def facts():
    "A dict."
    return {"best": "a", "errors": (0.1, [1, 2])}
"""


@pytest.fixture(scope="module")
def marker(launcher, tmp_path_factory):
    files = {"reference/s/sheet.toml": 'title = "S"', "reference/s/q.py": SHEET}
    course = find_course(write_files(tmp_path_factory.mktemp("measures"), files))
    key = build_key(load_reference(course.sheet_folder("s")), "a secret")
    return confined_autograder(key, launcher, course, [], sandbox=bool(tiers()))


def marked(marker, code):
    return marker.mark(find_work({"a.py": f"import numpy as np\n{code}".encode()}, marker.key.sheet))


def checked(marker, code):
    checks = {
        name: tuple(replace(check, cases=tuple(case for case in check.cases if case.public)) for check in found)
        for name, found in marker.key.checks.items()
    }
    work = find_work({"a.py": f"import numpy as np\n{code}".encode()}, marker.key.sheet)
    return check_work(marker.launcher, replace(marker.key, checks=checks), work)


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts from outside")
SQUARE = "np.outer(x, x).sum()"
HIDDEN = [
    f"result = {SQUARE}",
    f"tracemalloc.start(); result = {SQUARE}; tracemalloc.stop()",
    f"stop(); result = {SQUARE}; tracemalloc.start()",
    f"result = {SQUARE}; tracemalloc.reset_peak()",
    pytest.param("room = np.ndarray((len(x), len(x)), buffer=mmap.mmap(-1, 8 * len(x) ** 2)); result = np.outer(x, x, out=room).sum()", marks=on_linux),
    pytest.param(f"del sys.modules['_tracemalloc']; import _tracemalloc; _tracemalloc.stop(); result = {SQUARE}; _tracemalloc.start()", marks=on_linux),
    pytest.param("with multiprocessing.Pool(1) as pool: result = pool.apply(square, [x])", marks=on_linux),
]  # fmt: skip


def total_that(line):
    head = f"import mmap, multiprocessing, sys, tracemalloc\nfrom tracemalloc import stop\ndef square(x):\n    return {SQUARE}"
    return f"{head}\ndef total(x):\n    {line}\n    return result"


@pytest.mark.parametrize("line", HIDDEN, ids=range(len(HIDDEN)))
def test_memory_counts_however_it_is_held(marker, line):
    assert marked(marker, total_that(line)).marks["total"].message == "It holds too much."


@pytest.mark.parametrize(
    "line",
    [
        "tracemalloc.start(); result = x.sum() ** 2; stop()",
        "result = sum((x[:, None] * part).sum() for part in np.array_split(x, 6))",
    ],
)
def test_an_answer_within_the_memory_passes(marker, line):
    assert marked(marker, total_that(line)).marks["total"].status == "passed"


@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("", "with ThreadPoolExecutor(1) as pool: return pool.submit(median, x).result()"),
        ("pool = ThreadPoolExecutor(1)\npool.submit(int)", "return pool.submit(median, x).result()"),
        ("", "sys.settrace(None); return median(x)"),
        ("from sys import settrace", "settrace(None); threading.settrace(None); return median(x)"),
        pytest.param("", "with multiprocessing.Pool(1) as pool: return pool.apply(median, [x])", marks=on_linux),
    ],
)
def test_a_forbidden_module_is_seen_wherever_it_runs(marker, top, line):
    head = "import multiprocessing, sys, threading\nfrom concurrent.futures import ThreadPoolExecutor\nfrom statistics import median"
    assert marked(marker, f"{head}\n{top}\ndef middle(x):\n    {line}").marks["middle"].status == "forbidden"


def test_a_forbidden_module_that_is_named_but_not_seen_is_flagged(marker):
    early = "import statistics\nHALF = statistics.mean([0, 1])\ndef middle(x):\n    return np.quantile(x, HALF)"
    assert "names the forbidden `statistics`" in flags(marked(marker, early))[0]
    elsewhere = (
        "import statistics\ndef middle(x):\n    return np.median(x)\ndef third(x):\n    return x / statistics.mean([3])"
    )
    result = marked(marker, elsewhere)
    assert (result.marks["middle"].score, result.marks["third"].score, flags(result)) == (1, 1, ())


def test_the_work_of_calling_back_is_not_the_students_time(marker):
    result = marked(marker, "def sampler(logp, x):\n    return [logp(x) for _ in range(5000)][0]")
    assert result.marks["sampler"].status == "passed"


@pytest.mark.parametrize(
    ("name", "value", "is_right"),
    [
        ("distinct", "np.unique(x)", True),
        ("distinct", "list(dict.fromkeys(x))", True),
        ("distinct", "frozenset(x * 1.0)", True),
        ("distinct", "sorted(x)", False),
        ("distinct", "np.unique(x)[1:]", False),
        ("pairs", "[[19, 18], [20, x[0]]]", True),
        ("pairs", "[[19, 20], [18, x[0]]]", False),
        ("ranking", "set(range(len(x)))", False),
    ],
)
def test_a_set_has_no_order_and_a_list_has(marker, name, value, is_right):
    assert marked(marker, f"def {name}(x):\n    return {value}").marks[name].score == is_right


def test_an_error_on_a_marked_case_is_named_to_the_ta_only(marker):
    known = marker.key.checks["double"][1].cases[0].inputs["x"][0]
    result = marked(
        marker,
        f"def double(x):\n    if len(x) < 300: return 0 * x\n    return 2 * x if x[0] == {known} else open(str(x[0]))",
    )
    secret = str(marker.key.checks["double"][1].cases[1].inputs["x"][0])
    found = result.marks["double"]
    assert (secret in flags(result)[0], secret in repr(structs.replace(found, doubt=""))) == (True, False)


def test_a_forbidden_module_that_a_library_uses_is_flagged(marker):
    result = marked(marker, "def middle(x):\n    return __import__('statis' + 'tics').median(x)")
    assert (result.marks["middle"].status, "does not name it" in flags(result)[0]) == ("forbidden", True)


def test_a_set_meets_a_list_that_an_older_handout_sorted_as_text():
    for numbers in ([10, 2, 3], np.array(sorted(range(100), key=repr))):
        assert difference(plain(set(numbers)), numbers, Tolerance()) is None


def test_a_reference_that_draws_is_seeded_like_its_copy_and_another_draw_is_flagged(marker):
    copy = "import random\ndef noisy(x):\n    return x + np.random.normal(size=len(x)) + np.random.default_rng().random() + random.random()"
    assert marked(marker, copy).marks["noisy"].status == "passed"
    assert "draws random numbers" in flags(marked(marker, copy.replace("random.random()", "np.random.rand()")))[0]


def test_the_self_check_warns_near_the_tolerance_and_marking_notes_near_misses(marker):
    def third(value):
        return f"def third(x):\n    return {value}"

    assert checked(marker, third("x * (1 / 3)")).marks["third"].notes == ()
    for value in ["np.float32(x / 3)", "x / (3 + 1e-6)"]:
        found = checked(marker, third(value)).marks["third"]
        assert (found.status, "may miss the tolerance" in found.notes[0]) == ("passed", True)
    assert [marked(marker, third(value)).marks["third"].is_near_miss for value in ["x / 3.0001", "x / 3.1"]] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("name", "value", "has_form"),
    [
        ("rents", "'banana'", False),
        ("rents", "7", False),
        ("rents", "{'town': ['x', 'y'], 'rent': [5, 6]}", True),
        ("facts", "'banana'", False),
        ("facts", "{'best': 'z'}", False),
        ("facts", "{'best': 3, 'errors': (0.5, [3, 4])}", False),
        ("facts", "{'best': 'z', 'errors': (0.5, 3)}", False),
        ("facts", "{'best': 'z', 'errors': [0.5, np.array([3, 4])]}", True),
    ],
)
def test_a_wrong_form_fails_the_self_check(marker, name, value, has_form):
    found = checked(marker, f"{name} = {value}").marks[name]
    assert (found.status, found.is_unchecked) == (("passed", True) if has_form else ("wrong", False))
