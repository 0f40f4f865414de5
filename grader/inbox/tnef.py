"""Turns Outlook's `winmail.dat` (MS-OXTNEF) into an ordinary mail.

Every length and count in it is checked against the bytes that are left, so damage costs no time and no memory.
"""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage

from grader.inbox.outlook import FILE_NAMES, as_mail, file_name
from grader.inbox.tree import MAX_ATTACHMENTS, MAX_NESTING, TOO_DEEP, TOO_MANY_ATTACHMENTS, Refused

SIGNATURE = b"\x78\x9f\x3e\x22"

_NEW_ATTACHMENT, _CODE_PAGE, _PROPERTY_LISTS = 0x9002, 0x9007, (0x9003, 0x9005)
_CONTENT, _MIME_TYPE, _CONTENT_ID = 0x3701, 0x370E, 0x3712
_OBJECT, _STRING, _UNICODE, _TIME, _BINARY, _MULTIPLE = 0x0D, 0x1E, 0x1F, 0x40, 0x102, 0x1000
# The older attributes, each with the property that says the same: subject, body, content and file name.
_ATTRIBUTES = {
    0x8004: (0x37, _STRING),
    0x800C: (0x1000, _STRING),
    0x800F: (_CONTENT, _BINARY),
    0x8010: (0x3704, _STRING),
}
_SIZES = dict.fromkeys((1, 2, 3, 4, 0x0A, 0x0B), 4) | dict.fromkeys((5, 6, 7, 0x14, _TIME), 8) | {0x48: 16}
_CONTENT_START = b"\x02\x0f\x80\x06\x00"
_MOST_READS = 1_000_000

_Properties = dict[int, tuple[int, bytes]]


class _Reader:
    def __init__(self, content: bytes, reads: Iterator[int]) -> None:
        self.content, self.position, self.reads = content, 0, reads

    @property
    def left(self) -> int:
        return len(self.content) - self.position

    def take(self, size: int) -> bytes:
        if size > self.left or next(self.reads, None) is None:
            raise ValueError("a length or a count is wrong")
        self.position += size
        return self.content[self.position - size : self.position]

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "little")

    def padded(self) -> bytes:
        value = self.take(size := self.number())
        self.take(-size % 4)
        return value


def read_tnef(content: bytes, nesting: int) -> EmailMessage:
    """`nesting` archives and mails are around it. Damage is a ValueError."""
    return _message(_Reader(content, iter(range(_MOST_READS))), nesting)


def _message(reader: _Reader, nesting: int) -> EmailMessage:
    if nesting > MAX_NESTING:
        raise Refused(TOO_DEEP)
    (own, *attachments), encoding = _items(reader)

    def text(properties: _Properties, *tags: int) -> str:
        values = (properties[tag] for tag in tags if tag in properties)
        texts = (value.decode("utf-16-le" if kind == _UNICODE else encoding, "replace") for kind, value in values)
        return next(filter(None, (found.rstrip("\0") for found in texts)), "")

    times = {tag: int.from_bytes(value, "little") for tag, (kind, value) in own.items() if kind == _TIME}
    message = as_mail(lambda *tags: text(own, *tags), times)
    for one in attachments:
        kind, content = one.get(_CONTENT, (_BINARY, b""))
        name, mime_type = file_name(text(one, *FILE_NAMES), text(one, _MIME_TYPE)), text(one, _MIME_TYPE)
        # An object begins with the id of its interface.
        content = content[16:] if kind == _OBJECT else content
        if kind == _OBJECT and content.startswith(SIGNATURE):
            message.add_attachment(_message(_Reader(content, reader.reads), nesting + 1), filename=name)
        elif mime_type.startswith("image/") and _CONTENT_ID in one:
            message.add_attachment(content, "image", "inline", filename=name, cid="<inline>")
        else:
            message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def _items(reader: _Reader) -> tuple[list[_Properties], str]:
    """The properties of the mail and then of each attachment, and the encoding of their narrow strings."""
    if reader.take(6)[:4] != SIGNATURE:
        raise ValueError("it is not TNEF")
    items: list[_Properties] = [{}]
    encoding = "cp1252"
    while reader.left > 2:
        # Some servers add text at the end.
        if reader.content[reader.position] not in (1, 2) and reader.content.find(_CONTENT_START, reader.position) < 0:
            break
        level, name, _ = reader.number(1), reader.number(2), reader.number(2)
        value, checksum = reader.take(reader.number()), reader.number(min(reader.left, 2))
        if level not in (1, 2) or (name == 0x800F and sum(value) % 2**16 != checksum):
            raise ValueError("an attribute is damaged")
        if name == _NEW_ATTACHMENT:
            items.append({})
            if len(items) > MAX_ATTACHMENTS + 1:
                raise Refused(TOO_MANY_ATTACHMENTS)
        item = items[-1 if level == 2 else 0]
        if name == _CODE_PAGE:
            with suppress(LookupError):
                encoding = codecs.lookup(f"cp{int.from_bytes(value[:4], 'little')}").name
        elif name in _PROPERTY_LISTS:
            item.update(_properties(_Reader(value, reader.reads)))
        elif name in _ATTRIBUTES:
            tag, kind = _ATTRIBUTES[name]
            item[tag] = (kind, value)
    if items == [{}]:
        raise ValueError("it holds nothing")
    return items, encoding


def _properties(reader: _Reader) -> Iterator[tuple[int, tuple[int, bytes]]]:
    for _ in range(reader.number()):
        kind, tag = reader.number(2), reader.number(2)
        if tag >= 0x8000:
            # A named property has a GUID, and then a string or a number.
            reader.take(16)
            (reader.padded if reader.number() else reader.number)()
        size = _SIZES.get(kind & ~_MULTIPLE)
        for _ in range(reader.number() if kind & _MULTIPLE or not size else 1):
            yield tag, (kind, reader.take(size) if size else reader.padded())
