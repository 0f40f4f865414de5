"""Whose work it is, and the ids that marks are filed under."""

import unicodedata
from datetime import timedelta

import pytest

from grader.decisions import Choice, Owner, WrittenMark, slot
from grader.students.student import Handle
from tests.post import DUE, ROSTER, TA, eml, message, work, zipped

ADA, PRIVATE, OTHER_TA = "ada@example.edu", "sunny@home.example.edu", "tutor@example.edu"


def sent(sender, tag, hours=-24, **signed):
    return eml(sender, {"toy.ipynb": work(tag, **signed)}, hours)


@pytest.mark.parametrize(
    ("sender", "signed"),
    [
        ("B.Mueller@Example.EDU", {}),
        ("b.mueller+ml@example.edu", {}),
        (f"Ben Mueller <{PRIVATE}>", {}),
        (f'"MÜLLER, Ben" <{PRIVATE}>', {}),
        (PRIVATE, {"name": unicodedata.normalize("NFD", "Ben Müller")}),
        (PRIVATE, {"name": "ben muller"}),
        (f"Sunny <{PRIVATE}>", {"email": "b.mueller@example.edu"}),
    ],
)
def test_a_student_is_matched_through_the_roster(take, sender, signed):
    taken = take({"1.eml": sent(sender, "b", **signed)}, ROSTER)
    assert (list(taken.files), taken.flags("ben")) == (["ben"], "")
    assert taken["ben"].student.email == "b.mueller@example.edu"


@pytest.mark.parametrize(
    ("sender", "signed", "suggested"),
    [
        (f"Kim Lee <{PRIVATE}>", {}, ("kim1", "kim2")),
        (f"Ada Example <{PRIVATE}>", {"name": "Ben Müller"}, ("ben", "ada")),
        (f"Ben <{PRIVATE}>", {}, ("ben",)),
        ("ada@home.example.edu", {}, ("ada",)),
        (PRIVATE, {"name": "Ada Exampel"}, ("ada",)),
    ],
)
def test_a_doubtful_match_is_never_guessed(take, sender, signed, suggested):
    taken = take({"1.eml": sent(sender, "x", **signed)}, ROSTER)
    assert (taken.files, taken.intake.unassigned[0].suggestions) == ({}, suggested)


@pytest.mark.parametrize(
    "impostor",
    [
        {"2.eml": sent(f"Ada Example <{PRIVATE}>", "junk", -1)},
        {"2.eml": sent(PRIVATE, "junk", -1, name="Ada Example", email=ADA)},
        {"toy (1).ipynb": work("junk", name="Ada Example")},
        {"Toy_stranger_attempt_2027-01-15-11-00-00_toy.ipynb": work("junk", name="Ada Example")},
        {"2.eml": eml(PRIVATE, {"x": message(ADA, {"toy.ipynb": work("junk")}, -2)}, -1)},
    ],
)
def test_a_claim_never_replaces_a_students_work(take, impostor):
    taken = take({"1.eml": sent(ADA, "mine"), **impostor}, ROSTER)
    assert taken.text("ada") == work("mine")
    assert len(taken.unassigned) == 1
    assert "may be this student's" in taken.flags("ada")


@pytest.mark.parametrize("roster", [ROSTER, None])
def test_work_signed_by_another_stays_with_its_sender(take, roster):
    copied = sent("kim.lee@example.edu", "copy", -1, name="Ada Example", email=ADA)
    taken = take({"1.eml": sent(ADA, "mine"), "2.eml": copied}, roster)
    assert (taken.text("ada"), taken.flags("ada")) == (work("mine"), "")
    assert "is signed “Ada Example" in taken.flags("kim1" if roster else "kim.lee")


def test_namesakes_are_kept_apart(take):
    mails = {"1.eml": sent("Kim Lee <kim.lee@example.edu>", "1"), "2.eml": sent("Kim Lee <kim.lee2@example.edu>", "2")}
    taken = take(mails, ROSTER)
    assert (taken.text("kim1"), taken.text("kim2")) == (work("1"), work("2"))
    mails["3.eml"] = sent("Kim Lee <kim.lee@cs.example.edu>", "3")
    assert list(take(mails).files) == ["kim.lee2", "kim.lee@cs.example.edu", "kim.lee@example.edu"]
    moodle = {f"Ada Example_{n}_assignsubmission_file/toy.ipynb": work(n) for n in (7, 8)}
    assert list(take(moodle).files) == ["ada-example-7", "ada-example-8"]
    assert (take(moodle, ROSTER).files, len(take(moodle, ROSTER).unassigned)) == ({}, 2)


def test_a_mailing_list_does_not_merge_its_writers(take):
    files = {
        f"{name}.eml": eml(f"{name} via ML <ml@example.edu>", {"toy.ipynb": work(name)}, **{"Reply-To": address})
        for name, address in [("Ada", ADA), ("Kim", "kim.lee@example.edu")]
    }
    assert list(take(files, ROSTER).files) == ["ada", "kim1"]


def test_an_lms_number_that_is_another_students_id_is_not_trusted(take):
    roster = "id,name\n101,Ben Müller\n102,Ada Example\n"
    assert list(take({"exampleada_101_5001_toy.ipynb": work()}, roster).files) == ["102"]


QUOTES = {
    "Gmail": "---------- Forwarded message ---------\nFrom: Ada Example <ada@example.edu>\nDate: Thu, Jan 14, 2027 at 12:00\u202fPM\n",
    "Apple": "Begin forwarded message:\n\n> From: Ada <ada@example.edu>\n> Subject: Toy\n> Date: 14 January 2027 at 13:00:00 CET\n",
    "Outlook": "Von: Example, Ada [mailto:ada@example.edu]\nGesendet: Donnerstag, 14. Januar 2027 12:00\nAn: TA\n",
}


@pytest.mark.parametrize("roster", [ROSTER, None])
@pytest.mark.parametrize("style", [*QUOTES, "attached"])
def test_a_forwarded_mail_is_credited_once_at_its_first_time(take, style, roster):
    original = message(ADA, {"toy.ipynb": work()}, to=OTHER_TA)
    files = {"Toy.eml": original} if style == "attached" else {"toy.ipynb": work()}
    forward = {"fwd.eml": eml(OTHER_TA, files, 30, "Fwd: Toy sheet", QUOTES.get(style, "One more."))}
    for more in [{}, {"1.eml": original.as_bytes(), "again.eml": original.as_bytes()}]:
        taken = take(forward | more, roster, staff=(OTHER_TA,))
        receipt = taken["ada"]
        assert (taken.files, taken.unassigned, receipt.flags) == ({"ada": ["toy.ipynb"]}, {}, ())
        assert (receipt.time, receipt.days_late) == (DUE - timedelta(hours=24), 0)
        assert sorted(taken.outcomes("ada")) == ["counted", *["duplicate"] * len(more)]
    unknown = take(forward, roster)
    assert (unknown["ada"].days_late, "forwarded this after the deadline" in unknown.flags("ada")) == (0, True)


def test_one_to_whom_students_write_is_trusted_to_forward(take):
    files = {
        f"{n}.eml": eml(address, {"toy.ipynb": work(n)}, -50, to=OTHER_TA) for n, address in enumerate([ADA, PRIVATE])
    }
    files["fwd.eml"] = eml(OTHER_TA, {"toy.ipynb": work("new", email=ADA)}, 30, "FW: Toy", QUOTES["Gmail"])
    assert take(files).text("ada") == work("new", email=ADA)


@pytest.mark.parametrize("roster", [ROSTER, None])
@pytest.mark.parametrize("quoted", [ADA, TA])
def test_a_student_cannot_backdate_by_forwarding(take, roster, quoted):
    text = QUOTES["Gmail"].replace(ADA, quoted)
    assert take({"1.eml": eml(ADA, {"toy.ipynb": work()}, 30, "Fwd: Toy", text)}, roster)["ada"].days_late == 2


def test_a_settled_doubt_lasts(take):
    files = {"1.eml": sent(f"Kim Lee <{PRIVATE}>", "first"), "toy.ipynb": work("loose"), "spam.pdf": "%PDF"}
    before = take(files, ROSTER)
    mail, spam, loose = before.intake.unassigned
    decided = {
        slot(Owner, subject=f"mail:{mail.address}"): Owner(before["kim2"].student.handles),
        slot(Owner, subject=loose.key): Owner(before["ada"].student.handles),
        slot(Owner, subject=spam.key): Owner(is_ignored=True),
    }
    files["toy (3).ipynb"] = files.pop("toy.ipynb")
    after = take(files | {"2.eml": sent(PRIVATE, "second", -1)}, ROSTER, decided)
    assert (after.text("kim2"), after.text("ada"), after.unassigned) == (work("second"), work("loose"), {})


def marked(taken):
    """The rules for a later run, once every student has a mark."""
    return {
        "known": taken.identities,
        "decided": {slot(WrittenMark, id, "dual_proof"): WrittenMark("") for id in taken.files},
    }


def test_ids_survive_adding_a_roster(take):
    files = {"1.eml": sent("b.mueller@example.edu", "b"), "Ada Example/toy.ipynb": work("a")}
    files["toy (1).ipynb"] = work("k", email="kim.lee@example.edu")
    after = take(files, ROSTER, **marked(take(files)))
    assert list(after.files) == ["Ada Example", "b.mueller", "toy (1)"]
    assert [found.student.name for found in after.intake.submissions] == [
        "Ada Example",
        "Ben Müller",
        "Kim Lee",
        "Kim Lee",
    ]


@pytest.mark.parametrize("stem", ["toy", "anna"])
def test_marks_stay_with_the_work_when_saved_names_shift(take, stem):
    def saved(*contents):
        return {f"{stem}{f' ({n})' if n else ''}.ipynb": content for n, content in enumerate(contents)}

    before = take(saved(work("a"), work("b"), work("c", name="Cy Other")))
    after = take(saved(work("new"), work("c again", name="Cy Other"), work("a"), work("b")), **marked(before))
    assert {id: after.text(id) for id in after.files} == {
        stem: work("a"),
        f"{stem} (1)": work("b"),
        f"{stem} (2)": work("c again", name="Cy Other"),
        f"{stem}-2": work("new"),
    }


def test_a_file_name_keeps_its_id_unless_another_student_has_signed(take):
    rules = marked(take({"anna.ipynb": work("1", name="Anna Adler")}))
    assert list(take({"anna.ipynb": work("2", name="Anna Adler")}, **rules).files) == ["anna"]
    assert list(take({"anna.ipynb": work("3", name="Anna Berg")}, **rules).files) == ["anna-2"]
    assert list(take({"bob.ipynb": work("1", name="Anna Adler")}, **rules).files) == ["bob"]


def test_a_second_mail_from_an_address_whose_first_was_settled_is_not_taken_for_a_copy(take):
    files = {"1.eml": sent(PRIVATE, "first")}
    first = take(files, ROSTER)
    decided = {slot(Owner, subject=first.intake.unassigned[0].key): Owner(first["ada"].student.handles)}
    assert take(files | {"2.eml": sent(PRIVATE, "second", -1, name="Ada Example")}, ROSTER, decided).text(
        "ada"
    ) == work("second", name="Ada Example")


def test_a_forward_in_time_beats_the_same_files_sent_again_late(take):
    files = {
        "fwd.eml": eml(OTHER_TA, {"toy.ipynb": work()}, 40, "Fwd: Toy", QUOTES["Gmail"]),
        "2.eml": sent(ADA, "", 30),
    }
    assert take(files, staff=(OTHER_TA,))["ada"].days_late == 0
    assert "were sent earlier" in take(files).flags("ada")


def test_a_forward_in_html_with_only_a_name_is_matched(take):
    mail = message(OTHER_TA, hours=30, subject="FW: Toy")
    mail.set_content("<p><b>From:</b> Example, Ada<br>\n<b>Sent:</b> 14/01/2027 12:00<br></p>", subtype="html")
    mail.add_attachment(work().encode(), "application", "json", filename="toy.ipynb")
    assert take({"1.eml": mail.as_bytes()}, ROSTER)["ada"].time == DUE - timedelta(hours=24)
    assert "does not say from which address" in take({"1.eml": mail.as_bytes()}).flags("tutor")


def test_an_attachment_that_was_also_saved_is_no_further_student(take):
    taken = take({"a.eml": eml("ada@example.edu", {"toy.ipynb": work("a")}), "toy (2).ipynb": work("a")})
    assert (taken.files, taken.flags("ada")) == ({"ada": ["toy.ipynb"]}, "")


def test_two_signed_folders_in_one_archive_are_two_students(take):
    both = {"Hal/toy.ipynb": work(name="Hal Hart"), "Jo/toy.ipynb": work(name="Jo Jung")}
    taken = take({"a.eml": eml("ada@example.edu", {"toy.ipynb": work()}), "from a colleague.zip": zipped(both)})
    assert taken.files.keys() == {"ada", "Hal", "Jo"}


def test_work_signed_by_two_people_is_flagged(take):
    taken = take(
        {"a.eml": eml("ada@example.edu", {"a.ipynb": work(name="Ada Example"), "b.ipynb": work(name="Jo Jung")})}
    )
    assert "signed by Ada Example and Jo Jung" in taken.flags("ada")


def given(taken, id, path, owner):
    """A TA's decision on one of a student's attempts."""
    key = next(attempt.key for attempt in taken[id].attempts if attempt.path == path)
    return {slot(Owner, subject=key): owner}


@pytest.mark.parametrize("hers", [{"1.eml": sent(ADA, "a")}, {"ada.ipynb": work("a")}])
def test_work_sent_for_a_classmate_takes_neither_the_senders_marks_nor_address_along(take, hers):
    files = hers | {"2.eml": sent("ben@example.edu", "b"), "3.eml": eml("ben@example.edu", {"p.pdf": "%PDF"}, -2)}
    before = take(files)
    rules = marked(before)
    rules["decided"] |= given(before, "ben", "3.eml", Owner(before["ada"].student.handles))
    after = take(files, **rules)
    assert after.files == {"ada": sorted([*before.files["ada"], "p.pdf"]), "ben": ["toy.ipynb"]}
    assert after.intake.heirs == {}
    assert after["ada"].student.email == before["ada"].student.email


def test_a_student_gets_no_classmates_id_when_a_move_is_undone(take):
    files = {"1.eml": sent("ben@example.edu", "b"), "ada.ipynb": work("a")}
    before = take(files)
    moved = take(files, **marked(before) | {"decided": given(before, "ben", "1.eml", Owner((Handle("place", "ada"),)))})
    undone = take(files, **marked(moved))
    assert list(moved.files) == ["ada"]
    assert {id: undone.text(id) for id in undone.files} == {"ada": work("a"), "ben": work("b")}


def test_an_upload_for_a_classmate_does_not_pass_on_the_lms_number(take):
    files, roster = {"otherben_102_5001_toy.ipynb": work()}, "id,name\n101,Ada Example\n102,Ben Other"
    before = take(files, roster)
    after = take(files, roster, given(before, "102", *files, Owner(before["101"].student.handles)))
    assert (list(after.files), Handle("canvas", "102") in after["101"].student.handles) == (["101"], False)


def test_unlisted_students_whose_work_a_ta_sent_in_stay_apart(take):
    files = {f"{n}.eml": sent(f"The TA <{TA}>", n, -n, name=name) for n, name in enumerate(["Hal Hart", "Jo Jung"])}
    decided = {slot(Owner, subject=item.key): Owner() for item in take(files, ROSTER, staff=(TA,)).intake.unassigned}
    taken = take(files, ROSTER, decided, staff=(TA,))
    assert {id: (taken[id].student.name, taken[id].student.email, taken.text(id)) for id in taken.files} == {
        "hal-hart": ("Hal Hart", "", work(0, name="Hal Hart")),
        "jo-jung": ("Jo Jung", "", work(1, name="Jo Jung")),
    }


def test_an_lms_number_yields_to_a_name_that_fits_another_student(take):
    roster = "id,name\n101,Kim Park\n102,Kim Lee\n"
    assert list(take({"leekim_101_5001_toy.ipynb": work()}, roster).files) == ["102"]


def test_forwarded_mails_of_one_name_are_not_taken_for_each_other(take):
    first, second = (message(ADA, {"toy.ipynb": work(n)}, n) for n in (-9, -5))
    cover = message(TA, {"Toy.eml": first}, -1)
    cover.add_attachment(second, filename="Toy.eml")
    taken = take({"1.eml": first.as_bytes(), "fwd.eml": cover.as_bytes()}, staff=(TA,))
    assert taken.text("ada") == work(-5)


def test_a_forwarded_mail_may_be_in_base64(take):
    cover = message(TA, {"Toy.eml": sent(ADA, "a")}, -1).as_bytes()
    taken = take({"1.eml": cover.replace(b"application/octet-stream", b"message/rfc822")}, staff=(TA,))
    assert (taken.text("ada"), taken.unassigned) == (work("a"), {})


def test_the_staff_may_be_listed_as_a_mail_program_shows_them(take):
    files = {"fwd.eml": eml(OTHER_TA, {"toy.ipynb": work()}, 30, "Fwd: Toy", QUOTES["Gmail"])}
    assert take(files, staff=(f"The TA <{TA}>, Tutor <{OTHER_TA.upper()}> ",)).flags("ada") == ""


def test_a_choice_of_attempt_follows_a_student_to_a_new_id(take):
    files = {"1.eml": sent(PRIVATE, "first", -9), "2.eml": sent(PRIVATE, "second", -5), "3.eml": sent(ADA, "third", -2)}
    before = take(files)
    keys = tuple(attempt.key for attempt in before["sunny"].attempts)
    decided = {
        slot(Choice, "sunny"): Choice(keys[0], keys),
        slot(Owner, subject=f"mail:{PRIVATE}"): Owner(before["ada"].student.handles),
    }
    assert take(files, decided=decided, known=before.identities).text("ada") == work("first")


def test_ids_that_the_roster_has_swapped_since_marking_are_flagged(take):
    files, roster = {"1.eml": sent(ADA, "a")}, "id,name,email\n{},Ada,ada@example.edu\n{},Ben,ben@example.edu"
    after = take(files, roster.format(2, 1), **marked(take(files, roster.format(1, 2))))
    assert (list(after.files), "now calls this student 2" in after.flags("1")) == (["1"], True)
