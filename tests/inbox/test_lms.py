"""Downloads of LMSs: groups, anonymous work, renamed files, and layouts without a reader."""

import re
from datetime import UTC, datetime

import pytest

from grader.inbox.delivery import Delivery
from grader.inbox.lms import listed_owners, with_worksheet
from grader.inbox.lms_names import lms_names
from grader.inbox.times import worksheet_time
from grader.inbox.tree import Folder
from grader.students.roster_file import read_roster
from grader.students.student import Handle
from tests.post import ROSTER, work, zipped
from tests.support import write_files

IN_TIME, LATE = '"Thursday, 14 January 2027, 9:05 PM"', '"Saturday, 16 January 2027, 9:05 AM"'
GROUPS = f"""Identifier,Full name,Email address,Status,Group,Grade,Maximum grade,Grade can be changed,\
Last modified (submission),Last modified (grade)
Participant 11,Ada Example,ada@example.edu,Submitted for grading,Ridge Riders,,10.00,Yes,{IN_TIME},-
Participant 12,Ben Müller,ben@example.edu,Submitted for grading,Ridge Riders,,10.00,Yes,{IN_TIME},-
Participant 13,Cy Ridge,cy@example.edu,Draft (not submitted) - 21 hours late,R&D_2,,10.00,Yes,{LATE},-
Participant 14,Di Doe,di@example.edu,Draft (not submitted) - 21 hours late,R&D_2,,10.00,Yes,{LATE},-
Participant 15,Ed Eel,ed@example.edu,No submission,Default group,,10.00,Yes,-,-
Participant 16,Flo Fay,flo@example.edu,No submission,Default group,,10.00,Yes,-,-
"""
BLIND = f"""Identifier,Status,Grade,Maximum grade,Grade can be changed,Last modified (submission),Last modified (grade)
Participant 11,Submitted for grading,,10.00,Yes,{IN_TIME},-
Participant 12,Draft (not submitted),,10.00,Yes,{LATE},-
"""
GRADEBOOK = """Student,ID,SIS Login ID,Section,Team
    Points Possible,,,,
"Example, Ada",101,ada,A,Team_B
"Müller, Ben",102,ben,A,Team_B
"Teamey, Cy",103,cy,A,
"""


@pytest.fixture
def listed(tmp_path):
    """The owners' ids for an LMS's name, and the delivery with what the roster adds."""

    def listed(name, table):
        roster = read_roster(write_files(tmp_path, {"roster.csv": table}) / "roster.csv")
        named = lms_names([Folder(name, name, ())])[name]
        bare = Delivery(name, Handle(named.system, named.user), "", {}, name=named.name)
        delivery = with_worksheet(bare, roster)
        assert listed_owners(bare, roster) == listed_owners(delivery, roster)
        return [row.id for row in listed_owners(delivery, roster)], delivery

    return listed


def test_a_moodle_groups_number_is_not_a_participants(listed):
    owners, delivery = listed("Ridge Riders_13_assignsubmission_file", GROUPS)
    assert (owners, delivery.group, delivery.source) == (["ada", "ben"], "Ridge Riders", Handle("moodle", "group-13"))
    assert (delivery.time, delivery.flags) == (datetime(2027, 1, 14, 21, 5), ())
    owners, delivery = listed("Ramp;D 2_11_assignsubmission_file", GROUPS)
    assert (owners, [flag.kind for flag in delivery.flags]) == (["cy", "di"], ["lms_draft"])
    owners, delivery = listed("Ridge Runners_13_assignsubmission_file", GROUPS)
    assert (owners, delivery.group, delivery.sender, delivery.time) == ([], "Ridge Runners", "group-13", None)
    assert listed("Others_11_assignsubmission_file", BLIND)[0] == []


def test_an_older_moodle_gives_each_member_a_copy_under_their_own_number(listed):
    owners, delivery = listed("Ridge Riders-Ben Müller_12_assignsubmission_file_", GROUPS)
    assert (owners, delivery.group, delivery.sender) == (["ben"], "", "12")


def test_without_the_worksheet_a_moodle_group_is_known_by_its_name(listed):
    teams = "id,name,team\nada,Ada Example,Owls\nben,Ben Müller,Owls\n7,Cy Young,"
    assert listed("Owls_7_assignsubmission_file", teams)[0] == ["ada", "ben"]
    owners, delivery = listed("Gruppe 3_7_assignsubmission_file", teams)
    assert (owners, delivery.group, delivery.sender) == ([], "Gruppe 3", "7")


@pytest.mark.parametrize(
    ("name", "table", "owners", "group"),
    [
        ("team_b_LATE_102_5002_toy.py", GRADEBOOK, ["102", "101"], "team_b"),
        ("team_b_103_5002_toy.py", GRADEBOOK, [], "team_b"),
        ("team_7_103_5002_toy.py", GRADEBOOK, ["103"], "team_7"),
        ("owls_103_5002_toy.py", GRADEBOOK, ["103"], "owls"),
        ("teameycy_103_5002_2027_toy.py", GRADEBOOK, ["103"], ""),
        ("anon_00101_5002_toy.py", GRADEBOOK, [], ""),
        ("projectgroup1_101_5002_toy.py", "id,name\n101,Ada Example", [], "projectgroup1"),
        ("owls_8_5002_toy.py", "name,canvas_user_id,login_id,group_name\nA,7,a,Owls\nB,8,b,Owls", ["b", "a"], "owls"),
    ],
)
def test_a_canvas_group_has_one_members_id(listed, name, table, owners, group):
    found, delivery = listed(name, table)
    assert (found, delivery.group) == (owners, group)


def test_names_with_digits_are_canvas_groups_only_if_they_fit_together(take):
    files = ["owls_2_101_5001_toy.ipynb", "owls_2_101_5002_helper.py", "r2d2_103_5003_toy.ipynb"]
    assert take({name: work(name) for name in files}).files == {"101": ["helper.py", "toy.ipynb"], "103": ["toy.ipynb"]}
    for names in [["ml_a_2027_101_ada", "ml_a_2027_102_ben"], ["ada_ex_101_2027_toy", "ben_m_102_2027_toy"]]:
        assert list(take({f"{name}.ipynb": work(name) for name in names}).files) == names


def test_anonymous_work_in_canvas_is_one_student_for_each_anonymous_id(take):
    names = ["anon_aB3xZ_5001_toy.ipynb", "anon_aB3xZ_5002_helper.py", "LATE_anon_48213_5003_toy.ipynb"]
    taken = take({"submissions.zip": zipped({name: work(name) for name in names})})
    assert taken.files == {"anon-48213": ["toy.ipynb"], "anon-aB3xZ": ["helper.py", "toy.ipynb"]}
    assert (taken["anon-48213"].days_late, taken["anon-aB3xZ"].days_late) == (1, 0)


def test_what_canvas_added_to_a_name_goes_and_what_the_student_wrote_stays(take):
    uploads = {
        "toy-3.py": "import helper\nload('weights-1.csv'), load('data.csv'), load(f'fold-{n}.csv')",
        "helper-3f2b8c1e-5d4a-4b7e-9c21-0a1b2c3d4e5f.py": "x = 1",
        **{name: name for name in ["weights-1.csv", "data-1.csv", "fold-2.csv", "page-1.pdf", "page-2.pdf"]},
    }
    taken = take({f"exampleada_101_500{n}_{name}": uploads[name] for n, name in enumerate(uploads)})
    assert taken.files == {"101": "data.csv fold-2.csv helper.py page-1.pdf page-2.pdf toy.py weights-1.csv".split()}


@pytest.mark.parametrize("receipts", [["ben_smith", "cy_smith"], ["cy_smith"], []])
def test_blackboards_user_names_may_hold_underscores(take, receipts):
    head = "Toy_1_{}_attempt_2027-01-14-12-00-00".format
    files = {f"{head(user)}_toy.ipynb": work(user) for user in ["ada", "ben_smith", "cy_smith"]}
    files |= {f"{head(user)}.txt": f"Name: Some (Nick) Smith ({user})\n" for user in receipts}
    assert take(files).files == {user: ["toy.ipynb"] for user in ["ada", "ben_smith", "cy_smith"]}


def test_blind_work_in_moodle_has_its_time_and_a_draft_is_flagged(take):
    files = {f"Participant_{n}_assignsubmission_file/toy.ipynb": work(n) for n in (11, 12)}
    taken = take(files, BLIND)
    assert list(taken.files) == list(take(files).files) == ["participant-11", "participant-12"]
    assert (taken["participant-11"].time, taken.flags("participant-11")) == (
        datetime(2027, 1, 14, 21, 5, 0, 0, UTC),
        "",
    )
    assert (taken["participant-12"].days_late, "is a draft" in taken.flags("participant-12")) == (1, True)
    revealed = re.sub("Group,|Ridge Riders,|R&D_2,|Default group,", "", GROUPS)
    assert list(take(files, revealed).files) == ["ada", "ben"]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("вторник, 5 января 2027, 21:05", datetime(2027, 1, 5, 21, 5)),
        ("2027年 01月 5日(火曜日) 21:05", datetime(2027, 1, 5, 21, 5)),
        ("01/05/2027 21:05", None),
        ("-", None),
    ],
)
def test_a_worksheets_time_is_read_or_unknown(text, time):
    assert worksheet_time(text) == time


ILIAS = {
    "Blatt 1/Abgaben/Example_Ada_ada_1234/toy.ipynb": work("a"),
    "Blatt 1/Abgaben/Mueller_Ben_b.m_1235/toy.ipynb": work("b"),
}
ADA, BEN = "31-900 - Ada Example - Jan 14, 2027 905 PM", "32-900 - Ben Müller - Jan 14, 2027 1005 AM"


@pytest.mark.parametrize(
    "files",
    [
        ILIAS,
        {f"{ADA} - toy.ipynb": work("a"), f"{BEN} - toy.ipynb": work("b"), "index.html": "<html>"},
        {f"{ADA}/toy.ipynb": work("a"), f"{BEN}/toy.ipynb": work("b"), "index.html": "<html>"},
    ],
)
@pytest.mark.parametrize("only", [None, "x.zip"])
def test_another_lms_s_zip_is_a_class(take, files, only):
    taken = take({"x.zip": zipped(files)}, ROSTER, only=only)
    assert (taken.files, taken.unassigned) == ({"ada": ["toy.ipynb"], "ben": ["toy.ipynb"]}, {})
    assert (taken.text("ada"), taken.text("ben")) == (work("a"), work("b"))
    assert len(take({"x.zip": zipped(files)}, only=only).files) == 2


def test_brightspaces_files_are_joined_and_a_second_attempt_is_flagged(take):
    again = ADA.replace("Jan 14", "Jan 16")
    taken = take({f"{ADA} - toy.ipynb": work(1), f"{ADA} - helper.py": "x = 1", f"{again} - toy.ipynb": work(2)})
    assert taken.files == {"Ada Example": ["helper.py", "toy.ipynb"]}
    assert "which attempt is the last" in taken.flags("Ada Example")


@pytest.mark.parametrize("form", ["export/week/{} (done)/toy.ipynb", "export/toy - {}.ipynb"])
def test_folders_or_files_with_peoples_names_and_the_same_answers_are_a_class(take, form):
    names = ["Ada Example", "Ben Müller", "Cy Young"]
    assert len(take({form.format(name): work(name) for name in names}).files) == 3
    assert list(take({form.format(name): work(name) for name in names[:2]}, ROSTER).files) == ["ada", "ben"]


@pytest.mark.parametrize(
    "parts",
    [
        {name: f"def {name[:3]}(): ...\ndef main(): ..." for name in ["Linear Models", "Neural Nets", "Soft Max"]},
        {name: work(name) for name in ["first try", "second try", "final version", "old", "v2", "20270114"]},
        {name: work(name, name="Ada Example") for name in ["with numpy", "plain python", "using torch"]},
        {name: work(name) for name in ["conv_net_small_128", "res_net_big_256"]},
    ],
)
def test_one_students_project_stays_one_submission(take, parts):
    assert list(take({f"ada/{name}/main.py": code for name, code in parts.items()}).files) == ["ada"]
