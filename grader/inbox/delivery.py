"""One handing-in: a mail, an attempt in an LMS, or a file or folder. It is not yet known whose it is."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from grader.digest import digest
from grader.flags import Flag
from grader.inbox.signatures import Signer, header, signers
from grader.inbox.submission import MAX_MEGABYTES
from grader.inbox.tree import Envelope, File, Folder, Mail, Node, Skipped, leaves
from grader.notebook.program import Program, Unreadable, read_program
from grader.notebook.project import attempted
from grader.notebook.work import signature
from grader.notebook.written import find_written
from grader.sheet.outline import Sheet
from grader.students.names import words
from grader.students.student import Handle, HandleKind
from grader.text import printable

_MOST_PROGRAMS = 100
_HEADER_LENGTH = 1500
_DECLARATION = re.compile(
    r"^@(?:grader\.)?(?:exercise|answer)\(\s*(?:points|cases)\b|^@(?:grader\.)?written\(\s*rubric\b", re.MULTILINE
)


@dataclass(frozen=True)
class Summary:
    """What intake needs of a program, which is too large to keep."""

    name: str = ""
    email: str = ""
    defined: frozenset[str] = frozenset()
    is_damaged: bool = False
    signers: tuple[Signer, ...] = ()
    declares_sheet: bool = False
    header: str = ""


@dataclass(frozen=True)
class Delivery:
    """`source` says who sent it.

    `label` is the id that its sender gets if nothing better is known, and `name` is the mail's or the LMS's.
    `forward` is the mail that passed it on, `is_trusted` unless that is a stranger's. One that `is_copy` never counts.
    """

    path: str
    source: Handle
    label: str
    files: dict[str, File]
    skipped: tuple[Skipped, ...] = ()
    name: str = ""
    time: datetime | None = None
    is_late: bool | None = None
    sequence: int = 0
    envelope: Envelope | None = None
    forward: Envelope | None = None
    is_trusted: bool = True
    is_copy: bool = False
    # A TA has given this one delivery to a student, which says nothing about its sender.
    is_given: bool = False
    # A TA has said whose this very delivery is.
    is_decided: bool = False
    # It may be forged or a classmate's, so it counts only if it is chosen, or if there is nothing else.
    is_doubted: bool = False
    # It came in the body of the mail that passed it on, below this `note` of the forwarder's.
    is_inline_forward: bool = False
    note: str = ""
    had_solutions: bool = False
    # It is the unsigned part of an inline forward.
    is_split_off: bool = False
    link: str = ""
    # The group that an LMS says has handed it in.
    group: str = ""
    flags: tuple[Flag, ...] = ()

    @property
    def kind(self) -> HandleKind:
        return self.source.kind

    @property
    def sender(self) -> str:
        return self.source.value

    @cached_property
    def content(self) -> str:
        return digest(*sorted(file.digest for file in self.files.values()))

    @cached_property
    def key(self) -> str:
        """It stays the same when the inbox is moved, or the same attachment is saved under another number."""
        if self.kind == "file":
            return self.content
        if self.kind == "given":
            return self.sender
        when = self.envelope.message_id if self.envelope and self.envelope.message_id else self.time
        # Moodle's time is known only with its worksheet, which may be added later.
        return digest(self.source, self.content, self.kind != "moodle" and when, self.sequence)

    def without_sender(self) -> "Delivery":
        """As work that a TA has given to a student, who must not be known by its sender's address, name or number."""
        return replace(
            self, source=Handle("given", self.key), label="-".join(words(self.typed_name)), name="", group=""
        )

    def is_part_of(self, other: "Delivery") -> bool:
        return {file.digest for file in self.files.values()} <= {file.digest for file in other.files.values()}

    @property
    def programs(self) -> dict[str, File]:
        return {name: file for name, file in self.files.items() if file.is_program}

    @cached_property
    def summaries(self) -> list[Summary]:
        """Notebooks come first, since a module may be somebody else's library."""
        names = sorted(self.programs, key=lambda name: ".ipynb" not in name.lower())[:_MOST_PROGRAMS]
        return [summarise(self.files[name]) for name in names]

    @property
    def signers(self) -> tuple[Signer, ...]:
        return next((summary.signers for summary in self.summaries if summary.signers), ())

    def has(self, file: File) -> bool:
        return any(own.digest == file.digest for own in self.files.values())

    @property
    def typed_name(self) -> str:
        return next((summary.name for summary in self.summaries if summary.name), "")

    @property
    def typed_email(self) -> str:
        return next((summary.email for summary in self.summaries if summary.email), "")


def program_in(file: File) -> Program | None:
    with suppress(Unreadable, OSError):
        if file.content.stat().st_size <= MAX_MEGABYTES * 2**20:
            return read_program(file.name, file.content.read_bytes())
    return None


@lru_cache(maxsize=2048)
def summarise(file: File) -> Summary:
    if (program := program_in(file)) is None:
        return Summary(is_damaged=True)
    name, email = signature(program)
    defined = re.findall(r"^(?:def )?(\w+) ?[(=]", program.code, re.MULTILINE)
    return Summary(
        printable(name),
        email,
        frozenset(defined),
        False,
        signers(top := header(program)),
        bool(_DECLARATION.search(program.code)),
        top[:_HEADER_LENGTH],
    )


@lru_cache(maxsize=256)
def answers_in(file: File, sheet: Sheet) -> frozenset[str]:
    """The exercises and written parts that it attempts."""
    program = program_in(file)
    return frozenset(attempted(program, sheet).union(find_written(program, sheet)) if program else ())


def contents(nodes: Iterable[Node]) -> tuple[dict[str, File], tuple[Skipped, ...]]:
    """The files of a delivery by name, as if each archive had been unpacked where it lies, and what was left out."""
    nodes = list(nodes)
    files: dict[str, File] = {}
    for name, file in _named(nodes):
        place, copy = PurePosixPath(name), 1
        while name in files:
            copy += 1
            name = str(place.with_name(f"({copy}) {place.name}"))
        files[name] = file
    return files, tuple(leaf for node in nodes for leaf in leaves(node) if isinstance(leaf, Skipped))


def _named(nodes: list[Node] | tuple[Node, ...], is_top: bool = True) -> Iterator[tuple[str, File]]:
    """A folder that wraps everything is left out of the names, so that two attempts' names can be compared."""
    kept = [node for node in nodes if not isinstance(node, Skipped)]
    for node in kept:
        if isinstance(node, File):
            yield node.name, node
        elif isinstance(node, Mail) or (is_top and len(kept) == 1):
            yield from _named(node.children, is_top)
        elif _unpacks_in_place(node, kept):
            yield from _named(node.children, False)
        else:
            yield from ((f"{node.name}/{name}", file) for name, file in _named(node.children, False))


def _unpacks_in_place(folder: Folder, beside: list[File | Folder | Mail]) -> bool:
    taken = {node.name for node in beside if node is not folder}
    others = sum(isinstance(node, Folder) and node.is_archive for node in beside) - 1
    return folder.is_archive and not others and taken.isdisjoint(child.name for child in folder.children)
