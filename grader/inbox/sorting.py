"""Sorts an opened inbox into deliveries: each mail, each attempt in an LMS, and each other file or subfolder."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from grader.inbox.archives import archive_stem
from grader.inbox.delivery import Delivery, contents, summarise
from grader.inbox.forwarding import Senders, mail_deliveries, mails_in, without_mails
from grader.inbox.layouts import brightspace_name, holds_class, holds_program, node_stem, programs_in
from grader.inbox.lms_names import LmsName, lms_names, uploaded_names
from grader.inbox.tree import File, Folder, Node, Skipped, leaves
from grader.notebook.work import is_document
from grader.students.names import is_common, original_name, words
from grader.students.roster import Roster
from grader.students.student import Handle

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
        works = [node for node in only.children if holds_program(node)]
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
    from_lms = lms_names(nodes)
    from_brightspace = [node for node in nodes if brightspace_name(node)]
    for node in nodes:
        if named := from_lms.get(node.path):
            attempts[replace(named, file="", sequence=0)].append((named, node))
        elif brightspace_name(node):
            continue
        elif from_brightspace and node.name == "index.html":
            yield Skipped(node.path, node.name)
        elif isinstance(node, Folder) and _is_collection(node, senders.roster, sheet):
            yield from _sort(node.children, senders, sheet)
        else:
            for mail in mails_in([node]):
                yield from mail_deliveries(mail, senders)
            loose += without_mails([node])
    for attempt, members in attempts.items():
        yield _lms_delivery(attempt, members)
    yield from _brightspace_deliveries(from_brightspace)
    yield from _loose_deliveries(loose, sheet)


def _is_collection(folder: Folder, roster: Roster, sheet: str) -> bool:
    """Whether a subfolder or an archive holds several students' work, as against one's."""
    if roster.with_key(folder.name) or roster.with_name(folder.name) or roster.mentioned(folder.name):
        return False
    nodes = _kept(folder.children)
    named = lms_names(nodes)
    from_lms = [node for node in nodes if node.path in named]
    if 2 * len(from_lms) > len(nodes) and any(holds_program(node) or is_document(node.name) for node in from_lms):
        return True
    senders = {mail.envelope.address for mail in mails_in(nodes)}
    stems = [node_stem(node) for node in nodes if holds_program(node)]
    listed = {row for name in stems for row in roster.with_key(name) or roster.with_name(name)}
    if len(senders) > 1 or len(listed) > 1 or holds_class(folder, roster, sheet):
        return True
    title = set(words(folder.name))
    rest = " ".join(title - _COLLECTIONS)
    if title & _COLLECTIONS and (not rest.strip("0123456789 ") or is_common(rest, sheet)):
        return True
    if len(nodes) == 1 and isinstance(nodes[0], Folder):
        return _is_collection(nodes[0], roster, sheet)
    signed = {node: next((summarise(file).name for file in programs_in(node)), "") for node in nodes[:100]}
    # Two signed files may be a student's own and a library. Two signed folders are two students'.
    enough = 2 if all(isinstance(node, Folder) for node, name in signed.items() if name) else 3
    return len({frozenset(words(name)) for name in signed.values() if name}) >= enough


def _lms_delivery(attempt: LmsName, members: list[tuple[LmsName, Node]]) -> Delivery:
    files = {node: named.file for named, node in members if isinstance(node, File) and named.file}
    files = uploaded_names(files) if attempt.system == "canvas" else files
    nodes: list[Node] = []
    for _, node in members:
        if isinstance(node, File):
            node = replace(node, name=files[node]) if node in files else Skipped(node.path, node.name)
        nodes.append(node)
    return Delivery(
        members[0][1].path,
        Handle(attempt.system, attempt.user),
        "-".join(words(attempt.name)) if attempt.system == "moodle" else attempt.user,
        *contents(nodes),
        name=attempt.name,
        time=attempt.time,
        is_late=attempt.is_late,
        sequence=max(named.sequence for named, _ in members),
    )


def _brightspace_deliveries(nodes: list[Node]) -> Iterator[Delivery]:
    """The files with one number and date are an attempt. A student is known by the place of their first program."""
    attempts: dict[tuple[str, str, str], list[Node]] = defaultdict(list)
    sources: dict[str, Handle] = {}
    for node in sorted(nodes, key=lambda node: not holds_program(node)):
        if named := brightspace_name(node):
            sources.setdefault(named.user, _place(node, node_stem(node)))
            renamed = replace(node, name=named.file) if named.file else node
            attempts[named.user, named.name, named.date].append(renamed)
    for (user, name, _), members in attempts.items():
        yield Delivery(members[0].path, sources[user], name, *contents(members))


def _loose_deliveries(nodes: list[Node], sheet: str) -> Iterator[Delivery | Skipped]:
    """`ada.pdf` goes with `ada.ipynb`. But `sheet4 (1).pdf` and `sheet4 (1).ipynb` may be two people's."""
    groups: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, Skipped) and (not node.reason or archive_stem(node.name) is None):
            yield node
        elif node_stem(node).lower() == "readme":
            yield from (Skipped(leaf.path, leaf.name) for leaf in leaves(node))
        else:
            groups[node_stem(node)].append(node)
    copies = Counter(original_name(label, groups) for label in groups)
    for label, group in groups.items():
        original = original_name(label, groups)
        is_anybodys = is_common(label, sheet) or original != label or copies[original] > 1
        for members in [[node] for node in group] if is_anybodys else [group]:
            if not any(not isinstance(node, File) or node.is_program or is_document(node.name) for node in members):
                yield from (Skipped(node.path, node.name, _NO_WORK) for node in members)
                continue
            found = Delivery(members[0].path, _place(members[0], label), label, *contents(members))
            yield replace(found, source=Handle("file", f"{original}:{label}:{found.content}")) if is_anybodys else found


def _kept(nodes: tuple[Node, ...]) -> list[Node]:
    return [node for node in nodes if not isinstance(node, Skipped) or node.reason]


def _place(node: Node, label: str) -> Handle:
    return Handle("place", str(PurePosixPath(node.path).with_name(label or "_")))
