"""The docs' commands work, in the order of a TA's week, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess

import pytest

from grader.sandbox.host.canary import tiers
from tests.classroom import run
from tests.post import TA, eml, work
from tests.publish.test_send import office, serve  # noqa: F401
from tests.support import GRADE, ROOT, TOY_COURSE, write_files

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WEEK = ["authoring", "inbox", "written", "returning"]
MAIL = eml("ada@example.edu", {"work.ipynb": work(proof="Clear.")})
DOWNLOADS = {
    "export.mbox": b"From ada@example.edu Fri Jan 15 10:00:00 2027\n" + MAIL,
    "gradebook.csv": 'Student,ID,SIS Login ID,Section,sheet4 (5)\nPoints Possible,,,,10\n"Example, Ada",1,ada,A,\n',
    "worksheet.csv": "Identifier,Full name,Email address,Status,Grade,Maximum Grade\nParticipant 1,Ada Example,ada@example.edu,,,10\n",
}


def commands(page):
    lines = re.findall(r"^(?:grade|cd) [^─\n]*$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.filterwarnings("ignore::UserWarning:aiosmtpd")
@pytest.mark.skipif(not tiers(), reason="this system offers no confinement")
def test_every_command_runs(tmp_path, serve, office):  # noqa: F811
    assert {page.stem for page in PAGES if commands(page)} == {*WEEK, "tutorial", "store"}
    folder, server = tmp_path, serve()[3]
    write_files(tmp_path / "Downloads", DOWNLOADS)
    for page in WEEK:
        for program, *words in commands(ROOT / "docs" / f"{page}.md"):
            if program == "cd":
                folder /= words[0]
            elif words[0] == "mark" and len(words) == 2:
                with subprocess.Popen(
                    [*GRADE, *words, "--no-browser"], cwd=folder, stdout=subprocess.PIPE
                ) as page_server:
                    assert b"http://127.0.0.1" in page_server.stdout.readline()
                    page_server.terminate()
                    assert b"Left to mark: 1" in page_server.stdout.read()
            else:
                if "--from-csv" in words:
                    write_files(folder, {"marks.csv": "student,part,score\nada,dual_proof,3\n"})
                run(*(word.replace("~", str(tmp_path)) for word in words), cwd=folder)
        if page == "authoring":
            shutil.copytree(TOY_COURSE / "reference/toy", folder / "reference/sheet4")
            write_files(
                folder, {"submissions/sheet4/a.eml": MAIL, "class.xlsx": "name,email\nAda Example,ada@example.edu"}
            )
            write_files(folder, {"reference/course.toml": f'[mail]\nserver = "{server}"\nsender = "{TA}"'})
    assert office.addresses == ["ada"]


@pytest.mark.skipif(not tiers(), reason="this system offers no confinement")
def test_the_tutorial_ends_with_the_marks_that_it_names(tmp_path):
    (folder := tmp_path / "clone").mkdir()
    table = write_files(
        tmp_path,
        {
            "keys.csv": "student,part,score\n"
            + "".join(f"{id},mean_minimises,{score}\n" for id, score in [("ada", 3), ("ben", 0), ("cy", 0)])
        },
    )
    for program, *words in commands(ROOT / "docs/tutorial.md"):
        if program == "cd":
            folder /= words[0]
        else:
            run(*words, *["--from-csv", table / "keys.csv"] * (words[0] == "mark"), cwd=folder)
    assert (
        len([*folder.glob("reports/example/sheet1/drafts/*.eml"), *folder.glob("reports/example/sheet1/grades.xlsx")])
        == 4
    )
    rows = (folder / "reports/example/term/term.csv").read_text(encoding="utf-8").split()[1:]
    assert re.findall(r",(\d),8,false", " ".join(rows)) == ["8", "3", "0"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
