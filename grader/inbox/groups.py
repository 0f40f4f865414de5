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
from grader.students.names import ADDRESS, is_reversed, same_name, words

_HEADER_LINES = 30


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
        # A helper or a photo that comes later has no signature, and changes no group.
        ranked = sorted(sent, key=lambda one: (bool(one.signers), bool(one.programs), sent_at(one)))
        if not (last := ranked[-1] if ranked else None):
            continue
        if members := directory.lms_group(last, bundle):
            claim = Claim(last, members, is_from_lms=True)
        else:
            claim = _signed(last, bundle, bundles, directory)
        if not (claim.partners or claim.unknown) and most > 1:
            claim = Claim(last, directory.team(bundle), is_from_roster=True)
        claims[bundle] = claim
        # However a partner's name is written, one who has sent nothing is not left to get a zero.
        for line in (line for summary in last.summaries[:1] for line in summary.header.splitlines()[:_HEADER_LINES]):
            addressed = [
                other for address in ADDRESS.findall(line.lower()) for other in directory.find(Signer("", address))
            ]
            for other in [*directory.mentioned(line), *addressed]:
                is_namesake = any(
                    same_name(name, own)
                    for name in other.names
                    for own in [*bundle.names, *(n for p in claim.partners for n in p.names)]
                )
                if not (other.has_work or other in claim.partners or is_namesake):
                    other.flags.append(Kind.named_in_others_work(last.path))
        for earlier in (one for one in ranked[:-1] if one.signers and most > 1 and not claim.is_from_lms):
            named = {found[0] for one in earlier.signers if len(found := directory.find(one)) == 1} - {bundle}
            if (
                len(earlier.signers) != len(last.signers)
                or not named <= {*claim.partners}
                or (not directory.roster.rows and len(named) < len(claim.partners))
            ):
                bundle.flags.append(Kind.partners_changed(last.path))
            for other in (other for other in named if not (other.has_work or other in claim.partners)):
                other.flags.append(Kind.named_in_others_work(earlier.path))
    return claims


def _signed(delivery: Delivery, bundle: Bundle, bundles: list[Bundle], directory: Directory) -> Claim:
    claim = Claim(delivery, [])
    found = {signer: directory.find(signer) for signer in delivery.signers}
    own = sorted((signer for signer, named in found.items() if bundle in named), key=lambda one: len(found[one]))
    own = own or [signer for signer, named in found.items() if not named and bundle.may_be(signer)]
    if any(same_name(delivery.typed_name, name) for name in bundle.names):
        # "García López, María José" is one name.
        own += [signer for signer in found if signer.may_be_remark and signer.name in delivery.typed_name]
        found = {signer: named for signer, named in found.items() if signer not in own[1:] or not signer.may_be_remark}
    if len(found) < 2:
        return claim
    # A sender of whom nothing else is known is taken for the first who signs.
    if (
        not own
        and not bundle.row
        and (own := [signer for signer, named in found.items() if not named])
        and delivery.kind == "mail"
    ):
        bundle.flags.append(Kind.sender_among_signers(delivery.path, str(own[0])))
    for signer, named in found.items():
        others = [other for other in named if other is not bundle]
        if signer in own[:1] or (bundle in named and not others):
            continue
        likely = others or [one for one in directory.resembling(signer.name) if one is not bundle]
        if signer.may_be_remark and directory.roster.rows and not (likely or signer.email):
            continue
        if len(named) == 1 and not _is_stranger(signer, named[0]):
            # One who has only sent a question is a student by this signature alone.
            if not (named[0].row or named[0].has_work or named[0].signed):
                named[0].signed = Signer(signer.name, min(named[0].addresses, default=signer.email))
            claim.partners.extend(other for other in others if other not in claim.partners)
        elif others or directory.roster.rows or not _is_whole(signer):
            claim.unknown[str(signer)] = likely
        else:
            bundles.append(partner := Bundle(signed=signer))
            directory.add(partner)
            claim.partners.append(partner)
    return claim


def _is_whole(signer: Signer) -> bool:
    return bool(signer.email) or (len(words(signer.name)) > 1 and not signer.may_be_remark)


def _is_stranger(signer: Signer, bundle: Bundle) -> bool:
    """One with another address may be a namesake, which only a roster rules out. Na Li may not be Li Na either."""
    is_unsure = not bundle.row or any(is_reversed(signer.name, name) for name in bundle.names)
    return is_unsure and bool(signer.email and bundle.addresses) and signer.email not in bundle.addresses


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
        for member in group if group[1:] else ():
            member.flags = [flag for flag in member.flags if flag.kind != Kind.named_in_others_work.name]
        if len(marked := [ids[member] for member in group if ids[member] in decisions.marked_students]) > 1:
            group[0].flags.append(Kind.marked_apart(", ".join(marked), ids[group[0]]))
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
    elif any(sent.programs for sent in partner.deliveries) or (theirs and not claim.delivery.programs):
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
