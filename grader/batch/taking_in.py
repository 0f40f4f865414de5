"""Reads a job's inbox under the roster and the decisions that hold for it."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from grader.batch.jobs import Job, find_roster
from grader.course import Course
from grader.errors import UserError
from grader.gradebook.decisions import Decisions, RosterFile
from grader.gradebook.identities import handed_over, pinned, pins
from grader.gradebook.records import (
    Run,
)
from grader.gradebook.store import Store
from grader.inbox.ids import is_anonymous
from grader.inbox.intake import Intake, Rules, read_inbox
from grader.parallel import spread
from grader.sandbox.host.launch import can_fork
from grader.sheet.loading import load_reference
from grader.sheet.outline import Sheet


def roster_for(course: Course, job: Job, named: str | None, previous: Run | None, store: Store) -> str | None:
    """A roster that was named once holds for later runs, and is never dropped unasked."""
    noted = store.read().get(RosterFile)
    last = previous.options.roster if previous and previous.inbox == str(job.inbox) else None
    still_there = last if last and Path(last).exists() else None
    roster = named or still_there or find_roster(course, job)
    if not roster and (roster := last or (noted.path if noted else None)) and not Path(roster).exists():
        raise UserError(f"{job.sheet} was graded with the roster {roster}, which is gone. Name it with --roster.")
    return str(Path(roster).resolve()) if roster else None


def rules_for(course: Course, sheet: Sheet, roster: str | None, previous: Run | None, store: Store) -> Rules:
    @functools.cache
    def other_sheets() -> dict[str, set[str]]:
        found = {}
        for name in set(course.sheets) - {sheet.name}:
            with suppress(UserError):
                found[name] = {part.name for part in load_reference(course.sheet_folder(name)).sheet.exercises}
        return found

    decisions, deadline = store.read(), course.deadline(sheet.name, store.term)
    seen = {r.student.id: r.identity for r in previous.records if r.receipt.files} if previous else {}
    known = {id: identity for id, identity in seen.items() if not is_anonymous(identity)} | pinned(decisions)
    return Rules(
        sheet, deadline, Path(roster) if roster else None, course.settings.staff, decisions, known, other_sheets
    )


def take_in(inbox: Path, rules: Rules, scratch: Path, meanwhile: Callable[[], None]) -> Intake:
    """Where a fork can read the inbox, this process is free for `meanwhile`."""

    def lost(inbox: Path) -> NoReturn:
        raise UserError(f"The grader's process died while it read {inbox}, perhaps for want of memory.")

    if not can_fork():
        return read_inbox(inbox, rules, scratch)
    [intake] = spread(lambda inbox: read_inbox(inbox, rules, scratch), [inbox], 1, lost)
    return intake


def keep_ids(intake: Intake, rules: Rules, store: Store) -> Decisions:
    """Once ids are fixed, so are those of newcomers, and marks follow a student whose id has changed."""
    if not pinned(rules.decisions):
        return rules.decisions
    heirs = {former: named.student.id for named in intake.names for former in named.former}
    roster = str(rules.roster) if rules.roster else None
    store.write({**handed_over(heirs, rules.decisions), **pins(intake.identities, roster, rules.decisions)})
    return store.read()
