"""An inbox with every archive and mail opened. Contents stay on disk; a node only says where."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from grader.notebook.program import stem
from grader.text import printable

MAX_NESTING = 8
MAX_ATTACHMENTS = 500
TOO_DEEP = f"Archives and mails are nested more than {MAX_NESTING} deep, which is the limit."
TOO_MANY_ATTACHMENTS = f"The mail has more than {MAX_ATTACHMENTS} attachments, which is the limit."

_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "node_modules", "site-packages"}
_CLUTTER_PATTERN = re.compile(
    r"\..*|~\$.*|.*\.(pyc|p7s|msf|ics|vcf)|signature\.asc|att\d+\.html?|table_of_contents|dovecot[.-].*|maildirfolder"
)
_LONGEST_NAME = 200

# What a sender can mend, if anything. The names are stored.
Problem = Literal[
    "", "link", "no attachment", "encrypted mail", "wrapped", "password", "format", "empty", "damaged", "too large"
]


class Refused(Exception):
    """The message says why, for the TA."""

    def __init__(self, reason: str, problem: Problem = "") -> None:
        super().__init__(reason)
        self.problem = problem


@dataclass(frozen=True)
class File:
    """`path` is the way to it from the top of the inbox, through any archives and mails."""

    path: str
    name: str
    content: Path
    digest: str
    is_program: bool = False


@dataclass(frozen=True)
class Skipped:
    """Something that is not opened. Without a `reason` it is clutter.

    If it is a mail or lies in one, `origin` is like its path, but the same wherever that mail is saved.
    """

    path: str
    name: str
    reason: str = ""
    problem: Problem = ""
    origin: str = ""

    @property
    def is_empty_archive(self) -> bool:
        return self.problem == "empty"


@dataclass(frozen=True)
class Folder:
    """A folder, an archive or a mailbox. An archive's name is without its extension."""

    path: str
    name: str
    children: tuple["Node", ...]
    is_archive: bool = False


@dataclass(frozen=True)
class Envelope:
    """`time` is the receiving server's, or else the sender's."""

    address: str = ""
    name: str = ""
    time: datetime | None = None
    subject: str = ""
    message_id: str = ""
    references: str = ""
    recipients: tuple[str, ...] = ()
    # The receiving server's sender check that it failed, such as "DMARC".
    failed_check: str = ""
    # A program has sent it, as with an out-of-office reply.
    is_automatic: bool = False


@dataclass(frozen=True)
class Mail:
    """`quoted` is the envelope of a mail that this one forwards inline, and `link` one to a file in a cloud."""

    path: str
    name: str
    envelope: Envelope
    children: tuple["Node", ...]
    quoted: Envelope | None = None
    link: str = ""
    # What the sender wrote above the quoted mail.
    note: str = ""


Node = File | Skipped | Folder | Mail


def leaves(node: Node) -> Iterator[File | Skipped]:
    if isinstance(node, File | Skipped):
        yield node
    else:
        for child in node.children:
            yield from leaves(child)


def digests(files: Mapping[str, File]) -> dict[str, str]:
    return {name: file.digest for name, file in files.items()}


def is_clutter(name: str, inside: Collection[str] = ()) -> bool:
    """`inside` are the names in it, if it is a folder. A Maildir's subfolders begin with a dot, and are no clutter."""
    if "cur" in inside and "new" in inside:
        return False
    return name.lower() in _CLUTTER or bool(_CLUTTER_PATTERN.fullmatch(name.lower())) or _is_environment(name, inside)


def _is_environment(name: str, inside: Collection[str]) -> bool:
    """Some students make the folder with their work itself a virtual environment."""
    return "pyvenv.cfg" in inside and ("env" in name.lower() or not any(map(stem, inside)))


def safe_name(name: str) -> str:
    """One step of a path that any file system takes, whatever a sender called the file."""
    last = printable(" ".join(re.split(r"[/\\]", name)[-1].split()))
    return last.encode()[-_LONGEST_NAME:].decode(errors="ignore") if last.strip(".") else "unnamed"
