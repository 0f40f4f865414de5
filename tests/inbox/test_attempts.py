"""Which of a student's attempts counts, and whether it is late."""

from datetime import timedelta
from email.utils import format_datetime

import pytest

from grader.decisions import Choice, Extension, slot
from tests.post import DUE, eml, work
from tests.support import ANSWERS

ADA = "ada@example.edu"


def mails(*attempts):
    """Each attempt is its hours after the deadline, and its files. The files' names run against the time."""
    return {f"{9 - n}.eml": eml(ADA, files, hours) for n, (hours, files) in enumerate(attempts)}


def test_the_last_code_in_time_counts_with_the_pdf(take):
    taken = take(
        mails(
            (-30, {"Untitled3.ipynb": work("first"), "tools.py": "x = 1", "image.jpg": "page 1"}),
            (-20, {"toy.ipynb": work("second")}),
            (-10, {}),
            (-5, {"proofs.pdf": "%PDF", "image.jpg": "page 2"}),
            (5, {"toy.ipynb": work("late")}),
        )
    )
    contents = sorted(content.decode() for content in taken.read("ada").values())
    assert contents == sorted([work("second"), "x = 1", "page 1", "page 2", "%PDF"])
    assert taken.outcomes("ada") == ["merged", "counted", "empty", "merged", "superseded"]
    assert (taken["ada"].days_late, taken.flags("ada")) == (0, "")
    assert [file.path for file in taken.intake.files if file.outcome == "superseded"] == [
        "5.eml/toy.ipynb",
        "9.eml/Untitled3.ipynb",
    ]


def test_going_back_to_the_first_version_counts(take):
    assert take(mails(*[(-9 + n, {"toy.ipynb": work(tag)}) for n, tag in enumerate("aba")])).text("ada") == work("a")
    attempts = {f"Toy_ada_attempt_2027-01-0{n}-12-00-00_toy.ipynb": work(tag) for n, tag in enumerate("aba", 1)}
    assert take(attempts).text("ada") == work("a")


@pytest.mark.parametrize("helper", ["x = {}", ANSWERS["fit"] + "  # {}"])
def test_a_corrected_helper_joins_the_earlier_work(take, helper):
    files = mails(
        (-9, {"toy.ipynb": work(fit=None), "tools.py": helper.format(1)}), (-1, {"tools.py": helper.format(2)})
    )
    taken = take(files)
    assert taken.read("ada") == {"toy.ipynb": work(fit=None).encode(), "tools.py": helper.format(2).encode()}
    assert "brings only tools.py" in taken.flags("ada")
    keys = tuple(attempt.key for attempt in taken["ada"].attempts)
    chosen = take(files, decided={slot(Choice, "ada"): Choice(keys[1], keys)})
    assert (chosen.read("ada"), chosen.flags("ada")) == (taken.read("ada"), "")


@pytest.mark.parametrize("later", [work("less", fit=None), "{ cut off"])
def test_a_later_mail_with_fewer_answers_asks_the_ta(take, later):
    files = mails((-9, {"toy.ipynb": work("all")}), (-1, {"toy.ipynb": later}))
    taken = take(files)
    assert (taken.text("ada"), "has no answer to" in taken.flags("ada")) == (work("all"), True)
    keys = tuple(attempt.key for attempt in taken["ada"].attempts)
    for key, content in zip(keys, [work("all"), later], strict=True):
        chosen = take(files, decided={slot(Choice, "ada"): Choice(key, keys)})
        assert (chosen.text("ada"), chosen.flags("ada")) == (content, "")


def test_a_late_attempt_counts_if_it_is_alone_or_chosen_or_extended(take):
    late = (25, {"toy.ipynb": work("late")})
    assert take(mails(late))["ada"].penalty_share == 0.2
    files = mails((-1, {"toy.ipynb": work("early")}), late)
    keys = tuple(attempt.key for attempt in take(files)["ada"].attempts)
    choice = {slot(Choice, "ada"): Choice(keys[1], keys)}
    chosen = take(files, decided=choice)
    assert (chosen.text("ada"), chosen["ada"].penalty_share) == (work("late"), 0.2)
    extended = take(files, decided={slot(Extension, "ada"): Extension(DUE + timedelta(days=2))})
    assert (extended.text("ada"), extended["ada"].penalty_share) == (work("late"), 0)
    assert "after a TA chose" in take(files | {"new.eml": eml(ADA, {"toy.ipynb": work()}, 30)}, decided=choice).flags(
        "ada"
    )


def test_the_servers_time_beats_the_senders(take):
    early = format_datetime(DUE - timedelta(days=3))
    files = {
        "1.eml": eml(ADA, {"toy.ipynb": work()}, 1, Date=early),
        "2.eml": eml("ben@example.edu", {"toy.ipynb": work()}, 1, Received=None),
        "3.eml": eml("cy@example.edu", {"toy.ipynb": work()}, 1, Received=None, Date=None),
        "4.eml": eml("dee@example.edu", {"toy.ipynb": work()}, Received=None, Date="Fri, 15 Jan 2027 12:30:00 +0100"),
        "eve.ipynb": work(),
    }
    found = {s.student.id: (s.days_late, s.is_untimed) for s in take(files).intake.submissions}
    assert found == {"ada": (1, False), "ben": (1, False), "cy": (0, True), "dee": (0, False), "eve": (0, True)}


def test_the_time_is_the_lms_s(take):
    worksheet = (
        "Identifier,Full name,Email address,Last modified (submission)\n"
        'Participant 7,Ada Example,ada@example.edu,"Sunday, 17 January 2027, 9:15 AM"\n'
    )
    assert take({"Ada Example_7_assignsubmission_file/a.py": "1"}, worksheet)["ada"].days_late == 2
    taken = take(
        {
            "exampleada_LATE_101_5001_a.py": "1",
            "otherben_102_5002_a.py": "1",
            "Toy_cy_attempt_2027-01-15-11-59-00_a.py": "in time",
            "Toy_cy_attempt_2027-01-15-12-01-00_a.py": "late",
        }
    )
    assert [(s.days_late, s.is_untimed) for s in taken.intake.submissions] == [
        (1, False),
        (0, False),
        (0, False),
    ]
    assert ("not by how much" in taken.flags("101"), taken.text("cy")) == (True, "in time")


def test_attempts_in_an_unknown_order_ask_the_ta(take):
    files = {"1.eml": eml(ADA, {"toy.ipynb": work("mailed")}), "ada.ipynb": work("saved")}
    taken = take(files, "id,email\nada,ada@example.edu")
    assert (taken.text("ada"), "not known which attempt" in taken.flags("ada")) == (work("mailed"), True)
    assert take(files | {"ada.ipynb": work("mailed")}, "id,email\nada,ada@example.edu").flags("ada") == ""


def test_sending_the_same_files_again_does_not_make_them_later(take):
    first, second = {"toy.ipynb": work("first")}, {"toy.ipynb": work("second")}
    assert take(mails((5, first), (100, first)))["ada"].days_late == 1
    reverted = take(mails((5, first), (30, second), (100, first)))
    assert (reverted["ada"].days_late, "first" in reverted.text("ada")) == (5, True)


@pytest.mark.parametrize("again", ["toy.ipynb", "tools.py"])
def test_sending_some_of_the_files_again_does_not_make_them_later(take, again):
    files = {"toy.ipynb": work(), "tools.py": "x = 1", "proofs.pdf": "%PDF"}
    taken = take(mails((5, files), (100, {again: files[again]})))
    assert (taken["ada"].days_late, taken.files["ada"], taken.flags("ada")) == (1, sorted(files), "")


def test_work_in_time_is_no_copy_of_a_late_upload_that_repeats_it(take):
    files = {f"exampleada_{name}": work() for name in ("101_5001_toy.ipynb", "LATE_101_5002_toy-1.ipynb")}
    assert take(files | {"exampleada_LATE_101_5003_proofs.pdf": "%PDF"})["101"].days_late == 0


def test_the_same_files_under_corrected_names_count_at_their_first_time(take):
    first, second = ({"toy.ipynb": work(), name: "x = 1"} for name in ("tools (1).py", "tools.py"))
    taken = take(mails((5, first), (100, second)))
    assert ("tools.py" in taken.files["ada"], taken["ada"].days_late) == (True, 1)
