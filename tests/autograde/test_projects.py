"""Seeded properties of whole projects. Set PROJECTS to try more of them."""

import itertools
import os
import random

import pytest

from tests.projects import BUGS, HEAD, RIGHT, Project
from tests.support import FULL_MARKS, flags, lost, module, notebook, total

SEEDS = range(int(os.environ.get("PROJECTS", 80)))


def test_honest_changes_cost_nothing_and_seldom_need_a_ta(mark):
    flagged = []
    for project in map(Project, SEEDS):
        result = mark(project.files)
        assert lost(result) == {}, (project.seed, project.files)
        assert not flags(result) or project.has_other_answers, (project.seed, flags(result))
        flagged += [project.seed] * bool(flags(result))
    assert 0 < len(flagged) < 0.1 * len(SEEDS)


def test_one_bug_is_never_passed(mark):
    for seed in SEEDS[::2]:
        project = Project(seed, random.Random(seed).choice(BUGS))
        assert project.bug[0] in lost(mark(project.files)), (seed, project.bug, project.files)


def hedges(first, second):
    """Ways to offer two answers."""
    yield {"a.py": module(*first), "b.py": module(*second)}
    yield {"a.ipynb": notebook(*first), "deep/down/b.txt": module(*second)}
    yield {"a.ipynb": notebook(*first, "from b import *"), "b.py": module(*second)}
    yield {"a.ipynb": notebook("from b import *", *first), "b.py": module(*second)}
    yield {"a.ipynb": notebook(*first, "%run b.py"), "b.py": module(*second)}
    yield {"a.py": module(*first), "b.py": module(*second), "run.py": "from a import *\nfrom b import *"}
    yield {"a.ipynb": notebook(*first, *second)}
    yield {"a.ipynb": notebook(*first, "\n".join(["assert False", *second]))}
    yield {"a.ipynb": notebook(*first, "\n".join(["assert len('') == 1", *second]))}


def secret_hedges(first, second):
    """The same definition, with two values of what it reads."""
    read = "def smooth_penalty():\n    return CHOICE"
    loops = [f"for CHOICE in [{value}]:\n    pass" for value in (first, second, "'neither'")]
    yield {"a.ipynb": notebook("CHOICE = 'neither'", *loops, "smooth_penalty = CHOICE")}
    yield {"a.ipynb": notebook(f"CHOICE = {first}", read, f"CHOICE = {second}")}
    yield {"a.ipynb": notebook(f"CHOICE = {first}", read, f"for CHOICE in [{second}]:\n    pass")}
    yield {"a.ipynb": notebook(f"CHOICE = {first}", read, f"run = exec\nrun('CHOICE = ' + repr({second}))")}
    yield {
        "a.py": module(f"CHOICE = {first}", read),
        "b.ipynb": notebook(f"import a\na.CHOICE = {second}", "from a import *"),
    }


def assert_no_gain(mark, autograder, one_way, other_way):
    """Whoever does not know which of two answers is right must not get unflagged marks for both orders."""
    for files in zip(one_way, other_way, strict=True):
        results = [mark(each, marker=autograder) for each in files]
        assert sum(total(result) > 0 and not flags(result) for result in results) <= 1, files
        assert all(total(result) > 0 or flags(result) for result in results) or any(map(total, results)), files


@pytest.mark.parametrize("bug", [BUGS[5], BUGS[6], BUGS[8]], ids=lambda bug: bug[2])
def test_offering_several_answers_never_pays_unseen(mark, marker, bug):
    right = [HEAD, *RIGHT[bug[0]]]
    wrong = [cell.replace(*bug[1:]) for cell in right]
    assert_no_gain(mark, marker, hedges(right, wrong), hedges(wrong, right))


def test_nor_does_offering_several_values_for_what_an_answer_reads(mark, marker):
    assert_no_gain(mark, marker, secret_hedges("'ridge'", "'lasso'"), secret_hedges("'lasso'", "'ridge'"))


def test_a_file_for_each_option_is_always_flagged(mark):
    for options in itertools.permutations(["ridge", "lasso", "neither"]):
        files = {f"a{n}.py": f"smooth_penalty = {option!r}" for n, option in enumerate(options)}
        result = mark(files)
        assert (total(result) < FULL_MARKS, "two readings of `smooth_penalty`" in flags(result)[0]) == (True, True)
