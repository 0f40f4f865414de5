"""Opens an inbox into a tree. The inbox is only read: what is unpacked goes into a scratch folder."""

import hashlib
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from email.message import EmailMessage
from pathlib import Path

from grader.digest import digest
from grader.inbox import apple, mail
from grader.inbox.archives import MAX_FOLDERS, Allowance, allowance, archive_stem, unpack
from grader.inbox.mailboxes import is_mailbox, split_mailbox
from grader.inbox.submission import MAX_MEGABYTES
from grader.inbox.tree import (
    MAX_ATTACHMENTS,
    MAX_NESTING,
    TOO_DEEP,
    TOO_MANY_ATTACHMENTS,
    File,
    Folder,
    Mail,
    Node,
    Refused,
    Skipped,
    is_clutter,
    safe_name,
)
from grader.inbox.wrappers import is_wrapper, open_wrapper, unwrap
from grader.machine import check_room
from grader.notebook.program import TELLING_BYTES, is_program

MAX_MAIL_MEGABYTES = 100

_MAIL_START = re.compile(rb"(Return-Path|Delivered-To|Received|MIME-Version|Message-ID): .*\r?\n([\w-]+:|\s)", re.I)
_DAMAGED = "The mail is damaged and cannot be read. Save it again."

_Content = bytes | EmailMessage | Refused | None


@dataclass(frozen=True)
class _Place:
    """Where a node is, and how many archives and mails are around it."""

    scratch: Path
    leave_out: Path | None
    path: str = ""
    nesting: int = 0
    allowance: Allowance | None = None
    origin: str = ""

    def at(self, name: str) -> "_Place":
        origin = self.origin and f"{self.origin}/{name}"
        return replace(self, path=f"{self.path}/{name}" if self.path else name, origin=origin)

    def deeper(self) -> "_Place":
        if self.nesting >= MAX_NESTING:
            raise Refused(TOO_DEEP)
        return replace(self, nesting=self.nesting + 1)

    def refused(self, name: str, error: Refused) -> Skipped:
        return Skipped(self.path, name, str(error), error.problem, self.origin)


def open_inbox(inbox: Path, scratch: Path, leave_out: Path | None = None) -> Folder:
    name, place = safe_name(inbox.name), _Place(scratch, leave_out)
    return Folder("", name, _children(inbox, place) if inbox.is_dir() else (_open(inbox, name, place.at(name)),))


def _children(folder: Path, place: _Place) -> tuple[Node, ...]:
    names = {path: safe_name(path.name) for path in sorted(folder.iterdir())}
    return tuple(_open(path, name, place.at(name)) for path, name in names.items())


def _open(path: Path, name: str, place: _Place) -> Node:
    try:
        is_folder = path.is_dir() and not path.is_symlink()
        if path == place.leave_out or is_clutter(name, [child.name for child in path.iterdir()] if is_folder else ()):
            return Skipped(place.path, name)
        if apple.is_bookkeeping(path):
            return Skipped(place.path, name)
        if is_folder:
            if place.path.count("/") > 2 * MAX_FOLDERS:
                raise Refused(f"Folders are nested more than {2 * MAX_FOLDERS} deep, which is the limit.")
            children = _children(path, place)
            return Folder(place.path, name, children) if children else Skipped(place.path, name)
        if path.is_symlink() or not path.is_file():
            raise Refused("It is a link or a special file, and those are never opened.")
        return _open_file(path, name, place)
    except Refused as error:
        return place.refused(name, error)
    except OSError as error:
        check_room(error)
        return Skipped(place.path, name, f"It cannot be opened: {error.strerror}.")


def _open_file(path: Path, name: str, place: _Place) -> Node:
    if (stem := archive_stem(name)) is not None:
        shared = place.allowance or allowance(path)
        inner = replace(place.deeper(), allowance=shared)
        target = Path(tempfile.mkdtemp(dir=place.scratch))
        unpack(path, name, target, shared)
        if not (children := _children(target, inner)):
            raise Refused("The archive is empty. Ask for it again.", "empty")
        return Folder(place.path, stem, children, is_archive=True)
    size = path.stat().st_size
    if is_wrapper(name):
        _check_size(size)
        return _wrapper(path.read_bytes(), name, place.deeper())
    if name.lower().endswith(".emlx"):
        _check_size(size)
        return _mail(path, name, place)
    with path.open("rb") as file:
        start = (head := file.read(TELLING_BYTES))[:1000]
        is_mail = name.lower().endswith((".eml", ".msg"))
        if is_mailbox(start) and not is_mail:
            return Folder(place.path, name, tuple(_mailbox(path, place.deeper())))
        if is_mail or _MAIL_START.match(start) or (path.parent.name in ("cur", "new") and re.match(r"\d{9,}\.", name)):
            _check_size(size)
            return _mail(path if start.startswith(b"\xd0\xcf\x11\xe0") else path.read_bytes(), name, place)
        if name.lower().endswith("mbox") and not start:
            return Skipped(place.path, name)
        file.seek(0)
        is_huge = size > MAX_MEGABYTES * 2**20
        content = start if is_huge else hashlib.file_digest(file, "sha256").digest()
        return File(place.path, name, path, digest(size, content), is_program(name, head))


def _mailbox(path: Path, place: _Place) -> Iterator[Node]:
    for number, content in enumerate(split_mailbox(path, MAX_MAIL_MEGABYTES * 2**20), 1):
        yield _mail(content, name := f"mail {number}", place.at(name))


def _wrapper(content: bytes, name: str, place: _Place) -> Folder:
    """One that was saved without its mail is like an archive."""
    try:
        children = _attachments(_files(open_wrapper(name, content, place.nesting), place), place)
    except (Refused, OSError):
        raise
    except Exception as error:
        check_room(error)
        raise Refused(_DAMAGED) from None
    if not children:
        raise Refused("It holds no attachment.")
    return Folder(place.path, Path(name).stem, children, is_archive=True)


def _check_size(size: int) -> None:
    if size > MAX_MAIL_MEGABYTES * 2**20:
        raise Refused(f"The mail is larger than {MAX_MAIL_MEGABYTES} MB, which is the limit. Save its attachments.")


def _mail(source: bytes | Path | EmailMessage, name: str, place: _Place) -> Node:
    try:
        missing: list[tuple[str, Refused]] = []
        if isinstance(source, Path) and name.lower().endswith(".emlx"):
            source, missing = apple.read_emlx(source, _check_size)
        elif isinstance(source, Path):
            from grader.inbox.outlook import read_msg

            source = read_msg(source)
        place = replace(place, origin=mail.identity(source))
        inner = place.deeper()
        if isinstance(source, bytes):
            _check_size(len(source))
            source = mail.parse(source)
        if mail.is_bounce(source, envelope := mail.envelope(source)):
            raise Refused(f"It is a bounce or a receipt from a mail server: “{envelope.subject}”.")
        files, text = [*_files(source, inner), *missing], mail.body(source)
        quoted = mail.quoted_envelope(source, envelope, text)
    except Refused as error:
        return place.refused(name, error)
    except Exception:
        return place.refused(name, Refused(_DAMAGED))
    return Mail(
        place.path,
        name,
        envelope,
        _attachments(files, inner),
        quoted,
        mail.cloud_link(text),
        mail.own_words(text) if quoted else "",
    )


def _files(message: EmailMessage, place: _Place) -> list[tuple[str, _Content]]:
    refused = unwrap(message, place.nesting)
    if len(files := [*mail.attachments(message), *refused]) > MAX_ATTACHMENTS:
        raise Refused(TOO_MANY_ATTACHMENTS)
    return files


def _attachments(files: list[tuple[str, _Content]], place: _Place) -> tuple[Node, ...]:
    children, seen = [], Counter[str]()
    for title, content in files:
        seen[title] += 1
        children.append(_attachment(content, title, place.at(f"({seen[title]}) {title}" if seen[title] > 1 else title)))
    return tuple(children)


def _attachment(content: _Content, name: str, place: _Place) -> Node:
    if isinstance(content, Refused):
        return place.refused(name, content)
    if content is None:
        return Skipped(place.path, name)
    if isinstance(content, EmailMessage):
        return _mail(content, name, place)
    path = place.scratch / hashlib.sha256(content).hexdigest()
    if not path.exists():
        path.write_bytes(content)
    return _open(path, name, place)
