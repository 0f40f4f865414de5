"""Sorts an opened inbox into deliveries: each mail, each attempt in an LMS, and each other file or subfolder."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from grader.inbox.archives import archive_stem
from grader.inbox.delivery import Delivery, contents, summarise
from grader.inbox.forwarding import Senders, mail_deliveries, mails_in, without_mails
from grader.inbox.lms import LmsName, lms_name, receipt_name
from grader.inbox.tree import File, Folder, Mail, Node, Skipped, leaves
from grader.notebook.program import stem
from grader.notebook.work import is_document
from grader.students.names import is_common, original_name, words
from grader.students.roster import Roster
from grader.students.student import Handle
from grader.text import decode, printable

_COLLECTIONS = {
    "all",
    "attachments",
    "class",
    "download",
    "downloads",
    "inbox",
    "mail",
    "mails",
    "saved",
    "submissions",
}
_NO_WORK = "It is not a notebook, a module or a document."


def sort_inbox(inbox: Folder, senders: Senders, sheet: str, is_file: bool) -> Iterator[Delivery | Skipped]:
    """An archive that is the whole inbox holds the class, perhaps inside one more folder."""
    nodes = inbox.children
    while len(kept := _kept(nodes)) == 1 and isinstance(only := kept[0], Folder):
        works = [node for node in only.children if _holds_program(node)]
        if nodes is inbox.children:
            is_wrapper = is_file or (only.is_archive and len(works) > 1 and all(isinstance(n, Folder) for n in works))
        else:
            is_wrapper = len(works) > 1 or is_common(only.name, sheet)
        if not is_wrapper:
            break
        yield from (node for node in nodes if isinstance(node, Skipped))
        nodes = only.children
    yield from _sort(nodes, senders, sheet)


def _sort(nodes: tuple[Node, ...], senders: Senders, sheet: str) -> Iterator[Delivery | Skipped]:
    """Each of these nodes is one student's, or a collection of its own."""
    attempts: dict[LmsName, list[tuple[LmsName, Node]]] = defaultdict(list)
    loose: list[Node] = []
    for node in nodes:
        if named := _lms_name(node):
            attempts[replace(named, file="", sequence=0)].append((named, node))
        elif isinstance(node, Folder) and _is_collection(node, senders.roster, sheet):
            yield from _sort(node.children, senders, sheet)
        else:
            for mail in mails_in([node]):
                yield from mail_deliveries(mail, senders)
            loose += without_mails([node])
    for attempt, members in attempts.items():
        yield _lms_delivery(attempt, members)
    yield from _loose_deliveries(loose, sheet)


def _is_collection(folder: Folder, roster: Roster, sheet: str) -> bool:
    """Whether a subfolder or an archive holds several students' work, as against one's."""
    if roster.with_key(folder.name) or roster.with_name(folder.name) or roster.mentioned(folder.name):
        return False
    nodes = _kept(folder.children)
    from_lms = [node for node in nodes if _lms_name(node)]
    if 2 * len(from_lms) > len(nodes) and any(_holds_program(node) or is_document(node.name) for node in from_lms):
        return True
    senders = {mail.envelope.address for mail in mails_in(nodes)}
    stems = [_stem(node) for node in nodes if _holds_program(node)]
    listed = {row for name in stems for row in roster.with_key(name) or roster.with_name(name)}
    if len(senders) > 1 or len(listed) > 1:
        return True
    title = set(words(folder.name))
    rest = " ".join(title - _COLLECTIONS)
    if title & _COLLECTIONS and (not rest.strip("0123456789 ") or is_common(rest, sheet)):
        return True
    if len(nodes) == 1 and isinstance(nodes[0], Folder):
        return _is_collection(nodes[0], roster, sheet)
    signed = {node: next((summarise(file).name for file in _programs(node)), "") for node in nodes[:100]}
    # Two signed files may be a student's own and a library. Two signed folders are two students'.
    enough = 2 if all(isinstance(node, Folder) for node, name in signed.items() if name) else 3
    return len({frozenset(words(name)) for name in signed.values() if name}) >= enough


def _lms_delivery(attempt: LmsName, members: list[tuple[LmsName, Node]]) -> Delivery:
    nodes: list[Node] = []
    name = attempt.name
    for named, node in members:
        if isinstance(node, File) and not named.file:
            with suppress(ValueError), node.content.open("rb") as receipt:
                name = printable(receipt_name(decode(receipt.readline(1000)))) or name
            nodes.append(Skipped(node.path, node.name))
        else:
            nodes.append(replace(node, name=named.file) if named.file and isinstance(node, File) else node)
    return Delivery(
        members[0][1].path,
        Handle(attempt.system, attempt.user),
        "-".join(words(name)) if attempt.system == "moodle" else attempt.user,
        *contents(nodes),
        name=name,
        time=attempt.time,
        is_late=attempt.is_late,
        sequence=max(named.sequence for named, _ in members),
    )


def _loose_deliveries(nodes: list[Node], sheet: str) -> Iterator[Delivery | Skipped]:
    """`ada.pdf` goes with `ada.ipynb`. But `sheet4 (1).pdf` and `sheet4 (1).ipynb` may be two people's."""
    groups: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, Skipped) and (not node.reason or archive_stem(node.name) is None):
            yield node
        elif _stem(node).lower() == "readme":
            yield from (Skipped(leaf.path, leaf.name) for leaf in leaves(node))
        else:
            groups[_stem(node)].append(node)
    copies = Counter(original_name(label, groups) for label in groups)
    for label, group in groups.items():
        original = original_name(label, groups)
        is_anybodys = is_common(label, sheet) or original != label or copies[original] > 1
        for members in [[node] for node in group] if is_anybodys else [group]:
            if not any(not isinstance(node, File) or node.is_program or is_document(node.name) for node in members):
                yield from (Skipped(node.path, node.name, _NO_WORK) for node in members)
                continue
            path = members[0].path
            place = Handle("place", str(PurePosixPath(path).with_name(label or "_")))
            found = Delivery(path, place, label, *contents(members))
            yield replace(found, source=Handle("file", f"{original}:{label}:{found.content}")) if is_anybodys else found


def _kept(nodes: tuple[Node, ...]) -> list[Node]:
    return [node for node in nodes if not isinstance(node, Skipped) or node.reason]


def _lms_name(node: Node) -> LmsName | None:
    return None if isinstance(node, Mail) else lms_name(PurePosixPath(node.path).name)


def _stem(node: Node) -> str:
    if isinstance(node, Folder):
        return node.name
    return stem(node.name) or archive_stem(node.name) or PurePosixPath(node.name).stem


def _programs(node: Node) -> Iterator[File]:
    return (leaf for leaf in leaves(node) if isinstance(leaf, File) and leaf.is_program)


def _holds_program(node: Node) -> bool:
    return any(_programs(node))
