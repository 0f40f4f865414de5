"""Turns mails into deliveries. A forwarded mail is its first sender's, at its first time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from grader.digest import digest
from grader.flags import Kind
from grader.inbox.delivery import Delivery, contents, summarise
from grader.inbox.signatures import Signer, is_like
from grader.inbox.tree import Envelope, File, Folder, Mail, Node, Skipped, digests, leaves
from grader.students.names import ADDRESS
from grader.students.roster import Roster
from grader.students.student import Handle

_REPLY = re.compile(r"\s*(re|aw|sv|antw|r[eé]p)\s*:", re.IGNORECASE)


@dataclass(frozen=True)
class Senders:
    """Anybody can type the head of a forwarded mail, so only the `staff` are taken at their word."""

    roster: Roster
    staff: frozenset[str]

    def is_staff(self, delivery: Delivery) -> bool:
        return delivery.kind == "mail" and delivery.sender in self.staff


def find_staff(inbox: Folder, listed: Iterable[str], roster: Roster) -> frozenset[str]:
    """Those listed in the course's settings, and anybody but a student to whom at least two people have sent files."""
    writers = defaultdict(set)
    for mail in (mail for mail in mails_in(inbox.children) if mail.children):
        for address in set(mail.envelope.recipients) - {mail.envelope.address}:
            writers[address].add(mail.envelope.address)
    # Partners copy each other in, so one who signs their own work is a student.
    most = max(map(len, writers.values()), default=0)
    for mail in mails_in(inbox.children):
        files = [leaf for leaf in leaves(mail) if isinstance(leaf, File) and leaf.is_program]
        if 0 < 2 * len(writers.get(mail.envelope.address, ())) <= most and any(
            _has_signed(mail.envelope, [*summarise(file).signers]) for file in files
        ):
            del writers[mail.envelope.address]
    found = {address for address, people in writers.items() if len(people) > 1 and not roster.with_address(address)}
    return frozenset(found | set(ADDRESS.findall(" ".join(listed).lower())))


def mails_in(nodes: Iterable[Node]) -> Iterator[Mail]:
    for node in nodes:
        if isinstance(node, Mail):
            yield node
        elif isinstance(node, Folder):
            yield from mails_in(node.children)


def without_mails(nodes: Iterable[Node], keep: str | None = None) -> Iterator[Node]:
    """All but the mails, though those from the address to `keep` stay."""
    for node in nodes:
        if isinstance(node, Folder):
            if children := tuple(without_mails(node.children, keep)):
                yield replace(node, children=children)
        elif not isinstance(node, Mail) or node.envelope.address == keep:
            yield node


def mail_deliveries(mail: Mail, senders: Senders, cover: Envelope | None = None) -> Iterator[Delivery | Skipped]:
    """`cover` is the envelope of the mail that this one came attached to."""
    envelope, flags = mail.envelope, []
    enclosed = [inner for inner in mails_in(mail.children) if inner.envelope.address != envelope.address]
    for inner in enclosed:
        yield from mail_deliveries(inner, senders, cover or envelope)
    files, skipped = contents(without_mails(mail.children, keep=envelope.address))
    if enclosed and not files:
        yield from [Skipped(mail.path, mail.name), *skipped]
        return
    signers = (
        [one for file in files.values() if file.is_program for one in summarise(file).signers] if mail.quoted else []
    )
    is_inline = False
    if (quoted := mail.quoted) and _is_passed_on(envelope, quoted, senders, signers):
        is_unsure = not (senders.roster.rows or envelope.address in senders.staff or _has_signed(quoted, signers))
        flags += [Kind.forwarded_by_stranger(mail.path, quoted.address, envelope.address)] * (is_unsure and bool(files))
        envelope, cover, is_inline = quoted, cover or envelope, True
    elif quoted and files and quoted.address != envelope.address and senders.roster.with_address(quoted.address):
        flags.append(Kind.forwards_a_student(mail.path, quoted.address))
    elif quoted and files and not quoted.address and not senders.roster.with_address(envelope.address):
        flags.append(Kind.forwarded_without_address(mail.path))
    yield Delivery(
        mail.path,
        Handle("mail", envelope.address) if envelope.address else Handle("nobody", digest(*digests(files).values())),
        envelope.address.partition("@")[0],
        files,
        skipped,
        envelope.name,
        envelope.time,
        envelope=envelope,
        forward=cover,
        is_trusted=cover is None or cover.address in senders.staff,
        link=mail.link,
        is_inline_forward=is_inline,
        note=mail.note,
        flags=tuple(flags),
    )


def _has_signed(sender: Envelope, signers: list[Signer]) -> bool:
    return any((one.email and one.email == sender.address) or is_like(one.name, sender.name) for one in signers)


def _is_passed_on(outer: Envelope, quoted: Envelope, senders: Senders, signers: list[Signer]) -> bool:
    """A student who forwards their own mail, or the TA's announcement, is handing in now."""
    if senders.roster.with_address(outer.address) or quoted.address == outer.address:
        return False
    if outer.address not in senders.staff and _has_signed(outer, signers):
        return False
    # A reply does not carry the files of the mail that it quotes.
    if outer.address in senders.staff and _REPLY.match(outer.subject):
        return False
    is_listed = senders.roster.with_address(quoted.address) or (
        not quoted.address and senders.roster.with_name(quoted.name)
    )
    if outer.address in senders.staff or is_listed:
        return True
    return bool(quoted.address) and quoted.address not in {*senders.staff, *outer.recipients}
