"""Work by several students, and signs of ownership that disagree."""

import re
from dataclasses import replace

import pytest

from grader.decisions import Choice, Extension, Owner, Partner, WrittenMark, slot
from grader.inbox.solutions import solution_bodies
from grader.sheet.loading import load_reference
from tests.post import DUE, ROSTER, TA, eml, work
from tests.support import ANSWERS, TOY_COURSE, cells, module

REFERENCE = load_reference(TOY_COURSE / "reference/toy")
ADA, BEN, KIM = "Ada Example <ada@example.edu>", "Ben Müller <b.mueller@example.edu>", "kim.lee@example.edu"
QUOTE = f"---------- Forwarded message ---------\nFrom: {ADA}\nDate: Thu, Jan 14, 2027 at 11:00 PM\n"
QUESTIONS = (TOY_COURSE / "reference/toy/questions.py").read_text()


def signed(head, tag=""):
    return {"toy.py": module("\n".join(f"# {line}" for line in [*head.split("\n"), tag]), *cells())}


def groups(taken):
    return [[owner.id for owner in one.owners] for one in taken.intake.submissions if one.files]


@pytest.fixture
def in_pairs(take):
    return lambda *args, **rules: take(*args, sheet=replace(REFERENCE.sheet, max_group_size=2), **rules)


@pytest.mark.parametrize("roster", [ROSTER, None])
@pytest.mark.parametrize(
    "head",
    [
        "Name: Ada Example and Ben Müller",
        "Name: Ben Müller and Ada Example\nEmail: ada@example.edu",
        "Names: Ben Mueller, Ada Example\nEmails: b.mueller@example.edu, ada@example.edu",
        "Name: Example, Ada; Müller, Ben",
        "Name: Ada Example (12345678) & Ben Müller (87654321)",
        "Name: Ada Example\nEmail: ada@example.edu\nPartner (name and email, if any): Ben Müller, b.mueller@example.edu",
        "Name: Ada Example\nName: Ben Müller",
    ],
)
def test_both_who_sign_are_credited_or_both_are_flagged(take, in_pairs, head, roster):
    files = {"1.eml": eml(ADA, signed(head))}
    [[ada, ben]] = groups(taken := in_pairs(files, roster))
    assert (ada, taken.flags(ada), taken[ada].owners[1].email != "ada@example.edu") == ("ada", "", True)
    alone = take(files, roster)
    assert (groups(alone), "allows no groups" in alone.flags(ada), "allows no groups" in alone.flags(ben)) == (
        [[ada]],
        True,
        True,
    )


@pytest.mark.parametrize(
    "head",
    [
        "Name: Example, Ada",
        "Name: Ada Example\nPartner: I worked alone",
        "Name: Ada Example\nPartner: N/A",
        "Name: Ada Example\nPartner: no partner",
        "Name: Ada Example, Student ID 1234567",
        "Name: Ada Example, Computer Science",
        "Name: Ada Example, Math 345 / Section 2",
        "Name: Ada Example\nPartner (name and email, if any): none",
        "Name: Ada Example\nEmail: ada@example.edu, a@home.example.edu",
    ],
)
def test_one_name_makes_no_group(in_pairs, head):
    taken = in_pairs({"1.eml": eml(ADA, signed(head))}, ROSTER)
    assert (groups(taken), taken.flags("ada")) == ([["ada"]], "")


def test_a_partner_who_has_only_asked_a_question_is_credited(in_pairs):
    taken = in_pairs({"1.eml": eml(ADA, signed("Name: Ada Example and Ben Müller")), "2.eml": eml(BEN)})
    assert [owner.email for owner in taken["ada"].owners] == ["ada@example.edu", "b.mueller@example.edu"]


def test_a_parameter_called_name_is_no_partner(take):
    bag = 'class Bag:\n    """\n    name: the name of its owner\n    name: the colour of the bag\n    """'
    assert [one.student.id for one in take({"ada.py": module(bag, *cells())}).intake.submissions] == ["ada"]


def test_a_group_keeps_its_first_owner_and_takes_its_last_version_and_longest_extension(in_pairs):
    head = "Name: Ada Example and Ben Müller"
    files = {"1.eml": eml(BEN, signed(head, "first"), 5), "2.eml": eml(ADA, signed(head, "second"), 9)}
    taken = in_pairs(files, ROSTER, {slot(Extension, "ada"): Extension(DUE.replace(day=17))})
    assert (groups(taken), "second" in taken.text("ben"), taken["ben"].days_late) == ([["ben", "ada"]], True, 0)
    assert "different work" in taken.flags("ben")
    assert groups(in_pairs(files, ROSTER, {slot(WrittenMark, "ada", "dual_proof"): WrittenMark("")})) == [
        ["ada", "ben"]
    ]
    assert in_pairs(files | {"2.eml": eml(ADA, signed(head, "first"), -9)}, ROSTER).flags("ada") == ""


@pytest.mark.parametrize(
    ("mails", "wanted", "flagged"),
    [
        ({ADA: "Ada Example and Ben Müller", BEN: "Ben Müller"}, [["ada"], ["ben"]], "ada ben"),
        ({ADA: "Ada Example and Ben Müller", KIM: "Kim Lee and Ben Müller"}, [["ada"], ["kim1"]], "ada ben kim1"),
        ({ADA: "Ada Example and Kim Lee"}, [["ada"]], "ada kim1 kim2"),
        ({ADA: "Ada Example and Ben Miller"}, [["ada"]], "ada ben"),
        ({KIM: "Kim Lee, Ada Example, Ben Müller"}, [["kim1", "ada", "ben"]], "kim1"),
    ],
    ids=["also sends other work", "named twice", "a namesake", "misspelt", "too many"],
)
def test_a_group_in_doubt_is_flagged(in_pairs, mails, wanted, flagged):
    taken = in_pairs(
        {f"{n}.eml": eml(sender, signed(f"Name: {names}")) for n, (sender, names) in enumerate(mails.items())}, ROSTER
    )
    assert (groups(taken), [one.student.id for one in taken.intake.submissions if one.flags]) == (
        wanted,
        flagged.split(),
    )


def test_a_ta_adds_and_removes_members(take, in_pairs):
    files = {"1.eml": eml(ADA, signed("Name: Ada Example and Ben Müller"))}
    swapped = in_pairs(
        files, ROSTER, {slot(Partner, subject="ben"): Partner(), slot(Partner, subject="kim2"): Partner("ada")}
    )
    allowed = take(files, ROSTER, {slot(Partner, subject="ben"): Partner("ada")})
    assert (groups(swapped), groups(allowed), swapped.flags("ada") + allowed.flags("ada")) == (
        [["ada", "kim2"]],
        [["ada", "ben"]],
        "",
    )


def test_groups_come_from_the_roster_unless_the_work_names_a_partner(take, in_pairs):
    roster = "id,name,email,group\nada,Ada Example,ada@example.edu,A\nben,Ben Müller,,A\ncy,Cy Young,,B\n"
    assert groups(in_pairs({"1.eml": eml(ADA, signed("Name: Ada Example"))}, roster)) == [["ada", "ben"]]
    assert groups(take({"1.eml": eml(ADA, signed("Name: Ada Example"))}, roster)) == [["ada"]]
    assert groups(in_pairs({"1.eml": eml(ADA, signed("Name: Ada Example & Cy Young"))}, roster)) == [["ada", "cy"]]


@pytest.mark.parametrize("roster", [ROSTER, None])
@pytest.mark.parametrize("own", [{}, {"1.eml": eml(ADA, signed("Name: Ada Example", "hers"))}])
@pytest.mark.parametrize(
    ("solution", "subject", "note"),
    [
        (QUESTIONS, "Fwd: A question", ""),
        (re.sub("(?m)^@.*", "", QUESTIONS), "Fwd: A question", ""),
        (module(*cells()), "Fwd: A question", "The model solution is attached.\n"),
        (module(*cells()), "Re: Fwd: A question", "See this.\n"),
    ],
    ids=["the reference", "its functions", "so called", "a reply"],
)
def test_a_file_that_the_staff_added_is_nobodys_work(take, roster, own, solution, subject, note):
    files = own | {"2.eml": eml(TA, {"toy.py": solution}, -2, subject, note + QUOTE, "tutor@example.edu")}
    taken = take(files, roster, staff=(TA,), solutions=solution_bodies(REFERENCE))
    assert ({id: "hers" in taken.text(id) for id in taken.files}, len(taken.unassigned)) == (
        {"ada": True} if own else {},
        1,
    )


def test_the_reference_is_left_out_of_a_students_own_mail(take):
    taken = take({"1.eml": eml(ADA, {"toy.ipynb": work(), "notes.txt": QUESTIONS})}, ROSTER)
    assert (taken.files, "reference's own code" in taken.flags("ada")) == ({"ada": ["toy.ipynb"]}, True)


@pytest.mark.parametrize("roster", [ROSTER, None])
@pytest.mark.parametrize("head", ["", "Name: Ada Example"])
def test_a_reply_that_carries_a_classmates_file_replaces_nothing(take, roster, head):
    hers, his = signed(head, "hers"), signed("", "by him")
    files = {"1.eml": eml(ADA, hers, -9, Cc=KIM), "2.eml": eml(KIM, his, -8), "3.eml": eml(KIM, hers, -7, "Re: Toy")}
    taken, kim = take(files, roster), "kim1" if roster else "kim.lee"
    assert ("by him" in taken.text(kim), "3.eml" in taken.flags(kim), taken.flags("ada")) == (True, True, "")
    keys = tuple(attempt.key for attempt in taken[kim].attempts)
    assert "hers" in take(files, roster, {slot(Choice, kim): Choice(keys[1], keys)}).text(kim)


@pytest.mark.parametrize(
    ("second", "roster"),
    [
        (signed("Name: Ben Example"), None),
        (signed("Name: Ben Example"), ROSTER),
        (signed("Name: Ben Müller"), ROSTER),
        ({"ben_mueller.py": module(*cells())}, ROSTER),
    ],
)
def test_a_siblings_work_from_the_same_address_is_a_question(take, second, roster):
    taken = take({"1.eml": eml(ADA, signed("Name: Ada Example", "hers")), "2.eml": eml(ADA, second, -2)}, roster)
    assert ("hers" in taken.text("ada"), "Whose is it?" in taken.unassigned["2.eml"], bool(taken.flags("ada"))) == (
        True,
        True,
        True,
    )


def test_a_plus_address_is_its_own_on_the_roster_and_else_the_plain_one(take):
    files = {
        f"{n}.eml": eml(address, signed("", str(n)), -9 + n)
        for n, address in enumerate(["berg@example.edu", "Berg+per@example.edu"])
    }
    assert groups(take(files, "id,email\nb,berg@example.edu\np,berg+per@example.edu")) == [["b"], ["p"]]
    assert groups(take(files)) == [["berg"]]


def test_a_name_in_the_other_order_may_be_another_person(take):
    taken = take(
        {"1.eml": eml("Na Li <nali@example.edu>", signed("Name: Na Li"))}, "id,name,email\nli,Li Na,li@example.edu"
    )
    assert (taken.files, taken.intake.unassigned[0].suggestions) == ({}, ("li",))


def test_signed_work_below_a_forwarded_announcement_is_the_students(take):
    text = QUOTE.replace(ADA, "The Lecturer <lecturer@example.edu>")
    taken = take({"1.eml": eml(ADA, signed("Name: Ada Example"), 3, "Fwd: Toy", text)})
    assert (groups(taken), taken["ada"].student.email, taken["ada"].days_late) == ([["ada"]], "ada@example.edu", 1)


def test_a_mail_that_failed_the_sender_check_replaces_nothing(take):
    failed = {"Authentication-Results": "mx.example.edu; spf=fail; dmarc=fail header.from=example.edu"}
    taken = take({"1.eml": eml(ADA, signed("", "hers")), "2.eml": eml(ADA, signed("", "junk"), -2, **failed)}, ROSTER)
    assert ("hers" in taken.text("ada"), "DMARC" in taken.flags("ada")) == (True, True)


def test_work_moved_from_a_classmates_mail_gets_no_reply_to_that_mail(take):
    files = {"1.eml": eml(BEN, signed("", "for Ada"))}
    before = take(files, ROSTER)
    after = take(
        files, ROSTER, {slot(Owner, subject=before["ben"].attempts[0].key): Owner(before["ada"].student.handles)}
    )
    assert (before["ben"].thread.subject, groups(after), after["ada"].thread) == ("Toy sheet", [["ada"]], None)


def test_a_chosen_module_with_another_name_is_the_one_that_counts(take):
    files = {"1.eml": eml(ADA, {"toy.py": module(*cells())}), "2.eml": eml(ADA, {"final.py": ANSWERS["fit"]}, 5)}
    keys = tuple(attempt.key for attempt in take(files)["ada"].attempts)
    chosen = take(files, decided={slot(Choice, "ada"): Choice(keys[1], keys)})
    assert (chosen.files, chosen["ada"].days_late) == ({"ada": ["final.py"]}, 1)


@pytest.mark.parametrize(
    "folders",
    [
        ["Owls_13_assignsubmission_file"],
        ["Owls-Ada Example_11_assignsubmission_file_", "Owls-Ben Müller_12_assignsubmission_file_"],
    ],
    ids=["one folder", "a copy each"],
)
def test_a_moodle_group_is_its_members_whoever_signs(take, in_pairs, folders):
    rows = [(11, "Ada Example", "ada", "Owls"), (12, "Ben Müller", "ben", "Owls"), (13, "Cy Young", "cy", "Larks")]
    worksheet = "Identifier,Full name,Email address,Status,Group,Grade,Maximum grade\n" + "".join(
        f"Participant {n},{name},{id}@example.edu,Submitted for grading,{group},,10\n" for n, name, id, group in rows
    )
    files = {f"{folder}/toy.ipynb": work(name="Ben Müller") for folder in folders}
    taken, too_large = in_pairs(files, worksheet), take(files, worksheet)
    assert (groups(taken), taken.flags("ada"), taken.flags("cy")) == ([["ada", "ben"]], "", "")
    assert (groups(too_large), "max_group_size" in too_large.flags("ada")) == ([["ada", "ben"]], True)


@pytest.mark.parametrize("staff", [(TA,), ()])
@pytest.mark.parametrize("files", [{"x.py": module(*cells())}, signed("Name: Ada Example"), {"x.pdf": "%PDF"}])
def test_what_anybody_forwards_as_the_model_solution_is_a_question(take, staff, files):
    taken = take(
        {"1.eml": eml(TA, files, -2, "Fwd: Help", f"The model solution is attached.\n{QUOTE}", "tutor@example.edu")},
        ROSTER,
        staff=staff,
    )
    assert (taken.files, "add it in forwarding?" in taken.unassigned["1.eml"]) == ({}, True)


@pytest.mark.parametrize("roster", [None, "name,email\nDaniel Berg,berg@example.edu\nDaniela Berg,"])
def test_siblings_who_both_type_their_shared_address_are_not_taken_for_one(take, roster):
    heads = [f"Name: {name} Berg\nEmail: berg@example.edu" for name in ("Daniel", "Daniela")]
    assert take(
        {f"{n}.eml": eml("Berg <berg@example.edu>", signed(head), n - 9) for n, head in enumerate(heads)}, roster
    ).flags("berg")


def test_a_change_of_partners_is_flagged_but_a_later_helper_is_none(in_pairs):
    first = {"1.eml": eml(ADA, signed("Name: Ada Example and Ben Müller"), -9)}
    assert groups(in_pairs(first | {"2.eml": eml(ADA, {"tools.py": "x = 1"}, -2)}, ROSTER)) == [["ada", "ben"]]
    late = {"2.eml": eml(ADA, signed(f"Name: Ada Example\nPartner: {KIM}"), 5)}
    assert "different partners" in in_pairs(first | late, ROSTER).flags("ada")


def test_a_classmates_scan_in_a_reply_is_flagged(take):
    scan = {"proof.pdf": "%PDF"}
    files = {
        "1.eml": eml(ADA, signed("", "a") | scan, -9, Cc=KIM),
        "2.eml": eml(KIM, signed("", "k"), -8),
        "3.eml": eml(KIM, scan, -7, "Re: Toy"),
    }
    taken = take(files, ROSTER)
    assert (taken.files["kim1"], "classmate's work" in taken.flags("kim1")) == (["toy.py"], True)


@pytest.mark.parametrize(
    "line",
    ["Joint work with Ben Müller", "Partner:\n- b.mueller@example.edu", "Partner: none (but I spoke with Ben Müller)"],
)
def test_a_classmate_who_is_named_in_any_other_way_is_flagged_and_not_credited(in_pairs, line):
    files = {"1.eml": eml(ADA, signed(f"Name: Ada Example\n{line}"))}
    taken, added = in_pairs(files, ROSTER), in_pairs(files, ROSTER, {slot(Partner, subject="ben"): Partner("ada")})
    assert (groups(taken), "names this student" in taken.flags("ben"), added.flags("ada")) == ([["ada"]], True, "")


def test_unsigned_answers_beside_forwarded_work_are_left_out_until_a_ta_gives_them(take):
    files = {
        "1.eml": eml(
            TA, signed("Name: Ada Example") | {"more.ipynb": work()}, -2, "Fwd: Toy", QUOTE, "tutor@example.edu"
        )
    }
    taken = take(files, ROSTER, staff=(TA,))
    [question] = taken.intake.unassigned
    assert (taken.files, [*question.files]) == ({"ada": ["toy.py"]}, ["more.ipynb"])
    assert (
        take(files, ROSTER, {slot(Owner, subject=question.key): Owner(is_ignored=True)}, staff=(TA,)).flags("ada") == ""
    )


def test_a_long_name_with_a_comma_is_one_student(in_pairs):
    taken = in_pairs(
        {"1.eml": eml("María José García López <mj@example.edu>", signed("Name: García López, María José"))}
    )
    assert (groups(taken), taken.flags("mj")) == ([["mj"]], "")


def test_a_partner_may_send_the_scans(in_pairs):
    files = {
        "1.eml": eml(ADA, signed("Name: Ada Example and Ben Müller")),
        "2.eml": eml(BEN, {"proof.pdf": "%PDF"}, -2),
    }
    taken = in_pairs(files, ROSTER)
    assert (groups(taken), taken.files["ada"], taken.flags("ada")) == ([["ada", "ben"]], ["proof.pdf", "toy.py"], "")


def test_joining_two_who_are_both_marked_is_flagged(in_pairs):
    files = {
        f"{n}.eml": eml(sender, signed("Name: Ada Example and Ben Müller"), n - 9)
        for n, sender in enumerate([ADA, BEN])
    }
    marks = {slot(WrittenMark, id, "dual_proof"): WrittenMark("", score=n) for n, id in enumerate(["ada", "ben"])}
    assert "Only the marks of ada count" in in_pairs(files, ROSTER, marks).flags("ada")
