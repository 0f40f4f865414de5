"""A sheet with frames, sparse matrices, dicts, a class and a loose tolerance."""

import pytest

from grader.handout.public_key import find_handout
from grader.handout.release import handout_files, stale_files, write_handout
from grader.handout.self_check import check_work
from grader.notebook.work import find_work
from grader.sandbox.host.launch import best_launcher
from grader.sheet.answer_key import build_key
from grader.sheet.loading import load_reference
from tests.support import lost, module, write_files

PROBES = """def fitted(Mean, y):
    model = Mean(2.0).fit(y)
    return model.predict(3), model.level
"""
SHEET = '''import numpy as np, pandas as pd, scipy.sparse as sp
from grader import *
from .probes import fitted

def frames(rng):
    columns = {"city": ["b", "a", "b", None], "price": rng.random(4), "rooms": rng.integers(1, 9, 4)}
    yield Case("four flats", flats=pd.DataFrame(columns | {"day": pd.date_range("2020", periods=4)}, index=[5, 6, 7, 9]))

@exercise(points=1, cases=frames)
def by_city(flats):
    """The mean price and rooms of each city."""
    return flats.groupby("city")[["price", "rooms"]].mean() * flats.day.dt.day.loc[6]

@exercise(points=1, rtol=1e-2, cases=lambda rng: [Case("a chain", A=sp.csr_matrix(np.diag(1 + rng.random(3))), loads={"b": 1.0})])
def inverse(A, loads):
    """By iteration."""
    return {"matrix": sp.csr_matrix(np.diag(loads["b"] / A.diagonal())), "entries": A.nnz}

@exercise(points=1, probe=fitted, cases=lambda rng: [Case("five values", y=rng.random(5))])
class Mean:
    """Predicts a multiple of the mean."""
    def __init__(self, factor):
        self.factor = factor
    def fit(self, y):
        self.level = self.factor * y.mean()
        return self
    def predict(self, n):
        return np.full(n, self.level)
'''
RIGHT = {
    "by_city": "def by_city(f):\n    return 2 * f.groupby('city')[['rooms', 'price']].mean() * (f.day.dt.day[9] == 4)",
    "inverse": "def inverse(A, loads):\n    return dict(entries=len(A.indices), matrix=1.001 * A.power(-1))",
    "Mean": "class Mean:\n    def __init__(s, k): s.k = k\n    def predict(s, n): return [s.level] * n\n    def fit(s, y):\n        s.level = s.k * sum(y) / len(y)\n        return s",
}
WRONG = {
    "by_city": RIGHT["by_city"].replace(".mean()", ".mean().rename(index={'a': 'b', 'b': 'a'})"),
    "inverse": RIGHT["inverse"].replace("1.001", "1.1"),
    "Mean": RIGHT["Mean"].replace("        return s", ""),
}


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    files = {"sheet.toml": 'title = "S"\npackages = ["numpy", "scipy", "pandas"]', "q.py": SHEET, "probes.py": PROBES}
    reference = load_reference(write_files(folder / "s", files))
    key = build_key(reference, "a secret")
    files = handout_files(reference, key, "a secret")
    write_handout(key.sheet, files, folder / "handout")
    assert stale_files(files, folder / "handout") == []
    return {"marked": key, "public": find_handout(folder / "handout").key, "template": files["s.py"]}


def result(key, source):
    with best_launcher() as launcher:
        return check_work(launcher, key, find_work({"work.py": source}, key.sheet))


@pytest.mark.parametrize("key", ["marked", "public"])
def test_right_and_wrong_answers(sheet, key):
    assert lost(result(sheet[key], module(*RIGHT.values()).encode())) == {}
    wrong = result(sheet[key], module(*WRONG.values()).encode())
    assert lost(wrong) == dict.fromkeys(WRONG, "wrong")
    assert wrong.marks["Mean"].message == "It gave None where an object with `predict` is expected."
    assert [shown.name for shown in wrong.marks["by_city"].evidence.inputs][1:3] == ["flats['city']", "flats['price']"]


def test_the_stub_of_a_class_lists_its_methods_and_is_not_started(sheet):
    assert b"    def predict(self, n):\n        raise NotImplementedError" in sheet["template"]
    assert result(sheet["public"], sheet["template"]).marks["Mean"].is_untouched
