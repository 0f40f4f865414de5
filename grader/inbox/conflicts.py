"""Holds each delivery's other signs against its sender. Where they disagree, nothing is replaced unseen."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import PurePosixPath

from grader.flags import Kind
from grader.inbox.bundles import Bundle, Directory, Doubt
from grader.inbox.delivery import Delivery, answers_in
from grader.inbox.signatures import Signer, is_like
from grader.inbox.solutions import resembles_solutions
from grader.inbox.tree import File
from grader.notebook.work import is_document
from grader.sheet.outline import Sheet
from grader.students.names import plain_address, same_name, words

_SOLUTION = {"solution", "solutions", "losung", "losungen", "answers"}
_OF_THE_STAFF = {"model", "reference", "official", "sample", "musterlosung", "corrige"}


def is_signed_by(delivery: Delivery, bundle: Bundle, directory: Directory) -> bool:
    """A listed name is that student's, however like the sender's it is. The sender's address may be a sibling's too."""

    def is_theirs(signer: Signer) -> bool:
        named = directory.find(signer)
        is_unlike = (
            words(signer.name)[1:] and bundle.row and bundle.row.name and not is_like(signer.name, bundle.row.name)
        )
        return (bundle in named or (not named and bundle.may_be(signer))) and not (
            is_unlike and not directory.roster.with_name(signer.name)
        )

    return any(map(is_theirs, delivery.signers)) or any(same_name(delivery.typed_name, name) for name in bundle.names)


def staff_additions(bundle: Bundle, directory: Directory, solutions: tuple[str, ...]) -> Iterator[Doubt]:
    """An inline forward does not show who attached what, so each file needs a sign of being the student's."""
    own = {file.digest for sent in bundle.deliveries if not sent.is_inline_forward for file in sent.files.values()}
    for delivery in [sent for sent in bundle.deliveries if sent.is_inline_forward and not sent.is_decided]:
        new = [file for file in delivery.files.values() if file.digest not in own]
        if not (new and (cover := delivery.forward)):
            continue
        signed = [file for file in new if is_signed_by(replace(delivery, files={file.name: file}), bundle, directory)]
        unsigned = [file for file in new if file not in signed]
        code = [file for file in unsigned if file.is_program]
        note, titles = {*words(delivery.note)}, {*words(" ".join([cover.subject, *(file.name for file in unsigned)]))}
        signs = {
            "it looks like the model solution": any(resembles_solutions(file, solutions) for file in code)
            or (delivery.had_solutions and unsigned),
            "the mail speaks of a solution": (note & _SOLUTION and (unsigned or note & _OF_THE_STAFF))
            or (note | titles) & {"musterlosung", "corrige"}
            or (titles & _SOLUTION and titles & _OF_THE_STAFF),
            "it is not signed, unlike the work beside it": delivery.is_split_off,
            "the mail went to the student too": unsigned and not bundle.addresses.isdisjoint(cover.recipients),
            "it is not signed, and the student has sent other work": own and code and not signed,
        }
        what = f"Is {(code or unsigned or new)[0].name} the student's, or did {cover.address} add it in forwarding?"
        if sign := next((sign for sign, holds in signs.items() if holds), None):
            bundle.deliveries.remove(delivery)
            yield Doubt(delivery, f"{what} {sign.capitalize()}.", (bundle,))
        elif (unsigned and titles & _SOLUTION) or (
            delivery.note and (code or any(resembles_solutions(file, solutions) for file in signed))
        ):
            bundle.flags.append(Kind.perhaps_added(delivery.path, detail=what))


def foreign_signatures(bundle: Bundle, directory: Directory) -> Iterator[Doubt]:
    """Work that names somebody else, and not its sender, never displaces the sender's own."""
    foreign = {
        n: named for n, sent in enumerate(bundle.deliveries) if (named := _names_another(sent, bundle, directory))
    }
    has_own = any(sent.programs for n, sent in enumerate(bundle.deliveries) if n not in foreign)
    for n, (name, others) in sorted(foreign.items(), reverse=True):
        delivery = bundle.deliveries[n]
        waiting = [other for other in others if not other.has_work]
        if has_own and delivery.programs and (waiting or not others) and not delivery.is_decided:
            del bundle.deliveries[n]
            sender = delivery.sender if delivery.kind == "mail" else delivery.label
            yield Doubt(
                delivery,
                f"Whose is it? It names “{name}”, but came from {sender}, who has other work.",
                (*waiting, bundle),
            )
        else:
            bundle.deliveries[n] = replace(delivery, is_doubted=not delivery.is_decided)
            bundle.flags.append(Kind.signed_by_another(delivery.path, name))
            for other in waiting if not delivery.is_decided else ():
                other.flags.append(Kind.named_in_others_work(delivery.path))
    # Without a roster, Daniel and Daniela can only be told from a typo by asking.
    alone = [
        sent
        for sent in bundle.deliveries
        if len(sent.signers) == 1 and not (bundle.row or sent.is_doubted or sent.is_decided)
    ]
    for earlier, later in pairwise(alone):
        names = [{*words(sent.signers[0].name)} for sent in (earlier, later)]
        if not (
            names[0] <= names[1] or names[1] <= names[0] or same_name(earlier.signers[0].name, later.signers[0].name)
        ):
            bundle.flags.append(Kind.signed_by_another(later.path, later.signers[0].name))
    for delivery in bundle.deliveries:
        # Two files that are signed apart may be two students'.
        signed = {frozenset(words(found.name)): found.name for found in delivery.summaries if found.name}
        if len(signed) > 1 and not frozenset.intersection(*signed):
            bundle.flags.append(Kind.signed_by_several(delivery.path, " and ".join(signed.values())))
        if delivery.envelope and (check := (delivery.forward or delivery.envelope).failed_check) and delivery.files:
            bundle.deliveries[bundle.deliveries.index(delivery)] = replace(delivery, is_doubted=True)
            bundle.flags.append(Kind.failed_sender_check(delivery.path, detail=check))


def _names_another(delivery: Delivery, bundle: Bundle, directory: Directory) -> tuple[str, list[Bundle]] | None:
    """The other name, and the students who have it. Without a signature, the subject and the files' names are signs."""
    if not delivery.signers:
        stems = [PurePosixPath(name).stem for name in delivery.files]
        texts = [delivery.envelope.subject, *stems] if delivery.envelope and stems else []
        named = list(dict.fromkeys(other for text in texts for other in directory.mentioned(text)))
        return ((named[0].names or ["another student"])[0], named) if named and bundle not in named else None
    if any(is_signed_by(delivery, member, directory) for member in [bundle, *directory.lms_group(delivery, bundle)]):
        return None
    signed = ", ".join(filter(None, [delivery.typed_name, delivery.typed_email])) or str(delivery.signers[0])
    named = [other for signer in delivery.signers for other in directory.find(signer)] or [
        other
        for signer in delivery.signers
        for other in directory.resembling(signer.name)
        if other.may_be(signer) and words(signer.name)[1:]
    ]
    if named := [other for other in named if other is not bundle]:
        return signed, list(dict.fromkeys(named))
    # Nobody is known by that name. It may be a nickname, unless the sender has signed other work otherwise.
    others = [sent for sent in bundle.deliveries if sent.signers and sent is not delivery]
    usual = [sent for sent in others if is_signed_by(sent, bundle, directory)] or [
        sent for sent in others if sent_at(sent) < sent_at(delivery)
    ]
    has_other_work = any(sent.programs and sent is not delivery for sent in bundle.deliveries)
    shown = [name for name in bundle.names if has_other_work or delivery.typed_email or words(name)[1:]]
    is_only_sign = delivery.kind == "mail" and (has_other_work or not bundle.row)
    names = [one.name for sent in usual for one in sent.signers if one.name] or shown * is_only_sign
    ours = [one.name for one in delivery.signers if one.name]
    return (signed, []) if names and ours and not any(is_like(one, name) for one in ours for name in names) else None


def shared_files(bundles: list[Bundle], doubts: list[Doubt], directory: Directory, sheet: Sheet) -> None:
    """The same answers, to the byte, in two students' mails are the signer's, or else the first sender's."""
    unknown = {Bundle(deliveries=[doubt.delivery]) for doubt in doubts}
    senders: defaultdict[str, dict[Bundle, tuple[File, Delivery]]] = defaultdict(dict)
    for bundle in [*bundles, *sorted(unknown, key=lambda one: one.deliveries[0].path)]:
        for delivery in sorted((sent for sent in bundle.deliveries if sent.kind == "mail"), key=sent_at):
            for file in (file for name, file in delivery.files.items() if file.is_program or is_document(name)):
                senders[file.digest].setdefault(bundle, (file, delivery))
    for holders in (holders for holders in senders.values() if len(holders) > 1):
        signed = {one for one, (_, delivery) in holders.items() if is_signed_by(delivery, one, directory)}
        first, *others = sorted(holders, key=lambda one: (one not in signed, sent_at(holders[one][1])))
        file, original = holders[first]
        for bundle in (one for one in others if one not in unknown):
            delivery, has_received = holders[bundle][1], _has_received(bundle, original)
            are_mates = sheet.max_group_size > 1 and first in directory.team(bundle)
            is_partner = are_mates or (bundle in signed and len(original.signers) > 1)
            # Anybody may attach the sheet's own PDF, or the untouched handout.
            if not (answers_in(file, sheet) if file.is_program else has_received):
                continue
            has_own = any(sent.programs and not sent.has(file) for sent in bundle.deliveries)
            # Many equal files, from students who have nothing to do with each other, are for the class page.
            if (
                is_partner
                or delivery.is_doubted
                or delivery.is_decided
                or not (has_own or has_received or len(holders) == 2)
            ):
                continue
            bundle.deliveries = [
                replace(sent, is_doubted=True) if sent.has(file) else sent for sent in bundle.deliveries
            ]
            bundle.flags.append(
                Kind.same_as_classmates(delivery.path, detail=f"{file.name} is also in {original.path}")
            )
            if not (has_received or has_own or first in signed):
                first.flags.append(
                    Kind.same_as_classmates(original.path, detail=f"{file.name} is also in {delivery.path}")
                )


def _has_received(bundle: Bundle, delivery: Delivery) -> bool:
    recipients = delivery.envelope.recipients if delivery.envelope else ()
    return not {*map(plain_address, bundle.addresses)}.isdisjoint(map(plain_address, recipients))


def sent_at(delivery: Delivery) -> tuple[datetime, int]:
    """For sorting. A time without a zone is taken as UTC, and an unknown one comes first."""
    time = delivery.time or datetime.min
    return time if time.tzinfo else time.replace(tzinfo=UTC), delivery.sequence
