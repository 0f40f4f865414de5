"""An inbox with every archive and mail opened. Contents stay on disk; a node only says where."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from grader.notebook.program import stem
from grader.text import printable

_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "node_modules", "site-packages"}
_CLUTTER_PATTERN = re.compile(
    r"\..*|~\$.*|.*\.(pyc|p7s|msf|ics|vcf)|signature\.asc|att\d+\.html?|table_of_contents|dovecot[.-].*|maildirfolder"
)
_LONGEST_NAME = 200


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
    """Something that is not opened. Without a `reason` it is clutter."""

    path: str
    name: str
    reason: str = ""
    is_empty_archive: bool = False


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
