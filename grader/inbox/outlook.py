"""Turns an Outlook `.msg` file (MS-OXMSG), or the properties of any Outlook mail, into an ordinary mail."""

import struct
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email import policy
from email.message import EmailMessage
from email.parser import Parser
from email.utils import format_datetime, quote
from functools import partial
from pathlib import Path

from olefile import OleFileIO

from grader.students.names import ADDRESS
from grader.text import decode

FILE_NAMES = (0x3707, 0x3704, 0x3001)

_SUBJECT, _CLASS, _HEADERS, _BODY, _HTML, _MESSAGE_ID = 0x0037, 0x001A, 0x007D, 0x1000, 0x1013, 0x1035
_SENDER_NAME, _SENDER_ADDRESSES = 0x0C1A, (0x5D01, 0x5D02, 0x0C1F, 0x0065)
# The address and the name of the mail's creator, and of the last to change it.
_EDITORS = ((0x5D0A, 0x3FF8), (0x5D0B, 0x3FFA))
_RECEIVED_BY, _RECIPIENT_ADDRESSES, _MIME_TYPE = (0x5D07, 0x5D08), (0x39FE, 0x3003), 0x370E
_CONTENT, _EMBEDDED = "__substg1.0_37010102", "__substg1.0_3701000D"
_DELIVERED, _SUBMITTED, _TIME = 0x0E06, 0x0039, 0x0040


def read_msg(path: Path) -> EmailMessage:
    with OleFileIO(str(path)) as file:
        return _message(file, [])


def as_mail(text: Callable[..., str], times: Mapping[int, int], recipients: Sequence[str] = ()) -> EmailMessage:
    """Mail from inside one Exchange server has no Internet headers, so its properties stand in for them.

    `text` gives the first of some properties that is there.
    """

    def line(tag: int) -> str:
        return " ".join(text(tag).split())

    name, address, delivered = line(_SENDER_NAME), _sender(line, recipients), _date(times.get(_DELIVERED))
    properties = {
        "From": f'"{quote(name)}" <{address}>' if name or address else "",
        "To": ", ".join(recipients),
        "Subject": line(_SUBJECT),
        "Message-ID": line(_MESSAGE_ID),
        "Received": delivered and f"by Outlook; {delivered}",
        "Date": _date(times.get(_SUBMITTED)),
    }
    headers = text(_HEADERS).removeprefix("Microsoft Mail Internet Headers Version 2.0").lstrip()
    message = EmailMessage()
    for field, value in Parser(policy=policy.default).parsestr(headers, headersonly=True).raw_items():
        is_x500 = field.lower() == "from" and ("@" not in value or "IMCEAEX-" in value.upper())
        if not field.lower().startswith(("content-", "mime-")) and not (is_x500 and address):
            message.set_raw(field, value)
    for field, known in properties.items():
        if known and field not in message:
            message.set_raw(field, known)
    message.set_content(text(_BODY, _HTML), "plain" if text(_BODY) else "html")
    return message


def file_name(name: str, mime_type: str) -> str:
    """A signed mail has the signed part as its one attachment, often without a name."""
    return "smime.p7m" if mime_type.startswith("multipart/signed") else " ".join(name.split()) or "attachment"


def _sender(line: Callable[[int], str], recipients: Sequence[str]) -> str:
    """A sender with only an X.500 name may be the mail's creator or its last editor. But so may its reader."""
    readers = {address.lower() for address in (*recipients, *map(line, _RECEIVED_BY))}
    editors = [line(address) for address, name in _EDITORS if line(name) in ("", line(_SENDER_NAME), line(address))]
    found = [*map(line, _SENDER_ADDRESSES), *(address for address in editors if address.lower() not in readers)]
    return next((address for address in found if "@" in address and not address.startswith("/")), "")


def _date(ticks: int | None) -> str:
    """Times count 100 ns from 1601."""
    with suppress(OverflowError):
        if ticks:
            return format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7))
    return ""


def _message(file: "OleFileIO[str]", storage: list[str]) -> EmailMessage:
    inside = [path for path in file.listdir(streams=False, storages=True) if path[:-1] == storage]
    recipients = [_text(file, path, *_RECIPIENT_ADDRESSES) for path in inside if path[-1].startswith("__recip")]
    message = as_mail(partial(_text, file, storage), _times(file, storage), [*filter(ADDRESS.fullmatch, recipients)])
    kind = _text(file, storage, _CLASS).upper()
    if kind.startswith("REPORT."):
        message.set_type("multipart/report")
        return message
    for attachment in (path for path in inside if path[-1].startswith("__attach")):
        mime_type = "multipart/signed" if ".SMIME" in kind else _text(file, attachment, _MIME_TYPE)
        name = file_name(_text(file, attachment, *FILE_NAMES), mime_type)
        if file.exists([*attachment, _EMBEDDED, "__properties_version1.0"]):
            message.add_attachment(_message(file, [*attachment, _EMBEDDED]), filename=name)
        else:
            message.add_attachment(_stream(file, [*attachment, _CONTENT]), "application", "octet-stream", filename=name)
    return message


def _stream(file: "OleFileIO[str]", path: list[str]) -> bytes:
    return file.openstream(path).read() if file.exists(path) else b""


def _text(file: "OleFileIO[str]", storage: list[str], *tags: int) -> str:
    """The first of these properties that is there, in either of the format's two types of string."""
    for tag in tags:
        if wide := _stream(file, [*storage, f"__substg1.0_{tag:04X}001F"]):
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        if narrow := _stream(file, [*storage, f"__substg1.0_{tag:04X}001E"]).rstrip(b"\0"):
            with suppress(ValueError):
                return decode(narrow)
            return narrow.decode("cp1252", "replace")
    return ""


def _times(file: "OleFileIO[str]", storage: list[str]) -> dict[int, int]:
    """Fixed-size properties follow a header, which is shorter in an embedded mail."""
    entries = _stream(file, [*storage, "__properties_version1.0"])[24 if storage else 32 :]
    fixed = struct.iter_unpack("<HHIQ", entries[: len(entries) // 16 * 16])
    return {tag: ticks for kind, tag, _, ticks in fixed if kind == _TIME}
