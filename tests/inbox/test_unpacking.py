"""Whatever the TA has: folders, archives, mailboxes and LMS downloads."""

import io
import tracemalloc
import zipfile
from datetime import timedelta

import pytest

from grader.inbox import archives, unpacking
from tests.post import DUE, ROSTER, TA, compound_file, eml, mbox, message, outlook, tarred, work, zipped

ADA, BEN = "Ada Example <ada@example.edu>", "=?utf-8?q?Ben_M=C3=BCller?= <B.Mueller@Example.EDU>"
MAILS = [eml(ADA, {"toy.ipynb": work("a")}), eml(BEN, {"toy.ipynb": work("b")})]
FOLDERS = {"ada/toy.ipynb": work("a"), "ben/toy.ipynb": work("b")}
CLASSES = {
    "eml": {"1.eml": MAILS[0], "2.EML": MAILS[1].replace(b"\n", b"\r\n")},
    "mbox": {"Inbox": mbox(*MAILS)},
    "Apple Mail": {"toy.mbox/mbox": mbox(*MAILS), "toy.mbox/table_of_contents": b"\0"},
    "Maildir": {"m/.Toy/cur/1799927000.a:2,S": MAILS[0], "m/.Toy/new/1799927001.b": MAILS[1], "m/dovecot.index": "x"},
    "msg": {
        "a.msg": compound_file(outlook("Example, Ada", "ada@example.edu", {"toy.ipynb": work("a")})),
        "b.msg": compound_file(
            outlook("TA", TA, {"Toy": outlook("Ben", "b.mueller@example.edu", {"toy.ipynb": work("b")}, -24, True)}, -2)
        ),
    },
    "folders": FOLDERS,
    "archives": {
        "ada.zip": zipped({"mine/inner.tar.gz": tarred({"./toy.ipynb": work("a")}), "__MACOSX/._x": "x"}),
        "ben.tgz": tarred({"toy.ipynb": work("b"), "env/pyvenv.cfg": "", "env/x.py": "1"}, links=["env/bin/python"]),
    },
    "a zip of folders": {"everything.zip": zipped(FOLDERS)},
    "a zip of mails": {"x.zip": zipped({"a/1.eml": MAILS[0], "box.mbox": mbox(MAILS[1])})},
    "Canvas": {
        "submissions.zip": zipped(
            {"exampleada_101_5001_toy-1.ipynb": work("a"), "muellerben_102_5002_toy.ipynb": work("b")}
        )
    },
    "Moodle": {
        "Ada Example_7_assignsubmission_file/toy.ipynb": work("a"),
        "Ben Müller_8_assignsubmission_file_/toy.ipynb": work("b"),
    },
    "Moodle, flat": {
        "Ada Example_7_assignsubmission_file_toy.ipynb": work("a"),
        "Ben Müller_8_assignsubmission_file_toy.zip": zipped({"toy.ipynb": work("b")}),
    },
    "Blackboard": {
        "Toy_1_ada_attempt_2027-01-14-12-00-00_toy.ipynb": work("a"),
        "Toy_1_ada_attempt_2027-01-14-12-00-00.txt": "Name: Ada Example (ada)\n",
        "Toy_1_b.mueller_attempt_2027-01-14-12-00-00_toy.ipynb": work("b"),
    },
    "a mix": {"1.eml": MAILS[0], "Ben Mueller/toy.ipynb": work("b")},
}


@pytest.mark.parametrize("kind", CLASSES)
def test_every_kind_of_inbox_gives_the_same_submissions(take, kind):
    taken = take(CLASSES[kind], ROSTER)
    assert (taken.files, taken.unassigned) == ({"ada": ["toy.ipynb"], "ben": ["toy.ipynb"]}, {})
    assert (taken.text("ada"), taken.text("ben")) == (work("a"), work("b"))
    assert (taken.flags("ada"), taken.flags("ben"), taken["kim1"].files) == ("", "", {})
    if kind in ("eml", "mbox", "Maildir", "msg", "Blackboard"):
        assert {taken[id].time for id in ("ada", "ben")} == {DUE - timedelta(hours=24)}
    assert sorted(map(take(CLASSES[kind]).text, take(CLASSES[kind]).files)) == [work("a"), work("b")]


@pytest.mark.parametrize("inside", ["", "toy/", "week 3/"])
def test_the_inbox_may_be_one_archive(take, inside):
    files = {inside + name: content for name, content in FOLDERS.items()}
    assert list(take({"toy.zip": zipped(files)}, only="toy.zip").files) == ["ada", "ben"]
    flat = {f"{inside}{id}.ipynb": work() for id in ("ada", "ben")}
    assert list(take({"toy.zip": zipped(flat)}, only="toy.zip").files) == ["ada", "ben"]


def test_each_subfolder_or_file_is_one_student(take):
    files = {"ada.ipynb": work(), "ada.pdf": "%PDF", "Ben B.py": "1", "cy/run_1_200_x.csv": "1", "cy/a/b.py": "1"}
    taken = take(files | {"dee.pdf": "%PDF", "scan.pdf": "%PDF", "notes.txt": "x", "README.md": "x"})
    assert taken.files == {
        "ada": ["ada.ipynb", "ada.pdf"],
        "Ben B": ["Ben B.py"],
        "cy": ["a/b.py", "run_1_200_x.csv"],
        "dee": ["dee.pdf"],
    }
    assert list(taken.unassigned) == ["notes.txt", "scan.pdf"]


def test_a_folder_of_saved_attachments_is_not_one_student(take):
    names = ["Ada Example", "Ben Müller", "Cy Other"]
    files = {f"week 3/toy ({n}).ipynb": work(name=name) for n, name in enumerate(names)}
    assert len(take(files).files) == 3
    assert len(take({"attachments/toy.ipynb": work("a"), "attachments/toy (1).ipynb": work("b")}).files) == 2


def test_clutter_is_left_out_and_photos_stay(take):
    mail = message(ADA, {"toy (1).ipynb": work(), "../../Lösung.pdf": "%PDF", "._toy.ipynb": "x", "smime.p7s": "x"})
    mail.add_attachment(b"a logo", "image", "png", cid="<logo>", disposition="inline")
    mail.add_attachment(bytes(50_000), "image", "jpeg", cid="<photo>", disposition="inline")
    mail.add_attachment("x = 1", "x-python", filename="tools.py", disposition="inline")
    folder = {"ben/.ipynb_checkpoints/a.ipynb": work(), "ben/env/pyvenv.cfg": "", "ben/env/b.py": "1", "ben/c.py": "1"}
    assert take({"1.eml": mail.as_bytes(), **folder}).files == {
        "ada": ["Lösung.pdf", "attachment.jpg", "tools.py", "toy (1).ipynb"],
        "ben": ["c.py"],
    }


def encrypted():
    content = bytearray(zipped({"toy.ipynb": work()}))
    content[content.rindex(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


def with_link():
    content, link = io.BytesIO(), zipfile.ZipInfo("toy.py")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(link, "../elsewhere")
    return content.getvalue()


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth else {"toy.ipynb": work()})


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.zip", encrypted(), "encrypted"),
        ("a.rar", b"Rar!", ".rar file cannot be opened"),
        ("a.zip", zipped({"toy.ipynb": work()})[:-30], "damaged"),
        ("a.zip", zipped({"toy.py": "1", "../../../escaped.py": "1"}), "points outside"),
        ("a.zip", zipped({"..\\escaped.py": "1"}), "points outside"),
        ("a.tgz", tarred({"a/../../escaped.py": "1"}), "points outside"),
        ("a.zip", with_link(), "a link"),
        ("a.tgz", tarred({"toy.py": "1"}, links=["key"]), "a link"),
        ("a.zip", nested(9), "nested more than 8"),
        ("a.zip", zipped({"a/" * 50 + "toy.py": "1"}), "more than 40 deep"),
        ("a.zip", zipped({"zeros": bytes(3 * 2**20)}), "more than the limit"),
        ("a.tgz", tarred({"zeros": bytes(3 * 2**20)}), "more than the limit"),
        ("winmail.dat", b"x\x9f>", "winmail.dat, which is damaged"),
        ("a.msg", b"\xd0\xcf\x11\xe0 and no more", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_opened_is_listed_and_the_earlier_work_is_flagged(
    take, tmp_path, monkeypatch, name, content, reason
):
    monkeypatch.setattr(archives, "UNPACKED_MEGABYTES", 1)
    taken = take({"1.eml": MAILS[0], "2.eml": eml(ADA, {name: content}, -2), "3.eml": eml(BEN, {name: content})})
    assert taken.files == {"ada": ["toy.ipynb"]}
    assert [(path[:5], reason in text) for path, text in taken.unassigned.items()] == [("2.eml", True), ("3.eml", True)]
    assert reason in taken.flags("ada")
    assert not [path for path in tmp_path.rglob("*") if path.name in ("escaped.py", "zeros", "toy.py")]


def test_archives_inside_an_archive_share_its_limit(take, monkeypatch):
    monkeypatch.setattr(archives, "UNPACKED_MEGABYTES", 1)
    taken = take({"ada.zip": zipped({f"{n}.zip": zipped({"zeros": bytes(400_000)}) for n in range(5)})})
    assert (len(taken["ada"].files), len(taken.unassigned)) == (2, 3)


def test_mails_without_work_are_listed_with_the_reason(take):
    bounce = message("MAILER-DAEMON@example.edu", {"original": message(ADA, {"toy.ipynb": work()})})
    files = {
        "link.eml": eml(BEN, text="It is at https://drive.google.com/file/d/abc"),
        "bounce.eml": bounce.as_bytes(),
        "question.eml": eml("cy@example.edu", subject="When is it due?"),
        "other.eml": eml(ADA, {"toy.py": "def huber(r):\n    return r\ndef huber_loss(r):\n    return r"}),
        "scan.eml": eml(ADA, {"scan.pdf": "%PDF"}, subject="My Sheet 2"),
    }
    taken = take(files, ROSTER, other_sheets=lambda: {"sheet2": {"huber", "huber_loss"}})
    reasons = ["https://drive.google.com/file/d/abc", "bounce", "no attachment", "work for sheet2", "work for sheet2"]
    assert taken.files == {}
    assert [reason in taken.unassigned[name] for name, reason in zip(files, reasons, strict=True)] == [True] * 5


def test_a_damaged_file_keeps_its_helpers_from_passing_for_another_sheet(take):
    files = {"toy.py": "<<<<<<< HEAD\ndef fit(): 1\n=======\ndef fit(): 2\n>>>>>>> main\n", "lib.py": "def huber(z): 1"}
    taken = take({"a.eml": eml(ADA, files)}, ROSTER, other_sheets=lambda: {"sheet2": {"huber", "huber_loss"}})
    assert ([*taken.files], taken.unassigned) == (["ada"], {})


def test_loose_code_is_known_by_its_content(take):
    taken = take(
        {"ada.json": work("a"), "ben": "import numpy\ndef fit(): 1", "kim1.txt": "Hello, I import tea."}, ROSTER
    )
    assert ([*taken.files], [*taken.unassigned]) == (["ada", "ben"], ["kim1.txt"])


def test_a_mailbox_is_read_without_holding_its_attachments(take):
    def peak(mails):
        box = mbox(*(eml(f"s{n}@example.edu", {"ada.pdf": bytes([n]) * 200_000}) for n in range(mails)))
        tracemalloc.start()
        try:
            assert len(take({"all.mbox": box}).files) == mails
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30) - peak(5) < 25 * 200_000 / 5


def test_a_folder_that_is_also_a_virtual_environment_keeps_its_work(take):
    project = {"toy.ipynb": work(), "pyvenv.cfg": "", "lib/site-packages/six.py": "1"}
    files = {f"ada/{name}": content for name, content in project.items()}
    taken = take(files | {"ben.zip": zipped({f"ml/{name}": content for name, content in project.items()})})
    assert taken.files == {"ada": ["pyvenv.cfg", "toy.ipynb"], "ben": ["pyvenv.cfg", "toy.ipynb"]}


def test_a_naming_rule_that_resembles_canvas_s_does_not_merge_the_class(take):
    names = ["sheet_4_1234567_ada", "sheet_4_1234568_ben"]
    assert list(take({f"{name}.ipynb": work(name) for name in names}).files) == names


def test_a_mail_past_the_limit_does_not_cost_the_rest_of_its_mailbox(take, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_MAIL_MEGABYTES", 1)
    taken = take({"box": mbox(MAILS[0], eml("cy@example.edu", {"cy.pdf": bytes(2**20)}), MAILS[1])}, ROSTER)
    assert (list(taken.files), "larger than 1 MB" in taken.unassigned["box/mail 2"]) == (["ada", "ben"], True)
