"""Turns an Outlook `.msg` file (MS-OXMSG) into an ordinary mail."""

import struct
from datetime import UTC, datetime, timedelta
from email import policy
from email.message import EmailMessage
from email.parser import Parser
from email.utils import format_datetime, quote
from pathlib import Path

from olefile import OleFileIO

from grader.text import decode

_SUBJECT, _CLASS, _HEADERS, _BODY, _MESSAGE_ID = "0037", "001A", "007D", "1000", "1035"
_SENDER_NAME, _SENDER_ADDRESSES = "0C1A", ("5D01", "5D02", "0C1F", "0065")
_FILE_NAMES = ("3707", "3704", "3001")
_CONTENT, _EMBEDDED = "__substg1.0_37010102", "__substg1.0_3701000D"
_DELIVERED, _SUBMITTED = 0x0E060040, 0x00390040


def read_msg(path: Path) -> EmailMessage:
    with OleFileIO(str(path)) as file:
        return _message(file, [])


def _message(file: "OleFileIO[str]", storage: list[str]) -> EmailMessage:
    """Mail from inside one Exchange server has no Internet headers, so its properties stand in for them."""

    def text(*tags: str) -> str:
        return " ".join(_text(file, storage, tags).split())

    times = _times(file, storage)
    address = next((found for tag in _SENDER_ADDRESSES if "@" in (found := text(tag))), "")
    properties = {
        "From": f'"{quote(text(_SENDER_NAME))}" <{address}>' if address else "",
        "Subject": text(_SUBJECT),
        "Message-ID": text(_MESSAGE_ID),
        "Received": times.get(_DELIVERED) and f"by Outlook; {times[_DELIVERED]}",
        "Date": times.get(_SUBMITTED),
    }
    headers = _text(file, storage, (_HEADERS,)).removeprefix("Microsoft Mail Internet Headers Version 2.0").lstrip()
    message = EmailMessage()
    for name, value in Parser(policy=policy.default).parsestr(headers, headersonly=True).raw_items():
        if not name.lower().startswith(("content-", "mime-")):
            message.set_raw(name, value)
    for name, known in properties.items():
        if known and name not in message:
            message[name] = known
    message.set_content(_text(file, storage, (_BODY,)))
    if text(_CLASS).upper().startswith("REPORT."):
        message.set_type("multipart/report")
        return message
    for attachment in file.listdir(streams=False, storages=True):
        if attachment[:-1] == storage and attachment[-1].startswith("__attach"):
            name = " ".join(_text(file, attachment, _FILE_NAMES).split()) or "attachment"
            if file.exists([*attachment, _EMBEDDED, "__properties_version1.0"]):
                message.add_attachment(_message(file, [*attachment, _EMBEDDED]), filename=name)
            else:
                message.add_attachment(
                    _stream(file, [*attachment, _CONTENT]), "application", "octet-stream", filename=name
                )
    return message


def _stream(file: "OleFileIO[str]", path: list[str]) -> bytes:
    return file.openstream(path).read() if file.exists(path) else b""


def _text(file: "OleFileIO[str]", storage: list[str], tags: tuple[str, ...]) -> str:
    """The first of these properties that is there, in either of the format's two types of string."""
    for tag in tags:
        if wide := _stream(file, [*storage, f"__substg1.0_{tag}001F"]):
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        if narrow := _stream(file, [*storage, f"__substg1.0_{tag}001E"]):
            return decode(narrow.rstrip(b"\0"))
    return ""


def _times(file: "OleFileIO[str]", storage: list[str]) -> dict[int, str]:
    """Fixed-size properties follow a header, which is shorter in an embedded mail. Times count 100 ns from 1601."""
    entries = _stream(file, [*storage, "__properties_version1.0"])[24 if storage else 32 :]
    return {
        tag: format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7))
        for tag, _, ticks in struct.iter_unpack("<IIQ", entries[: len(entries) // 16 * 16])
        if tag in (_DELIVERED, _SUBMITTED)
    }
