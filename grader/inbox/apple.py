"""Reads Apple Mail's `.emlx` files: a count of bytes, the mail, and a property list.

`Messages/7.partial.emlx` lacks its attachments. Part 2.1 of it is the file in `Attachments/7/2.1/` or, in older
versions, `Messages/7.2.1.emlxpart`.
"""

import re
from base64 import encodebytes
from collections.abc import Callable, Iterator
from email.message import EmailMessage, MIMEPart
from pathlib import Path

from grader.inbox import mail
from grader.inbox.tree import Refused, is_clutter

_MISSING = "Apple Mail has not stored this attachment with the mail. Open the mail there, and save it again."


def read_emlx(path: Path, check_size: Callable[[int], None]) -> tuple[EmailMessage, list[tuple[str, Refused]]]:
    """The mail with its attachments put back, and the names of those that were not found."""
    length, _, rest = path.read_bytes().partition(b"\n")
    size = int(length)
    if rest.rstrip().endswith(b"</plist>"):
        # The count is wrong once line ends have been converted.
        size = rest.rindex(b"<?xml")
    if not 0 < size <= len(rest):
        raise ValueError("the mail is cut short")
    message, missing = mail.parse(rest[:size]), []
    for number, part in list(_left_out(message, ())):
        if stored := _stored(path, number):
            check_size(size := size + stored.stat().st_size)
            content = stored.read_bytes()
            if stored.suffix != ".emlxpart":
                del part["Content-Transfer-Encoding"]
                part.set_raw("Content-Transfer-Encoding", "base64")
                content = encodebytes(content)
            part.set_payload(content.decode("ascii", "surrogateescape"))
            if part.get_content_type() == "message/rfc822":
                del part["Content-Type"]
                part.set_raw("Content-Type", 'application/octet-stream; name="attached mail.eml"')
        else:
            name = mail.file_name(part)
            if not is_clutter(name) and (part.get_filename() or part.get_content_maintype() != "text"):
                missing.append((name, Refused(_MISSING)))
            part.clear()
            part.set_payload("")
    return message, missing


def is_bookkeeping(path: Path) -> bool:
    """Whether Apple Mail keeps this for itself, or for a mail with which it is read."""
    if path.name == "Info.plist":
        return path.parent.suffix == ".mbox"
    if path.suffix == ".emlxpart":
        return _has_mail(path.parent, path.name)
    if path.name == "Attachments" and (messages := path.with_name("Messages")).is_dir() and path.is_dir():
        return all(is_clutter(child.name) or _has_mail(messages, child.name) for child in path.iterdir())
    return path.parent.name == "Attachments" and _has_mail(path.parent.with_name("Messages"), path.name)


def _has_mail(folder: Path, name: str) -> bool:
    return any((folder / f"{name.partition('.')[0]}{end}").is_file() for end in (".emlx", ".partial.emlx"))


def _left_out(part: MIMEPart, number: tuple[int, ...]) -> Iterator[tuple[str, MIMEPart]]:
    """Parts are numbered as in IMAP, where an attached mail's parts continue its own number."""
    if part.get_content_maintype() == "multipart":
        for n, child in enumerate(part.iter_parts(), 1):
            yield from _left_out(child, (*number, n))
        return
    inner = part.get_payload(0) if part.is_multipart() else None
    if isinstance(inner, MIMEPart) and inner.keys():
        yield from _left_out(inner, number if inner.is_multipart() else (*number, 1))
    elif "X-Apple-Content-Length" in part and (inner is not None or not str(part.get_payload()).strip()):
        yield ".".join(map(str, number or (1,))), part


def _stored(path: Path, number: str) -> Path | None:
    """No link is followed."""
    if not (named := re.match(r"(\d+)\.", path.name)):
        return None
    here = path.parent.resolve()
    found = [here / f"{named[1]}.{number}.emlxpart"]
    if here.name == "Messages":
        found += sorted(file for file in here.parent.glob(f"Attachments/{named[1]}/{number}/*") if file.name[0] != ".")
    return next((file for file in found if file.is_file() and file.resolve() == file), None)
