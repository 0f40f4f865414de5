"""Reads an inbox: opens it, sorts it into deliveries, finds their owners, and accounts for every file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from grader.autograde.result import Result
from grader.decisions import Choice, Decisions, Extension, Owner
from grader.digest import digest
from grader.flags import Kind
from grader.inbox.attempts import Conditions, combine
from grader.inbox.bundles import Bundle, Doubt
from grader.inbox.delivery import Delivery
from grader.inbox.forwarding import Senders, find_staff
from grader.inbox.groups import form_groups
from grader.inbox.ids import Known, give_ids
from grader.inbox.lms import with_worksheet
from grader.inbox.owners import find_owners
from grader.inbox.solutions import split_forwards, without_reference
from grader.inbox.sorting import sort_inbox
from grader.inbox.submission import FileOutcome, Submission, Unassigned
from grader.inbox.tree import File, Skipped, digests, leaves
from grader.inbox.unpacking import open_inbox
from grader.inbox.unusable import with_problems
from grader.sheet.deadline import Deadline
from grader.sheet.outline import Sheet
from grader.students.names import mentions_sheet
from grader.students.roster import Roster
from grader.students.roster_file import read_roster
from grader.students.student import Student

_BY_A_TA = "By a TA."
# Stored keys hold these reasons, whatever is wrong with such a file.
_KEYED_REASONS = {
    ".7z": "A .7z file cannot be opened. Unpack it yourself, or ask for a zip.",
    "winmail.dat": "Outlook has packed the attachments into winmail.dat. Ask for them again in a plain-text mail.",
}


@dataclass(frozen=True)
class Rules:
    """`other_sheets` gives the exercises of each of the course's other sheets, and is called only in doubt.

    `solutions` are as `solution_bodies` gives them.
    """

    sheet: Sheet
    deadline: Deadline | None = None
    roster: Path | None = None
    staff: tuple[str, ...] = ()
    decisions: Decisions = field(default_factory=Decisions)
    known: Known = field(default_factory=Known)
    other_sheets: Callable[[], Mapping[str, set[str]]] = dict
    solutions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Intake:
    """`contents` says where the file with each digest lies. `students` and `heirs` are for the term's records."""

    submissions: list[Submission]
    unassigned: list[Unassigned]
    files: list[FileOutcome]
    contents: dict[str, Path]
    students: list[Student]
    # Today's id for each former one, and the decisions as they are filed under today's ids.
    heirs: dict[str, str]
    decisions: Decisions


def read_inbox(inbox: Path, rules: Rules, scratch: Path) -> Intake:
    """What is unpacked lies in `scratch`, which must last as long as the submissions are used."""
    roster = read_roster(rules.roster) if rules.roster else Roster(())
    tree = open_inbox(inbox, scratch, leave_out=rules.roster)
    senders = Senders(roster, find_staff(tree, rules.staff, roster))
    found = list(
        split_forwards(without_reference(sort_inbox(tree, senders, rules.sheet.name, inbox.is_file())), rules.sheet)
    )
    found = [with_worksheet(item, roster) if isinstance(item, Delivery) else item for item in found]
    deliveries = [item for item in found if isinstance(item, Delivery)]
    wanted, doubts, files = _screen(deliveries, rules)
    bundles, unsure, claims = find_owners(wanted, senders, rules.decisions, rules.sheet, rules.solutions)
    by_address = {address: bundle for bundle in bundles for address in bundle.addresses}
    doubts = [_with_sender(doubt, by_address) for doubt in doubts]
    doubts += [*unsure, *(doubt for bundle in bundles for doubt in _sort_out_empty(bundle))]
    bundles = [bundle for bundle in bundles if bundle.row or bundle.signed or bundle.deliveries]
    names, students, heirs = give_ids(bundles, rules.known, rules.decisions.students)
    decisions = rules.decisions.moved(heirs)

    for bundle, student in names.items():
        if bundle.row and bundle.row.id != student.id:
            if any(row.id == student.id for row in roster.with_key(student.id)):
                bundle.flags.append(Kind.has_anothers_id(bundle.row.id, student.id))
            bundle.notes.append(
                f"On the roster this is {bundle.row.id}. The earlier id is kept, since marks are filed under it."
            )

    groups = form_groups(
        {bundle: one.id for bundle, one in names.items()}, claims, rules.sheet.max_group_size, decisions
    )
    partners = {member for group in groups if group[1:] for member in group}

    unassigned = []
    for doubt in doubts:
        if not (doubt.delivery.files or doubt.delivery.link) and partners.intersection(doubt.candidates):
            files += [FileOutcome(doubt.delivery.path, "ignored", reason="The mail has no attachment.")] * (
                not doubt.delivery.skipped
            )
        elif item := _unassigned(doubt, names, senders):
            unassigned.append(item)
            files += [FileOutcome(path, "unassigned", reason=item.reason) for path in _paths(doubt.delivery)]
    mails = {left: sent.envelope for sent in deliveries for left in sent.skipped}
    sent_by = {left: one.id for bundle, one in names.items() for sent in bundle.deliveries for left in sent.skipped}
    for left, key in _skipped(found, rules.decisions).items():
        files.append(outcome := _outcome(left, key, rules.decisions))
        if outcome.outcome == "unassigned":
            unassigned.append(
                Unassigned(left.path, left.reason, key, student=sent_by.get(left, ""), thread=mails.get(left))
            )
    submitted = [_submission({member: names[member] for member in group}, rules, decisions) for group in groups]
    return Intake(
        in_order(one for one, _ in submitted),
        sorted(with_problems(unassigned, deliveries, senders.staff), key=lambda item: item.path),
        sorted([*files, *(file for _, theirs in submitted for file in theirs)], key=lambda file: file.path),
        {leaf.digest: leaf.content for leaf in leaves(tree) if isinstance(leaf, File)},
        students,
        heirs,
        decisions,
    )


def in_order(submissions: Iterable[Submission]) -> list[Submission]:
    return sorted(submissions, key=lambda one: (one.student.id.casefold(), one.student.id))


def _screen(deliveries: list[Delivery], rules: Rules) -> tuple[list[Delivery], list[Doubt], list[FileOutcome]]:
    """Those that are for this sheet, those that seem not to be, and the files of those that a TA has set aside."""
    wanted, doubts, ignored = [], [], []
    for delivery in deliveries:
        owner = rules.decisions.get(Owner, subject=delivery.key)
        if owner and owner.is_ignored:
            ignored += [FileOutcome(path, "ignored", reason=_BY_A_TA, key=delivery.key) for path in _paths(delivery)]
        elif not owner and (other := _other_sheet(delivery, rules)):
            origin = f" from {delivery.sender}" if delivery.kind == "mail" else ""
            doubts.append(Doubt(delivery, f"It looks like work for {other}{origin}."))
        else:
            wanted.append(delivery)
    return wanted, doubts, ignored


def _with_sender(doubt: Doubt, by_address: Mapping[str, Bundle]) -> Doubt:
    """For work that seems to be for another sheet."""
    sender = by_address.get(doubt.delivery.sender) if doubt.delivery.kind == "mail" else None
    advice = "Your mail seems to hold work for another sheet. Send the file for this one."
    return replace(doubt, candidates=(sender,), advice=advice) if sender else doubt


def _skipped(found: list[Delivery | Skipped], decisions: Decisions) -> dict[Skipped, str]:
    """All that was not opened, each with the key for a TA's decision on it."""
    loose = {item: _key(item, None, decisions) for item in found if isinstance(item, Skipped)}
    deliveries = (sent for sent in found if isinstance(sent, Delivery))
    return loose | {item: _key(item, sent, decisions) for sent in deliveries for item in sent.skipped}


def _outcome(left: Skipped, key: str, decisions: Decisions) -> FileOutcome:
    if not left.reason:
        return FileOutcome(left.path, "ignored", reason="Clutter.")
    if decisions.get(Owner, subject=key):
        return FileOutcome(left.path, "ignored", reason=_BY_A_TA, key=key)
    return FileOutcome(left.path, "unassigned", reason=left.reason)


def _unassigned(doubt: Doubt, names: Mapping[Bundle, Student], senders: Senders) -> Unassigned | None:
    """Also flags each student whose work it may be, so that no total of theirs is final before it is settled."""
    delivery = doubt.delivery
    if not (reason := doubt.reason if delivery.files else _why_empty(delivery)):
        return None
    candidates = [bundle for bundle in doubt.candidates if bundle in names]
    for bundle in candidates:
        if not bundle.has_work or delivery.link or (delivery.files and not doubt.advice):
            bundle.flags.append(Kind.maybe_theirs(delivery.path))
            bundle.advice.append(doubt.advice or "Something has come in that may be yours.")
    is_private = delivery.kind == "mail" and delivery.is_trusted and not senders.is_staff(delivery)
    address = delivery.sender if is_private and not senders.roster.with_address(delivery.sender) else ""
    ids = tuple(names[bundle].id for bundle in candidates)
    return Unassigned(
        delivery.path, reason, delivery.key, address, ids, digests(delivery.files), thread=delivery.envelope
    )


def _submission(
    group: dict[Bundle, Student], rules: Rules, decisions: Decisions
) -> tuple[Submission, list[FileOutcome]]:
    """A group's attempts are all its members', and so is the longest of their extensions."""
    owners, deliveries = tuple(group.values()), [sent for bundle in group for sent in bundle.deliveries]
    id = owners[0].id
    until = max((one.until for owner in owners if (one := decisions.get(Extension, owner.id))), default=None)
    used, submission = combine(deliveries, Conditions(rules.sheet, rules.deadline, until, decisions.get(Choice, id)))
    unopened = [
        item
        for sent in deliveries
        for item in sent.skipped
        if item.reason and not decisions.get(Owner, subject=_key(item, sent, decisions))
    ]
    flags = [
        *submission.flags,
        *(flag for bundle in group for flag in bundle.flags),
        *(Kind.holds_reference(sent.path) for sent in deliveries if sent.had_solutions and not sent.forward),
        *(
            (Kind.empty_archive if item.is_empty_archive else Kind.unopened)(item.path, detail=item.reason)
            for item in unopened
        ),
    ]
    advice = [text for bundle in group for text in bundle.advice]
    advice += [f"Your {item.name} could not be used. Send your work again, as it is or in a zip." for item in unopened]
    names = {file: name for name, file in used.items()}
    outcomes = []
    for delivery in deliveries:
        for file in delivery.files.values():
            outcomes.append(
                FileOutcome(file.path, "attached" if file in names else "superseded", id, name=names.get(file, ""))
            )
        if delivery.envelope and not delivery.files and not any(item.reason for item in delivery.skipped):
            outcomes.append(FileOutcome(delivery.path, "ignored", id, "The mail has no attachment."))
    return structs.replace(
        submission,
        owners=owners,
        notes=tuple(note for bundle in group for note in bundle.notes),
        flags=tuple(dict.fromkeys(flags)),
        result=Result("no_submission", "" if used else " ".join(dict.fromkeys(advice))),
    ), outcomes


def _sort_out_empty(bundle: Bundle) -> Iterator[Doubt]:
    """A mail without files is one of a student's attempts if they have others. A link always needs a TA."""
    has_work = any(delivery.files for delivery in bundle.deliveries)
    for delivery in list(bundle.deliveries):
        if not delivery.files and (delivery.link or not (has_work or (bundle.row and not _why_empty(delivery)))):
            bundle.deliveries.remove(delivery)
            what = "only a link, which is never followed" if delivery.link else "no attachment"
            yield Doubt(delivery, "", (bundle,), f"Your mail had {what}. Send your work as an attachment.")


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


def _paths(delivery: Delivery) -> list[str]:
    return [file.path for file in delivery.files.values()] or [delivery.path]


def _key(item: Skipped, delivery: Delivery | None, decisions: Decisions) -> str:
    """Tomorrow's export may give a mail another path, and its path to another mail. Older decisions go by the path."""
    reason = next((reason for end, reason in _KEYED_REASONS.items() if item.name.lower().endswith(end)), item.reason)
    key = digest(delivery.key if delivery else item.path, item.name, reason)
    is_by_path = not (delivery and delivery.envelope)
    return digest(item.origin) if item.origin and is_by_path and not decisions.get(Owner, subject=key) else key
