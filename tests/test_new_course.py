"""The grader as another lecturer gets it: built, installed elsewhere, and asked for a new course."""

import subprocess
import sys
import tarfile
import zipfile

import pytest

from grader.sandbox.host.canary import tiers
from tests.support import ROOT, grade, students


def run(*command, **options):
    subprocess.run([sys.executable, "-m", *command], check=True, capture_output=True, **options)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    run("hatchling", "build", "--directory", folder, cwd=ROOT)
    return {path.suffix: path for path in folder.iterdir()}


def test_neither_wheel_nor_sdist_holds_the_course(built):
    with zipfile.ZipFile(built[".whl"]) as wheel, tarfile.open(built[".gz"]) as sdist:
        tops = {name.split("/")[0] for name in wheel.namelist()} | {name.split("/")[1] for name in sdist.getnames()}
    allowed = {"grader", "pyproject.toml", "PKG-INFO", "LICENSE", ".gitignore"}
    assert {top for top in tops if not top.endswith(".dist-info")} <= allowed


@pytest.mark.skipif(not tiers(), reason="this system offers no confinement")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_course_works_at_once(built, tmp_path, source):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    origin = built[".whl"] if source == "wheel" else f"git+{ROOT.as_uri()}"
    run("pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "site", origin)
    course, installed = tmp_path / "my course", {"PYTHONPATH": str(tmp_path / "site")}
    assert grade("new", course, cwd=tmp_path, **installed).returncode == 0
    assert grade("verify", cwd=course, **installed).stdout == "✓ sheet1: 3 exercises hold on 20 seeds\n"
    assert grade("batch", "submissions/example", cwd=course, **installed).returncode == 0
    scores = {id: entry["auto_score"] for id, entry in students(course / "reports/example/sheet1").items()}
    assert scores == {"ada": 5, "ben": 3, "cy": 0}
    assert (course / "student_template/sheet1/sheet1.ipynb").exists()
    assert grade("new", course, **installed).returncode == 2


def test_each_course_has_its_own_seed(tmp_path):
    settings = set()
    for name in "ab":
        assert grade("new", tmp_path / name).returncode == 0
        settings.add((tmp_path / name / "reference/course.toml").read_text())
    assert len(settings) == 2
