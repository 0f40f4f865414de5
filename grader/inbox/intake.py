"""Reads an inbox: opens it, sorts it into deliveries, finds their owners, and accounts for every file."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from grader.flags import Kind
from grader.gradebook.decisions import Choice, Decisions, Extension, Identity, Owner
from grader.inbox.attempts import Terms, combine
from grader.inbox.delivery import Delivery
from grader.inbox.forwarding import Senders, find_staff
from grader.inbox.ids import Named, name_people
from grader.inbox.owners import Doubt, Person, find_owners
from grader.inbox.sorting import sort_inbox
from grader.inbox.submission import Accounted, Submission, Unassigned
from grader.inbox.times import possible_times
from grader.inbox.tree import File, Skipped, digest, digests, leaves
from grader.inbox.unpacking import open_inbox
from grader.sheet.deadline import Deadline
from grader.sheet.outline import Sheet
from grader.students.names import mentions_sheet
from grader.students.roster import Roster
from grader.students.roster_file import read_roster

_BY_A_TA = "By a TA."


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

    @property
    def identities(self) -> dict[str, Identity]:
        return {named.student.id: named.identity for named in self.names}


def read_inbox(inbox: Path, rules: Rules, scratch: Path) -> Intake:
    """What is unpacked lies in `scratch`, which must last as long as the submissions are used."""
    roster = read_roster(rules.roster) if rules.roster else Roster(())
    tree = open_inbox(inbox, scratch, leave_out=rules.roster)
    senders = Senders(roster, find_staff(tree, rules.staff, roster))
    found = list(sort_inbox(tree, senders, rules.sheet.name, inbox.is_file()))
    deliveries = [item for item in found if isinstance(item, Delivery)]
    wanted, doubts, files = _screen(deliveries, rules)
    people, unsure = find_owners([_with_moodle_time(delivery, roster) for delivery in wanted], senders, rules.decisions)
    doubts += [*unsure, *(doubt for person in people for doubt in _sort_out_empty(person))]
    names = name_people([p for p in people if p.row or p.deliveries], rules.known, rules.decisions.students)

    unassigned = []
    for doubt in doubts:
        if item := _unassigned(doubt, names, senders):
            unassigned.append(item)
            files += [Accounted(path, "unassigned", reason=item.reason) for path in _paths(doubt.delivery)]
    for left, key in _skipped(found).items():
        files.append(account := _account_for(left, key, rules.decisions))
        if account.outcome == "unassigned":
            unassigned.append(Unassigned(left.path, left.reason, key))
    submitted = [_submission(person, named, rules) for person, named in names.items()]
    return Intake(
        sorted((one for one, _ in submitted), key=lambda one: (one.student.id.casefold(), one.student.id)),
        sorted(unassigned, key=lambda item: item.path),
        sorted([*files, *(file for _, theirs in submitted for file in theirs)], key=lambda file: file.path),
        list(names.values()),
        {leaf.digest: leaf.content for leaf in leaves(tree) if isinstance(leaf, File)},
    )


def _screen(deliveries: list[Delivery], rules: Rules) -> tuple[list[Delivery], list[Doubt], list[Accounted]]:
    """Those that are for this sheet, those that seem not to be, and the files of those that a TA has set aside."""
    wanted, doubts, ignored = [], [], []
    for delivery in deliveries:
        owner = rules.decisions.get(Owner, subject=delivery.key)
        if owner and owner.is_ignored:
            ignored += [Accounted(path, "ignored", reason=_BY_A_TA, key=delivery.key) for path in _paths(delivery)]
        elif not owner and (other := _other_sheet(delivery, rules)):
            origin = f" from {delivery.sender}" if delivery.kind == "mail" else ""
            doubts.append(Doubt(delivery, f"It looks like work for {other}{origin}."))
        else:
            wanted.append(delivery)
    return wanted, doubts, ignored


def _skipped(found: list[Delivery | Skipped]) -> dict[Skipped, str]:
    """All that was not opened, each with the key for a TA's decision on it."""
    loose = {item: _key(item) for item in found if isinstance(item, Skipped)}
    return loose | {item: _key(item, sent) for sent in found if isinstance(sent, Delivery) for item in sent.skipped}


def _account_for(left: Skipped, key: str, decisions: Decisions) -> Accounted:
    if not left.reason:
        return Accounted(left.path, "ignored", reason="Clutter.")
    if decisions.get(Owner, subject=key):
        return Accounted(left.path, "ignored", reason=_BY_A_TA, key=key)
    return Accounted(left.path, "unassigned", reason=left.reason)


def _unassigned(doubt: Doubt, names: Mapping[Person, Named], senders: Senders) -> Unassigned | None:
    """Also flags each student whose work it may be, so that no total of theirs is final before it is settled."""
    delivery = doubt.delivery
    if not (reason := doubt.reason if delivery.files else _why_empty(delivery)):
        return None
    candidates = [person for person in doubt.candidates if person in names]
    for person in candidates if delivery.files or delivery.link else []:
        person.flags.append(Kind.maybe_theirs(delivery.path))
    is_private = delivery.kind == "mail" and delivery.is_trusted and not senders.is_staff(delivery)
    address = delivery.sender if is_private and not senders.roster.with_address(delivery.sender) else ""
    ids = tuple(names[person].student.id for person in candidates)
    return Unassigned(delivery.path, reason, delivery.key, address, ids, digests(delivery.files))


def _submission(person: Person, named: Named, rules: Rules) -> tuple[Submission, list[Accounted]]:
    id, decisions = named.student.id, rules.decisions
    extension = next(filter(None, (decisions.get(Extension, known) for known in (id, *named.former))), None)
    choice = next(filter(None, (decisions.get(Choice, known) for known in (id, *named.former))), None)
    terms = Terms(rules.sheet, rules.deadline, extension.until if extension else None, choice)
    used, receipt = combine(person.deliveries, terms)
    refused = {item: _key(item, sent) for sent in person.deliveries for item in sent.skipped if item.reason}
    flags = [
        Kind.unopened(item.path, detail=item.reason)
        for item, key in refused.items()
        if not decisions.get(Owner, subject=key)
    ]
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
        defined = {name for summary in delivery.summaries for name in summary.defined}
        # A file that cannot be read may hold all the answers.
        if 2 * len(own & defined) >= len(own) or defined <= own or any(s.is_damaged for s in delivery.summaries):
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
    times = possible_times(rows[0].submitted) if rows else set()
    return replace(delivery, time=times.pop()) if len(times) == 1 else delivery


def _paths(delivery: Delivery) -> list[str]:
    return [file.path for file in delivery.files.values()] or [delivery.path]


def _key(item: Skipped, delivery: Delivery | None = None) -> str:
    """Within a mailbox, tomorrow's export may give the same path to another student's mail."""
    return digest(delivery.key if delivery else item.path, item.name, item.reason)
