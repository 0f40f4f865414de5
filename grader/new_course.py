"""Starts a course: a starter sheet, made-up submissions, and what its repository needs."""

import secrets
from datetime import date
from pathlib import Path

from grader.errors import UserError
from grader.handout.archive import wheel, wheel_name

SHEET = "sheet1"

_STARTER = Path(__file__).with_name("starter")
_IGNORED = "__pycache__/\n.venv/\n/dist/\n/marks/\n/reports/\n/submissions/*\n!/submissions/example/\n"
_SETTINGS = """# Marks and reports are kept apart by term.
term = "{term}"
# The marked cases are drawn from this. Keep it secret; changing it draws new ones.
seed = "{seed}"
"""
_WORKFLOW = """name: Verify

on: [push, pull_request]

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Add any further packages that your sheets list.
      - run: pip install tools/*.whl
      - run: grade verify
      # A new exercise is recorded in its sheet's snapshot, which has to be committed.
      - run: test -z "$(git status --porcelain reference)"
"""


def write_course(folder: Path) -> None:
    """The course gets a copy of this grader, so that its CI and its TAs all install the same one."""
    if not _STARTER.is_dir():
        raise UserError("This is the students' copy of the grader, which has no starter sheet. Install the full one.")
    files = {
        ".gitignore": _IGNORED.encode(),
        ".github/workflows/verify.yml": _WORKFLOW.encode(),
        "reference/course.toml": _SETTINGS.format(term=date.today().year, seed=secrets.token_hex(16)).encode(),
        f"reference/{SHEET}/sheet.toml": b'title = "Sheet 1: averages"\n',
        f"reference/{SHEET}/questions.py": (_STARTER / "questions.py").read_bytes(),
        f"tools/{wheel_name()}": wheel(with_starter=True),
        **{f"submissions/example/{SHEET}/{p.name}": p.read_bytes() for p in _STARTER.glob("submissions/*.py")},
    }
    for name in ["reference", "student_template", *files]:
        if (folder / name).exists():
            raise UserError(f"{folder / name} is already there, and will not be replaced. Name a new folder.")
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None
