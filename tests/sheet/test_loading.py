"""An author's error names the file and the line."""

import pytest

from grader.errors import UserError
from grader.sheet.answer_key import build_key
from grader.sheet.loading import load_reference
from tests.support import write_files

HEAD = "import numpy as np\nfrom grader import *\ncases = [Case('one', x=1.0)]\n"
DOUBLE = '@exercise(points=1, cases=cases)\ndef double(x):\n    """Twice x."""\n    return 2 * x\n'


def key_of(folder, source=HEAD + DOUBLE, settings='title = "A sheet"', seed="secret", **more):
    write_files(folder, {"sheet.toml": settings, "q.py": source, **more})
    return build_key(load_reference(folder), seed)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (DOUBLE + DOUBLE, r"q.py, line 8: .*`double` is used twice"),
        (DOUBLE.replace("double(x)", "double(z)"), r"q.py, line 4: the case 'one' gives \(x\), but `double` takes \(z\)"),
        (DOUBLE.replace("2 * x", "x / 0"), "q.py, line 7: ZeroDivisionError"),
        (DOUBLE.replace("return ", ""), "q.py, line 4: .*nothing that can be compared"),
        (DOUBLE.replace("2 * x", "2 *"), "q.py, line 7: SyntaxError"),
        (DOUBLE.replace('"""Twice x."""', ""), "q.py, line 4: .*docstring"),
        (DOUBLE.replace("points=1", "point=1"), "q.py, line 4: TypeError"),
        (DOUBLE.replace("cases=cases", "cases=[]"), "q.py, line 4: .*no cases"),
        (DOUBLE.replace("cases=cases", "cases=[Case('a set', x={1})]").replace("2 * x", "1"), "q.py, line 4: .*a set cannot be an input"),
        (DOUBLE.replace("Twice x.", "Twice $\\\\nu + \\beta$."), r"q.py, line 6: \\beta would lose its backslash"),
        ("from other import x\n" + DOUBLE, r"q.py, line 4: .*from \.other import"),
    ],
)  # fmt: skip
def test_an_error_in_a_module(tmp_path, source, message):
    with pytest.raises(UserError, match=message):
        key_of(tmp_path, HEAD + source, **{"other.py": "x = 1"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('title = "A"\npakages = []', "sheet.toml, line 2: .*pakages"),
        ('title = "A"\n\n[limits]\nseconds = -1', "sheet.toml, line 4: .*seconds"),
        ('title = "A"\npackages = ["scikit-learn"]', "imported as"),
        ('title = "A"\nintroduction = "$\\beta$"', "backslash"),
        ("title = A", "sheet.toml.*line 1"),
        ("", "sheet.toml.*title"),
    ],
)
def test_an_error_in_the_settings(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        key_of(tmp_path, settings=settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_as_editors_save_them(tmp_path, encoding):
    assert key_of(tmp_path, settings='title = "Übung – 1"\r\n'.encode(encoding)).sheet.title == "Übung – 1"


def test_questions_stand_in_the_natural_order_of_their_files(tmp_path):
    more = {f"q{n}.py": f'"""Number {n}"""\n' + HEAD + DOUBLE.replace("double", f"f{n}") for n in (10, 9)}
    assert [question.title for question in key_of(tmp_path, **more).sheet.questions] == ["q", "Number 9", "Number 10"]


def test_the_seed_redraws_the_marked_cases_alone_and_labels_keep_them_secret(tmp_path):
    source = HEAD + "def cases(rng):\n    yield Case(f'x={(x := rng.random())}', x=x)\n" + DOUBLE
    (public, marked), (same, other) = (key_of(tmp_path, source, seed=s).checks["double"][0].cases for s in "ab")
    assert public == same
    assert len({public.expected, marked.expected, other.expected}) == 3
    assert marked.label == "other random inputs"
