"""Finds who has worked together: by the LMS, by the signatures in the work, or by the roster's groups."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from grader.decisions import Decisions, Partner
from grader.flags import Flag, Kind
from grader.inbox.bundles import Bundle, Directory
from grader.inbox.conflicts import sent_at
from grader.inbox.delivery import Delivery
from grader.inbox.signatures import Signer
from grader.students.names import words


@dataclass(frozen=True)
class Claim:
    """The partners in a student's last work. `unknown` has each name that fits no one student, and whom it might."""

    delivery: Delivery
    partners: list[Bundle]
    unknown: dict[str, list[Bundle]] = field(default_factory=dict)
    is_from_lms: bool = False
    is_from_roster: bool = False


def find_claims(bundles: list[Bundle], directory: Directory, most: int) -> dict[Bundle, Claim]:
    """Without a roster, a partner who has sent nothing is added to the `bundles`."""
    claims = {}
    for bundle in list(bundles):
        sent = [one for one in bundle.deliveries if one.files and not (one.is_doubted or one.is_copy)]
        if not (last := max(sent, key=lambda one: (bool(one.programs), sent_at(one)), default=None)):
            continue
        if members := directory.lms_group(last, bundle):
            claim = Claim(last, members, is_from_lms=True)
        else:
            claim = _signed(last, bundle, bundles, directory)
        if not (claim.partners or claim.unknown) and most > 1:
            claim = Claim(last, directory.team(bundle), is_from_roster=True)
        claims[bundle] = claim
        # A partner who is missing from a later version may just have been forgotten.
        for earlier in (one for one in sent if one is not last and most > 1):
            for other in (other for signer in earlier.signers[:most] for other in directory.find(signer)):
                if not (other.has_work or other in claim.partners):
                    other.flags.append(Kind.named_in_others_work(earlier.path))
    return claims


def _signed(delivery: Delivery, bundle: Bundle, bundles: list[Bundle], directory: Directory) -> Claim:
    claim = Claim(delivery, [])
    found = {signer: directory.find(signer) for signer in delivery.signers}
    own = sorted((signer for signer, named in found.items() if bundle in named), key=lambda one: len(found[one]))
    own = own or [signer for signer, named in found.items() if not named and bundle.may_be(signer)]
    # A sender of whom nothing else is known is the first who signs, unless that is plainly somebody else.
    own = own[:1] or [signer for signer, named in found.items() if not named and not bundle.row][:1]
    for signer, named in found.items() if len(found) > 1 else ():
        others = [other for other in named if other is not bundle]
        if signer in own or (bundle in named and not others):
            continue
        if len(named) == 1:
            # One who has only sent a question is a student by this signature alone.
            if not (named[0].row or named[0].has_work or named[0].signed):
                named[0].signed = Signer(signer.name, min(named[0].addresses, default=signer.email))
            claim.partners.extend(other for other in others if other not in claim.partners)
        elif others or directory.roster.rows or not _is_whole(signer):
            claim.unknown[str(signer)] = others or [
                one for one in directory.resembling(signer.name) if one is not bundle
            ]
        else:
            bundles.append(partner := Bundle(signed=signer))
            directory.add(partner)
            claim.partners.append(partner)
    return claim


def _is_whole(signer: Signer) -> bool:
    return bool(signer.email) or len(words(signer.name)) > 1


def form_groups(
    ids: Mapping[Bundle, str], claims: Mapping[Bundle, Claim], most: int, decisions: Decisions
) -> list[list[Bundle]]:
    """Every student is in one list, perhaps alone. Whatever is in doubt is flagged on both sides, and not joined."""
    by_id = {id: bundle for bundle, id in ids.items()}
    decided = {
        by_id[at.subject]: by_id.get(one.of) for at, one in decisions.every(Partner).items() if at.subject in by_id
    }
    groups = {bundle: [bundle] for bundle in ids}

    def join(one: Bundle, other: Bundle) -> None:
        if groups[one] is not groups[other]:
            groups[one] += groups[other]
            groups.update(dict.fromkeys(groups[other], groups[one]))

    named_by = defaultdict(list)
    for sender, claim in claims.items():
        # Somebody whom a TA has taken out of their group names nobody.
        for partner in claim.partners if decided.get(sender, sender) else ():
            if partner not in decided:
                named_by[partner].append(sender)
    # First those who have all sent work, so that their common partner is not taken for two groups'.
    for partner, senders in sorted(named_by.items(), key=lambda pair: not pair[0].has_work):
        for sender in senders:
            if flags := _objection(sender, partner, claims, most, {id(groups[one]) for one in senders}, ids):
                sender.flags.append(flags[0])
                partner.flags.append(flags[1])
            else:
                join(sender, partner)
    for member, other in decided.items():
        if other:
            join(other, member)
    distinct = list({id(group): group for group in groups.values()}.values())
    for group in distinct:
        group.sort(key=lambda member: _precedence(member, ids[member], decisions))
        group[0].flags += _concerns(group, ids, claims, most, decided)
    return distinct


def _objection(
    sender: Bundle,
    partner: Bundle,
    claims: Mapping[Bundle, Claim],
    most: int,
    rivals: set[int],
    ids: Mapping[Bundle, str],
) -> tuple[Flag, Flag] | None:
    """Why the partner is not credited with the sender's work: a flag for each of them."""
    claim, theirs = claims[sender], claims.get(partner)
    if most == 1 and not claim.is_from_lms:
        why = "This sheet allows no groups."
    elif partner.has_work:
        is_mutual = theirs and sender in theirs.partners and not (claim.is_from_roster and theirs.is_from_roster)
        if is_mutual or (theirs and theirs.delivery.content == claim.delivery.content):
            return None
        why = f"{ids[partner]} has also sent other work."
    elif len(rivals) > 1:
        why = f"{ids[partner]} belongs to other work too."
    else:
        return None
    path = claim.delivery.path
    return Kind.partner_not_credited(path, ids[partner], detail=why), Kind.not_credited(path, ids[sender], detail=why)


def _precedence(member: Bundle, id: str, decisions: Decisions) -> tuple[object, ...]:
    """Marks are filed under the first owner, who must stay the first when a partner sends a later version."""
    sent = [sent_at(one) for one in member.deliveries if one.files]
    return not sent, id not in decisions.marked_students, sorted(sent)[:1], id


def _concerns(
    group: list[Bundle],
    ids: Mapping[Bundle, str],
    claims: Mapping[Bundle, Claim],
    most: int,
    decided: Mapping[Bundle, object],
) -> list[Flag]:
    theirs, names = (
        [claims[member] for member in group if member in claims],
        ", ".join(sorted(ids[one] for one in group)),
    )
    flags = []
    if sum(member not in decided for member in group) > most:
        flags.append(Kind.group_too_large(names, detail=str(most)))
    if len({claim.delivery.content for claim in theirs if claim.delivery.programs}) > 1:
        flags.append(Kind.members_differ(names))
    for claim in theirs if not any(member in decided for member in group) else ():
        for name, likely in claim.unknown.items():
            flags.append(Kind.unknown_partner(claim.delivery.path, name))
            for other in (other for other in likely if not other.has_work and other not in decided):
                other.flags.append(Kind.named_in_others_work(claim.delivery.path))
        if claim.delivery.group and len(group) == 1:
            flags.append(Kind.unknown_members(claim.delivery.path, claim.delivery.group))
    return flags
