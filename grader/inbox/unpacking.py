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
from grader.inbox import mail
from grader.inbox.archives import MAX_FOLDERS, Allowance, Refused, allowance, archive_stem, unpack
from grader.inbox.submission import MAX_MEGABYTES
from grader.inbox.tree import File, Folder, Mail, Node, Skipped, is_clutter, safe_name
from grader.machine import check_room
from grader.notebook.program import TELLING_BYTES, is_program

MAX_NESTING = 8
MAX_MAIL_MEGABYTES = 100
MAX_ATTACHMENTS = 500

_MBOX_START = re.compile(rb"From \S.*\r?\n[\w-]+:")
_MAIL_START = re.compile(rb"(Return-Path|Delivered-To|Received|MIME-Version|Message-ID): .*\r?\n([\w-]+:|\s)", re.I)


@dataclass(frozen=True)
class _Place:
    """Where a node is, and how many archives and mails are around it."""

    scratch: Path
    leave_out: Path | None
    path: str = ""
    nesting: int = 0
    allowance: Allowance | None = None

    def at(self, name: str) -> "_Place":
        return replace(self, path=f"{self.path}/{name}" if self.path else name)

    def deeper(self) -> "_Place":
        if self.nesting >= MAX_NESTING:
            raise Refused(f"Archives and mails are nested more than {MAX_NESTING} deep, which is the limit.")
        return replace(self, nesting=self.nesting + 1)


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
        if is_folder:
            if place.path.count("/") > 2 * MAX_FOLDERS:
                raise Refused(f"Folders are nested more than {2 * MAX_FOLDERS} deep, which is the limit.")
            children = _children(path, place)
            return Folder(place.path, name, children) if children else Skipped(place.path, name)
        if path.is_symlink() or not path.is_file():
            raise Refused("It is a link or a special file, and those are never opened.")
        return _open_file(path, name, place)
    except Refused as error:
        return Skipped(place.path, name, str(error))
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
            return Skipped(place.path, name, "The archive is empty. Ask for it again.", is_empty_archive=True)
        return Folder(place.path, stem, children, is_archive=True)
    if name.lower() == "winmail.dat":
        raise Refused("Outlook has packed the attachments into winmail.dat. Ask for them again in a plain-text mail.")
    size = path.stat().st_size
    with path.open("rb") as file:
        start = (head := file.read(TELLING_BYTES))[:1000]
        is_mail = name.lower().endswith((".eml", ".msg"))
        if _MBOX_START.match(start) and not is_mail:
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
    for number, content in enumerate(_split_mailbox(path), 1):
        here = place.at(name := f"mail {number}")
        try:
            _check_size(len(content))
            yield _mail(content, name, here)
        except Refused as error:
            yield Skipped(here.path, name, str(error))


def _split_mailbox(path: Path) -> Iterator[bytes]:
    """One mail at a time is in memory, and of one that is too large only enough to tell."""
    content, limit = bytearray(), MAX_MAIL_MEGABYTES * 2**20
    with path.open("rb") as file:
        file.readline()
        for line in file:
            if line.startswith(b"From "):
                yield bytes(content)
                content.clear()
            elif len(content) <= limit:
                content += line
    yield bytes(content)


def _check_size(size: int) -> None:
    if size > MAX_MAIL_MEGABYTES * 2**20:
        raise Refused(f"The mail is larger than {MAX_MAIL_MEGABYTES} MB, which is the limit. Save its attachments.")


def _mail(source: bytes | Path | EmailMessage, name: str, place: _Place) -> Node:
    try:
        inner = place.deeper()
        if isinstance(source, Path):
            from grader.inbox.outlook import read_msg

            source = read_msg(source)
        message = mail.parse(source) if isinstance(source, bytes) else source
        envelope, text, files = mail.envelope(message), mail.body(message), list(mail.attachments(message))
        if mail.is_bounce(message, envelope):
            raise Refused(f"It is a bounce or a receipt from a mail server: “{envelope.subject}”.")
        if len(files) > MAX_ATTACHMENTS:
            raise Refused(f"The mail has more than {MAX_ATTACHMENTS} attachments, which is the limit.")
        quoted = mail.quoted_envelope(message, envelope, text)
    except Refused as error:
        return Skipped(place.path, name, str(error))
    except Exception:
        return Skipped(place.path, name, "The mail is damaged and cannot be read. Save it again.")
    children, seen = [], Counter[str]()
    for title, content in files:
        seen[title] += 1
        children.append(_attachment(content, title, inner.at(f"({seen[title]}) {title}" if seen[title] > 1 else title)))
    return Mail(
        place.path,
        name,
        envelope,
        tuple(children),
        quoted,
        mail.cloud_link(text),
        mail.own_words(text) if quoted else "",
    )


def _attachment(content: bytes | EmailMessage | None, name: str, place: _Place) -> Node:
    if content is None:
        return Skipped(place.path, name)
    if isinstance(content, EmailMessage):
        return _mail(content, name, place)
    path = place.scratch / hashlib.sha256(content).hexdigest()
    if not path.exists():
        path.write_bytes(content)
    return _open(path, name, place)
