"""Decides whose each delivery is, from all the signs: sender, signatures, names, and the same bytes elsewhere.

What a sender merely claims never displaces other work, and signs that disagree go to a TA.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

from grader.decisions import Decisions, Owner
from grader.inbox import conflicts
from grader.inbox.bundles import Bundle, Directory, Doubt
from grader.inbox.delivery import Delivery
from grader.inbox.forwarding import Senders
from grader.inbox.groups import Claim, find_claims
from grader.inbox.lms import listed_owners
from grader.sheet.outline import Sheet
from grader.students.names import is_reversed, original_name, plain_address
from grader.students.roster import Roster, RosterRow
from grader.students.student import Handle

LMS = ("canvas", "moodle", "blackboard")
_BY_THE_LMS = "the name in the LMS"


@dataclass(frozen=True)
class _Match:
    """`claim` says what the match rests on, where that is only the sender's word. `doubt` says why there is none."""

    rows: list[RosterRow]
    claim: str = ""
    doubt: str = ""


def find_owners(
    deliveries: list[Delivery], senders: Senders, decisions: Decisions, sheet: Sheet, solutions: tuple[str, ...]
) -> tuple[list[Bundle], list[Doubt], dict[Bundle, Claim]]:
    """Each student's deliveries, those in doubt, and whom each student's work names as partners."""
    bundles, doubts = _by_sender(deliveries, senders, decisions, sheet)
    directory = Directory(bundles, senders.roster)
    for bundle in bundles:
        doubts += conflicts.staff_additions(bundle, directory, solutions)
    for bundle in bundles:
        doubts += conflicts.foreign_signatures(bundle, directory)
    conflicts.shared_files(bundles, doubts, directory, sheet)
    return bundles, doubts, find_claims(bundles, directory, sheet.max_group_size)


def _by_sender(
    deliveries: list[Delivery], senders: Senders, decisions: Decisions, sheet: Sheet
) -> tuple[list[Bundle], list[Doubt]]:
    listed = {row: Bundle(row) for row in senders.roster.rows}
    known = {handle: bundle for row, bundle in listed.items() for handle in row.handles}
    doubts, claims, settled = [], defaultdict(list), []
    for delivery in deliveries:
        match = _match(delivery, senders, sheet.max_group_size)
        if match.rows and not (match.claim or match.doubt or delivery.group):
            known.setdefault(delivery.source, listed[match.rows[0]])
        if owner := decisions.get(Owner, subject=delivery.key) or _owner_of_address(delivery, decisions):
            settled.append((delivery, owner))
        elif match.doubt:
            doubts.append(Doubt(delivery, match.doubt, tuple(listed[row] for row in match.rows)))
        else:
            bundle = listed[match.rows[0]] if match.rows else known.setdefault(_sender(delivery), Bundle())
            if not match.rows:
                known.setdefault(delivery.source, bundle)
            if match.claim:
                claims[bundle].append((delivery, match.claim))
            else:
                bundle.deliveries.append(delivery)
    doubts += _apply_decisions(settled, known, senders, decisions)
    for bundle, claimed in claims.items():
        doubts += _weigh_claims(bundle, claimed)
    _join_saved_copies(list(dict.fromkeys(known.values())))
    bundles = [bundle for bundle in dict.fromkeys(known.values()) if bundle.row or bundle.deliveries]
    return bundles, doubts


def _sender(delivery: Delivery) -> Handle:
    return Handle("mail", plain_address(delivery.sender)) if delivery.kind == "mail" else delivery.source


def _apply_decisions(
    settled: list[tuple[Delivery, Owner]], known: dict[Handle, Bundle], senders: Senders, decisions: Decisions
) -> list[Doubt]:
    """Does as the TAs have decided. New students come first, since further work may have been given to them."""
    doubts, by_source = [], dict(known)
    for delivery, owner in sorted(settled, key=lambda pair: bool(pair[1].handles)):
        bundle = next((known[handle] for handle in owner.handles if handle in known), None)
        if not bundle and owner.handles and (senders.roster.rows or decisions.get(Owner, subject=delivery.key)):
            doubts.append(Doubt(delivery, "The student whom a TA gave it to is no longer in the inbox or the roster."))
            continue
        is_by_proxy = senders.is_staff(delivery) or by_source.get(delivery.source, bundle) is not bundle
        theirs = delivery.without_sender() if is_by_proxy else delivery
        is_for_itself = decisions.get(Owner, subject=delivery.key) is not None
        theirs = replace(theirs, is_given=bool(bundle) and is_for_itself, is_decided=is_for_itself)
        (bundle or known.setdefault(theirs.source, Bundle())).deliveries.append(theirs)
    return doubts


def _join_saved_copies(bundles: list[Bundle]) -> None:
    """An attachment that was also saved by hand, under a name that anybody might use, is no further student."""
    mailers = defaultdict(set)
    for bundle in bundles:
        for file in (file for sent in bundle.deliveries if sent.kind == "mail" for file in sent.files.values()):
            mailers[file.digest].add(bundle)
    for bundle in bundles:
        if bundle.row is None and bundle.deliveries and all(sent.kind == "file" for sent in bundle.deliveries):
            found = [mailers[file.digest] for sent in bundle.deliveries for file in sent.files.values()]
            if found and len(owners := set.intersection(*found)) == 1:
                owners.pop().deliveries += [replace(sent, is_copy=True) for sent in bundle.deliveries]
                bundle.deliveries = []


def _owner_of_address(delivery: Delivery, decisions: Decisions) -> Owner | None:
    return (
        decisions.get(Owner, subject=str(delivery.source)) if delivery.kind == "mail" and delivery.is_trusted else None
    )


def _match(delivery: Delivery, senders: Senders, group_size: int) -> _Match:
    roster = senders.roster
    forwarder = f"the word of {delivery.forward.address}, who forwarded it" if delivery.forward else ""
    is_staff = senders.is_staff(delivery)
    if not roster.rows:
        if is_staff or delivery.kind == "nobody":
            return _Match([], doubt="It comes from the staff." if is_staff else "The mail does not say who sent it.")
        if delivery.kind == "file" and not delivery.programs:
            return _Match([], doubt="Its name does not say whose it is.")
        return _Match([], "" if delivery.is_trusted else forwarder)
    if delivery.kind in LMS:
        return _match_lms(delivery, roster)
    sure = []
    if delivery.kind == "mail":
        sure = roster.with_address(delivery.sender)
    elif delivery.kind == "place":
        sure = roster.with_key(delivery.label) or roster.with_name(delivery.label)
    if len(sure) == 1:
        return _Match(sure, "" if delivery.is_trusted else forwarder)
    match = _match_claims(delivery, roster, is_staff, group_size)
    if sure and (match.doubt or match.rows[0] not in sure):
        return _Match(sure, doubt=f"“{delivery.label}” fits more than one student.")
    return match


def _match_lms(delivery: Delivery, roster: Roster) -> _Match:
    if listed := listed_owners(delivery, roster):
        return _Match(listed)
    by_name = [] if delivery.group else roster.with_name(delivery.name)
    if len(by_name) == 1:
        return _Match(by_name, _BY_THE_LMS)
    match = _match_claims(delivery, roster, False, 2 if delivery.group else 1)
    return _Match(by_name, doubt=f"“{delivery.name}” fits more than one student.") if by_name and match.doubt else match


def _match_claims(delivery: Delivery, roster: Roster, is_staff: bool, group_size: int) -> _Match:
    """Every sign that points at anybody must point at the same one student."""
    label = original_name(delivery.label) if delivery.envelope is None else ""
    signs = {
        "the address typed in it": [row for one in delivery.signers for row in roster.with_address(one.email)],
        "the name typed in it": [row for one in delivery.signers for row in roster.with_name(one.name)],
        "the sender's name": [] if is_staff or delivery.group else roster.with_name(delivery.name),
        "its file name": roster.with_key(label) or roster.mentioned(label),
    }
    signs = {sign: rows for sign, rows in signs.items() if rows}
    named = list(dict.fromkeys(row for rows in signs.values() for row in rows))
    agreed = [row for row in named if all(row in rows for rows in signs.values())]
    who = f"{delivery.sender} is not on the roster" if delivery.kind == "mail" else "Its name is not on the roster"
    signers = [roster.with_address(one.email) or roster.with_name(one.name) for one in delivery.signers]
    if group_size > 1 and len(signers) > 1 and len(signers[0]) == 1 and signers[0][0] in agreed:
        agreed = signers[0]
    names = [name for name in (delivery.name, *(one.name for one in delivery.signers)) if roster.with_name(name)]
    is_by_name = signs.keys() <= {"the name typed in it", "the sender's name"} and delivery.kind == "mail"
    if len(agreed) == 1 and is_by_name and all(is_reversed(name, agreed[0].name) for name in names):
        return _Match(agreed, doubt=f"{who}. Is “{names[0]}” the same person as {agreed[0].name}?")
    if len(agreed) == 1 and not is_staff:
        return _Match(agreed, " and ".join(signs))
    if is_staff:
        return _Match(named, doubt="It comes from the staff.")
    if named:
        return _Match(named, doubt=f"{who}, and by {' and '.join(signs)} it could be more than one student's.")
    similar = roster.resembling(f"{delivery.typed_name} {delivery.name} {delivery.label}")
    typed = f", nor is “{name}”" if (name := delivery.typed_name or delivery.name) else ""
    return _Match(similar, doubt=f"{who}{typed}.")


def _weigh_claims(bundle: Bundle, claimed: list[tuple[Delivery, str]]) -> list[Doubt]:
    """A claim stands only if nobody else has handed in different work for the same student."""

    def origin(delivery: Delivery) -> Handle | str:
        return delivery.source if delivery.is_trusted or not delivery.forward else delivery.forward.address

    def are_rivals(one: Delivery, other: Delivery, claim: str) -> bool:
        if origin(one) == origin(other) or not (one.files and other.files):
            return False
        if claim == _BY_THE_LMS:
            return one.kind == other.kind
        return not one.is_part_of(other) and (
            one.kind not in ("file", "place") or bool(one.programs and other.programs)
        )

    everything, sure = [*bundle.deliveries, *(delivery for delivery, _ in claimed)], list(bundle.deliveries)
    doubts = []
    for delivery, claim in claimed:
        if rival := next((other for other in everything if are_rivals(delivery, other, claim)), None):
            whose = bundle.row.id if bundle.row else delivery.sender
            reason = f"Going by {claim}, it is the work of {whose}. But {rival.path} is other work of theirs."
            doubts.append(Doubt(delivery, reason, (bundle,)))
        elif claim == _BY_THE_LMS:
            bundle.deliveries.append(delivery)
        else:
            # A copy of work that is there already must not bring an older attempt back, nor move its time.
            is_copy = bool(delivery.files) and any(map(delivery.is_part_of, sure))
            bundle.deliveries.append(replace(delivery, is_copy=is_copy))
            bundle.notes.append(f"{delivery.path} was matched by {claim}.")
    return doubts
