import os
import shutil
from dataclasses import replace

from grader.sandbox.host.threads import ONE_THREAD

os.environ.update(ONE_THREAD)

import pytest
from hypothesis import settings

from grader.autograde.confined import confined_autograder
from grader.course import find_course
from grader.notebook.work import find_work
from grader.sandbox.host.canary import tiers
from grader.sandbox.host.launch import best_launcher
from grader.sheet.answer_key import build_key
from grader.sheet.loading import load_reference
from tests.support import TOY_COURSE, as_bytes

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def data_folder(tmp_path_factory):
    """Keeps the tests' backups out of the user's own data folder."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def launcher():
    with best_launcher() as started:
        yield started


@pytest.fixture(scope="session")
def toy_key():
    return build_key(load_reference(TOY_COURSE / "reference" / "toy"), "a secret")


@pytest.fixture(scope="session")
def marker(launcher, toy_key):
    """The autograder as `grade batch` has it."""
    return confined_autograder(toy_key, launcher, find_course(TOY_COURSE), [], sandbox=bool(tiers()))


@pytest.fixture(scope="session")
def run_all(marker):
    """As with `--run-all`, for tests of statements that no answer needs."""
    return replace(marker, run_all=True)


@pytest.fixture
def mark(marker):
    """Marks a made-up submission, given as one file's content or as contents by name."""

    def mark(files, name=None, marker=marker):
        if not isinstance(files, dict):
            files = {name or ("work.ipynb" if files.startswith("{") else "work.py"): files}
        return marker.mark(find_work({name: as_bytes(content) for name, content in files.items()}, marker.key.sheet))

    return mark


@pytest.fixture
def course(tmp_path):
    """A copy of the toy course, whose one sheet is named `toy`."""
    return shutil.copytree(TOY_COURSE, tmp_path / "course")


@pytest.fixture(scope="session")
def patient(launcher, toy_key):
    """A marker with room for honest work that is heavier than the toy sheet's one second allows."""
    key = replace(toy_key, sheet=toy_key.sheet.with_timeout(15))
    return confined_autograder(key, launcher, find_course(TOY_COURSE), [], sandbox=bool(tiers()))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if found is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-background-networking"])
