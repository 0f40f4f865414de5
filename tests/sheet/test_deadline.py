"""The deadline as a TA types it into `sheet.toml`."""

from datetime import UTC, datetime, timedelta

import pytest

from grader.course import find_course
from grader.errors import UserError
from grader.sheet.deadline import Deadline

BERLIN = 'timezone = "Europe/Berlin"'


@pytest.fixture
def read(course):
    def read(lines, term="current"):
        (course / "reference/toy/sheet.toml").write_text(f'title = "Toy"\n[deadline]\n{lines}')
        return find_course(course).deadline("toy", term)

    return read


@pytest.mark.parametrize(
    "lines",
    [
        f"due = 2027-01-15 23:59:00\n{BERLIN}",
        f'due = "2027-01-15 23:59"\n{BERLIN}',
        f"due = 2027-01-15\n{BERLIN}",
        "due = 2027-01-15T23:59:00+01:00",
        f"due = 2027-01-15T22:59:59Z\n{BERLIN}",
    ],
)
def test_each_spelling_is_the_same_moment(read, lines):
    assert read(lines).time == datetime(2027, 1, 15, 22, 59, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ('due = "2027-01-15 23:59"', "no time zone"),
        (f'due = "01/02/2027"\n{BERLIN}', "year first"),
        ('due = 2027-01-15\ntimezone = "Berlin"', "not a time zone"),
        (f"due = 2027-01-15\n{BERLIN}\npenalty_percent = 110", "penalty_percent"),
        (f"due = 2027-01-15\n{BERLIN}\ngrace = 10", "grace"),
    ],
)
def test_an_unclear_deadline_is_refused(read, lines, cause):
    with pytest.raises(UserError, match=cause):
        read(lines)


def test_grace_and_penalty(read):
    deadline = read(
        f"due = 2027-01-15\n{BERLIN}\ngrace_minutes = 10\npenalty_percent = 5\npenalty_percent_per_day = 10"
    )
    days = [deadline.days_late(deadline.time + timedelta(minutes=m), None) for m in (0, 10, 11, 1440, 1441, 20_000)]
    assert [(n, deadline.penalty(n)) for n in days] == [(0, 0), (0, 0), (1, 0.15), (1, 0.15), (2, 0.25), (14, 1)]
    assert deadline.days_late(deadline.time, deadline.time - timedelta(days=3)) == 0


def test_the_example_inbox_is_not_held_to_a_real_deadline(read):
    assert read(f"due = 2027-01-15\n{BERLIN}", "example") is None


@pytest.mark.parametrize(
    ("due", "sent", "days"),
    [
        ("2026-10-24 20:00", "2026-10-25 19:30+01:00", 1),
        ("2026-10-24 20:00", "2026-10-25 20:01+01:00", 2),
        ("2026-10-20", "2026-10-27 23:30+01:00", 7),
        ("2026-10-24 02:30", "2026-10-25 02:15+01:00", 1),
        ("2026-10-25 02:30", "2026-10-25 02:15+01:00", 1),
        ("2027-03-27 20:00", "2027-03-28 19:59+02:00", 1),
        ("2027-03-27 20:00", "2027-03-28 20:30+02:00", 2),
    ],
)
def test_days_late_go_by_the_clock_when_it_changes(due, sent, days):
    deadline, time = Deadline(due, "Europe/Berlin"), datetime.fromisoformat(sent)
    assert deadline.days_late(time, None) == days
    assert Deadline("2026-01-01", "Europe/Berlin").days_late(time, deadline.time.astimezone(UTC)) == days
