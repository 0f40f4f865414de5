"""Decides whose each delivery is. What a sender merely claims never displaces other work, and nothing is guessed."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from grader.decisions import Decisions, Owner
from grader.flags import Flag, Kind
from grader.inbox.delivery import Delivery
from grader.inbox.forwarding import Senders
from grader.inbox.lms import listed_owners
from grader.students.names import original_name, words
from grader.students.roster import Roster, RosterRow
from grader.students.student import Handle

LMS = ("canvas", "moodle", "blackboard")
_BY_THE_LMS = "the name in the LMS"


@dataclass(eq=False)
class Bundle:
    """The deliveries of one student, who is a row of the roster or else just their sender."""

    row: RosterRow | None = None
    deliveries: list[Delivery] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)


@dataclass(frozen=True)
class Doubt:
    delivery: Delivery
    reason: str
    candidates: tuple[Bundle, ...] = ()


@dataclass(frozen=True)
class _Match:
    """`claim` says what the match rests on, where that is only the sender's word. `doubt` says why there is none."""

    rows: list[RosterRow]
    claim: str = ""
    doubt: str = ""


def find_owners(deliveries: list[Delivery], senders: Senders, decisions: Decisions) -> tuple[list[Bundle], list[Doubt]]:
    listed = {row: Bundle(row) for row in senders.roster.rows}
    known = {handle: bundle for row, bundle in listed.items() for handle in row.handles}
    doubts, claims, settled = [], defaultdict(list), []
    for delivery in deliveries:
        match = _match(delivery, senders)
        if match.rows and not (match.claim or match.doubt):
            known.setdefault(delivery.source, listed[match.rows[0]])
        if owner := decisions.get(Owner, subject=delivery.key) or _owner_of_address(delivery, decisions):
            settled.append((delivery, owner))
        elif match.doubt:
            doubts.append(Doubt(delivery, match.doubt, tuple(listed[row] for row in match.rows)))
        else:
            bundle = listed[match.rows[0]] if match.rows else known.setdefault(delivery.source, Bundle())
            if match.claim:
                claims[bundle].append((delivery, match.claim))
            else:
                bundle.deliveries.append(delivery)
    doubts += _apply_decisions(settled, known, senders, decisions)
    for bundle, claimed in claims.items():
        doubts += _weigh_claims(bundle, claimed)
    _join_saved_copies(list(dict.fromkeys(known.values())))
    bundles = [bundle for bundle in dict.fromkeys(known.values()) if bundle.row or bundle.deliveries]
    _flag_signatures(bundles, senders.roster)
    return bundles, doubts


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
        theirs = replace(theirs, is_given=bool(bundle and decisions.get(Owner, subject=delivery.key)))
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


def _match(delivery: Delivery, senders: Senders) -> _Match:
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
    match = _match_claims(delivery, roster, is_staff)
    if sure and (match.doubt or match.rows[0] not in sure):
        return _Match(sure, doubt=f"“{delivery.label}” fits more than one student.")
    return match


def _match_lms(delivery: Delivery, roster: Roster) -> _Match:
    if listed := listed_owners(delivery, roster):
        return _Match(listed)
    by_name = roster.with_name(delivery.name)
    if len(by_name) == 1:
        return _Match(by_name, _BY_THE_LMS)
    match = _match_claims(delivery, roster, False)
    return _Match(by_name, doubt=f"“{delivery.name}” fits more than one student.") if by_name and match.doubt else match


def _match_claims(delivery: Delivery, roster: Roster, is_staff: bool) -> _Match:
    """Every sign that points at anybody must point at the same one student."""
    label = original_name(delivery.label) if delivery.envelope is None else ""
    signs = {
        "the address typed in it": roster.with_address(delivery.typed_email),
        "the name typed in it": roster.with_name(delivery.typed_name),
        "the sender's name": [] if is_staff else roster.with_name(delivery.name),
        "its file name": roster.with_key(label) or roster.mentioned(label),
    }
    signs = {sign: rows for sign, rows in signs.items() if rows}
    named = list(dict.fromkeys(row for rows in signs.values() for row in rows))
    agreed = [row for row in named if all(row in rows for rows in signs.values())]
    who = f"{delivery.sender} is not on the roster" if delivery.kind == "mail" else "Its name is not on the roster"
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


def _flag_signatures(bundles: list[Bundle], roster: Roster) -> None:
    """Work stays with its sender, but the TA is asked if it is signed by somebody else."""
    senders = {
        delivery.sender: bundle for bundle in bundles for delivery in bundle.deliveries if delivery.kind == "mail"
    }
    for bundle in bundles:
        names = [delivery.typed_name for delivery in bundle.deliveries if delivery.typed_name]
        for delivery in bundle.deliveries:
            signers = {frozenset(words(found.name)): found.name for found in delivery.summaries if found.name}
            if len(signers) > 1 and not frozenset.intersection(*signers):
                bundle.flags.append(Kind.signed_by_several(delivery.path, " and ".join(signers.values())))
            name, email = delivery.typed_name, delivery.typed_email
            rows = roster.with_address(email) or roster.with_name(name)
            is_others = bundle.row not in rows if rows else senders.get(email, bundle) is not bundle
            if is_others or (name and not rows and set(words(name)).isdisjoint(words(names[0])) and name != names[0]):
                signed = ", ".join(filter(None, [name, email]))
                bundle.flags.append(Kind.signed_by_another(delivery.path, signed))
