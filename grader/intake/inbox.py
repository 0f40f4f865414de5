"""Reads an inbox: opens it, sorts it into deliveries, finds their owners, and accounts for every file."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from grader.deadline import Deadline
from grader.intake.attempts import Terms, combine
from grader.intake.delivery import Delivery
from grader.intake.forwarding import Senders, find_staff
from grader.intake.ids import Named, name_people
from grader.intake.names import mentions_sheet
from grader.intake.opening import open_inbox
from grader.intake.owners import Doubt, Person, find_owners
from grader.intake.roster import Roster, read_roster
from grader.intake.sorting import sort_inbox
from grader.intake.submission import Accounted, Submission, Unassigned
from grader.intake.times import readings
from grader.intake.tree import File, Skipped, digest, digests, leaves
from grader.marks.decisions import Choice, Decisions, Extension, Identity, Owner
from grader.sheet.outline import Sheet


@dataclass(frozen=True)
class Rules:
    """`other_sheets` gives the exercises of each of the course's other sheets, and is called only in doubt."""

    sheet: Sheet
    deadline: Deadline | None = None
    roster: Path | None = None
    staff: tuple[str, ...] = ()
    decisions: Decisions = field(default_factory=Decisions)
    known: Mapping[str, Identity] = field(default_factory=dict)
    other_sheets: Callable[[], Mapping[str, set[str]]] = dict


@dataclass(frozen=True)
class Intake:
    """`contents` says where the file with each digest lies."""

    submissions: list[Submission]
    unassigned: list[Unassigned]
    files: list[Accounted]
    names: list[Named]
    contents: dict[str, Path]


def read_inbox(inbox: Path, rules: Rules, scratch: Path) -> Intake:
    """What is unpacked lies in `scratch`, which must last as long as the submissions are used."""
    roster = read_roster(rules.roster) if rules.roster else Roster(())
    tree = open_inbox(inbox, scratch, leave_out=rules.roster)
    senders = Senders(roster, find_staff(tree, rules.staff, roster))
    found = list(sort_inbox(tree, senders, rules.sheet.name, inbox.is_file()))
    deliveries = [item for item in found if isinstance(item, Delivery)]
    files: list[Accounted] = []
    doubts, wanted = [], []
    for delivery in deliveries:
        owner = rules.decisions.get(Owner, subject=delivery.key)
        if owner and owner.is_ignored:
            files += [Accounted(path, "ignored", reason="By a TA.", key=delivery.key) for path in _paths(delivery)]
        elif not owner and (other := _other_sheet(delivery, rules)):
            doubts.append(Doubt(delivery, f"It looks like work for {other}."))
        else:
            wanted.append(_with_moodle_time(delivery, roster))
    people, unsure = find_owners(wanted, senders, rules.decisions)
    doubts += unsure
    for person in people:
        doubts += _sort_out_empty(person)
    people = [person for person in people if person.row or person.deliveries]
    names = name_people(people, rules.known, rules.decisions.students)

    unassigned = []
    for doubt in doubts:
        delivery = doubt.delivery
        reason = doubt.reason if delivery.files else _why_empty(delivery)
        candidates = [person for person in doubt.candidates if person in names]
        if delivery.files or delivery.link:
            for person in candidates:
                person.flags.append(f"{delivery.path} may be this student's too. {reason}")
        if reason:
            is_private = delivery.kind == "mail" and delivery.is_trusted and delivery.sender not in senders.staff
            address = delivery.sender if is_private and not roster.with_address(delivery.sender) else ""
            ids = tuple(names[person].student.id for person in candidates)
            unassigned.append(Unassigned(delivery.path, reason, delivery.key, address, ids, digests(delivery.files)))
            files += [Accounted(path, "unassigned", reason=reason) for path in _paths(delivery)]
    skipped = [item for item in found if isinstance(item, Skipped)] + [item for d in deliveries for item in d.skipped]
    for item in skipped:
        if item.reason and not rules.decisions.get(Owner, subject=_key(item)):
            unassigned.append(Unassigned(item.path, item.reason, _key(item)))
            files.append(Accounted(item.path, "unassigned", reason=item.reason))
        else:
            reason, key = ("By a TA.", _key(item)) if item.reason else ("Clutter.", "")
            files.append(Accounted(item.path, "ignored", reason=reason, key=key))
    submissions = []
    for person, named in names.items():
        submission, accounted = _submission(person, named, rules)
        submissions.append(submission)
        files += accounted
    return Intake(
        sorted(submissions, key=lambda submission: (submission.student.id.casefold(), submission.student.id)),
        sorted(unassigned, key=lambda item: item.path),
        sorted(files, key=lambda item: item.path),
        list(names.values()),
        {leaf.digest: leaf.content for leaf in leaves(tree) if isinstance(leaf, File)},
    )


def _submission(person: Person, named: Named, rules: Rules) -> tuple[Submission, list[Accounted]]:
    id, decisions = named.student.id, rules.decisions
    extension = next(filter(None, (decisions.get(Extension, known) for known in (id, *named.former))), None)
    terms = Terms(rules.sheet, rules.deadline, extension.until if extension else None, decisions.get(Choice, id))
    used, receipt = combine(person.deliveries, terms)
    refused = [item for delivery in person.deliveries for item in delivery.skipped if item.reason]
    flags = [f"{item.path}: {item.reason}" for item in refused if not decisions.get(Owner, subject=_key(item))]
    receipt = structs.replace(receipt, notes=tuple(person.notes), flags=(*receipt.flags, *person.flags, *flags))
    names = {file: name for name, file in used.items()}
    accounted = []
    for delivery in person.deliveries:
        for file in delivery.files.values():
            accounted.append(
                Accounted(file.path, "attached" if file in names else "superseded", id, name=names.get(file, ""))
            )
        if delivery.envelope and not delivery.files and not any(item.reason for item in delivery.skipped):
            accounted.append(Accounted(delivery.path, "ignored", id, "The mail has no attachment."))
    return Submission(named.student, {name: file.content for name, file in used.items()}, receipt), accounted


def _sort_out_empty(person: Person) -> Iterator[Doubt]:
    """A mail without files is one of a student's attempts if they have others. A link always needs a TA."""
    has_work = any(delivery.files for delivery in person.deliveries)
    for delivery in list(person.deliveries):
        if not delivery.files and (delivery.link or not (has_work or (person.row and not _why_empty(delivery)))):
            person.deliveries.remove(delivery)
            yield Doubt(delivery, "", (person,))


def _why_empty(delivery: Delivery) -> str:
    """Nothing, where the reason is given with the file that could not be opened."""
    sender = delivery.sender if delivery.kind == "mail" else "somebody"
    if delivery.link:
        return f"The mail from {sender} has no attachment, only a link, which is never followed: {delivery.link}"
    if delivery.envelope is None or any(item.reason for item in delivery.skipped):
        return ""
    return f"The mail from {sender} has no attachment: “{delivery.envelope.subject}”."


def _other_sheet(delivery: Delivery, rules: Rules) -> str | None:
    """The sheet whose exercises the code defines most of. Without code, the one that the subject or a file names."""
    own = {exercise.name for exercise in rules.sheet.exercises}
    if delivery.programs:
        most = max(len(own & summary.defined) for summary in delivery.summaries)
        defined = {name for summary in delivery.summaries for name in summary.defined}
        if 2 * most >= len(own) or not defined - own:
            return None
        counts = {name: len(exercises & defined) for name, exercises in rules.other_sheets().items()}
        return max(
            (name for name in counts if counts[name] > 2 * len(own & defined)), key=counts.__getitem__, default=None
        )
    text = " ".join([delivery.envelope.subject if delivery.envelope else "", *delivery.files])
    if not delivery.files or mentions_sheet(text, rules.sheet.name):
        return None
    return next((name for name in rules.other_sheets() if mentions_sheet(text, name)), None)


def _with_moodle_time(delivery: Delivery, roster: Roster) -> Delivery:
    """Moodle's download has no times, but its worksheet has."""
    rows = roster.with_participant(delivery.sender) if delivery.kind == "moodle" else []
    times = readings(rows[0].submitted) if rows else set()
    return replace(delivery, time=times.pop()) if len(times) == 1 else delivery


def _paths(delivery: Delivery) -> list[str]:
    return [file.path for file in delivery.files.values()] or [delivery.path]


def _key(item: Skipped) -> str:
    return digest(item.path, item.reason)
