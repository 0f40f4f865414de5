"""Reads one mail: who sent it and when, what is attached, and whether it forwards another."""

import html
import mimetypes
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from email.message import EmailMessage, Message, MIMEPart
from email.parser import BytesHeaderParser
from email.utils import getaddresses, parsedate_to_datetime
from functools import lru_cache

from grader.digest import digest
from grader.inbox.sender_checks import failed_check
from grader.inbox.times import possible_times
from grader.inbox.tree import Envelope, safe_name
from grader.students.names import ADDRESS
from grader.text import clip, printable

_BODY_LENGTH = 100_000
_LOGO_BYTES = 15_000
# The library parses a header anew each time that it is asked for.
_POLICY = policy.default.clone(header_factory=lru_cache(maxsize=64)(policy.default.header_factory))
_BEFORE_HEADERS = re.compile(rb"(\xef\xbb\xbf)?\s*(>?From( .*|\r)?\n)*")
_NO_REPLY = re.compile(r"(.*[-_.+])?(no|do[-_.]?not)[-_.]?reply\b")
_CLOUD = re.compile(
    r"https?://[\w.-]{0,80}(?:drive\.google|docs\.google|colab\.research|dropbox|1drv|onedrive|sharepoint|icloud"
    r"|wetransfer|we\.tl|github|gitlab|nextcloud|box\.com|kaggle|deepnote|overleaf)[^\s<>\"]*"
)
_FORWARD_SUBJECT = re.compile(r"\s*(\[[^]]*\]\s*)*(fwd?|wg|tr|rv|enc|i|doorst)\s*:", re.IGNORECASE)
_FORWARD_LINE = re.compile(r"^(-+ ?forwarded message|begin forwarded message)", re.IGNORECASE | re.MULTILINE)
_QUOTED_FROM = re.compile(r"^[> *]*(?:from|von|de|da|van) ?:\**(.*(?:\n.*){0,8})", re.IGNORECASE | re.MULTILINE)
_QUOTED_DATE = re.compile(
    r"^[> *]*(?:date|sent|datum|gesendet|envoyé|fecha|enviado(?: el)?|data|inviato|verzonden) ?:\**(.*)",
    re.IGNORECASE | re.MULTILINE,
)


def parse(content: bytes) -> EmailMessage:
    return message_from_bytes(_BEFORE_HEADERS.sub(b"", content, count=1), policy=_POLICY)


def identity(source: bytes | EmailMessage) -> str:
    """The same for a mail in every export, though programs add headers and change line ends. It may be damaged."""
    head: Message
    if isinstance(source, bytes):
        start = _BEFORE_HEADERS.sub(b"", source[:_BODY_LENGTH], count=1)
        end = found.end() if (found := re.search(rb"\n\r?\n", start)) else len(start)
        head = BytesHeaderParser().parsebytes(start[:end])
        rest = b"" if "message-id" in head else b"".join(start[end if head.keys() else 0 :].split())[:10_000]
    else:
        head, rest = source, b""
    return digest(*(_raw(head, field).split() for field in ("message-id", "from", "date", "subject")), rest)


def envelope(message: EmailMessage) -> Envelope:
    name, address = next(iter(_people(message, "from")), ("", ""))
    if not address and (named := re.match(r'\s*"([^"@]+)"', _raw(message, "from"))):
        # Outlook may know no more of a sender than the name.
        name = named[1]
    if " via " in name:
        # A mailing list has put its own address on everybody's mail.
        name, address = next(iter(_people(message, "x-original-from") + _people(message, "reply-to")), (name, address))
    times = (_time(_raw(message, "received").rpartition(";")[2]), _time(_raw(message, "date")))
    return Envelope(
        address,
        _line(name),
        next(filter(None, times), None),
        _line(_header(message, "subject")),
        " ".join(_message_ids(message, "message-id")[:1]),
        " ".join(_message_ids(message, "references")[-10:]),
        tuple(address for field in ("to", "cc") for _, address in _people(message, field)),
        failed_check([str(value) for field, value in message.raw_items() if field.lower() == "authentication-results"]),
        _raw(message, "auto-submitted").strip().lower().startswith("auto-replied") or bool(_NO_REPLY.match(address)),
    )


def is_bounce(message: EmailMessage, sender: Envelope) -> bool:
    robots = ("mailer-daemon@", "postmaster@")
    return message.get_content_type() == "multipart/report" or sender.address.startswith(robots)


def attachments(part: MIMEPart) -> Iterator[tuple[str, bytes | EmailMessage | None]]:
    """Each file by its name. An attached mail comes parsed, and a logo or a resource fork as None."""
    kind, name = part.get_content_type(), part.get_filename()
    if part.get_content_maintype() == "multipart":
        for child in part.iter_parts():
            yield from attachments(child)
    elif kind == "message/rfc822":
        inner = part.get_payload(0)
        assert isinstance(inner, EmailMessage)
        if _raw(part, "content-transfer-encoding").strip().lower() == "base64":
            # The standard forbids it, so the library has taken the encoded text for the mail.
            inner = parse(b64decode(str(inner.get_payload())))
        yield safe_name(name or "attached mail"), inner
    elif name or kind not in ("text/plain", "text/html"):
        content = part.get_payload(decode=True)
        assert isinstance(content, bytes | None)
        is_logo = kind.startswith("image/") and "content-id" in part and len(content or b"") < _LOGO_BYTES
        yield file_name(part), None if is_logo or kind.endswith(("applefile", "-signature", "calendar")) else content


def file_name(part: MIMEPart) -> str:
    return safe_name(part.get_filename() or f"attachment{mimetypes.guess_extension(part.get_content_type()) or ''}")


def body(message: EmailMessage) -> str:
    """The start of the text, with any HTML reduced to its lines and links."""
    with suppress(LookupError, ValueError):
        if part := _body_part(message):
            text = str(part.get_content())[:_BODY_LENGTH].replace("\r", "")
            if part.get_content_subtype() == "plain":
                return text
            text = re.sub(r"<(br|/p|/div|/tr)\b[^<>]*>", "\n", " ".join(text.split()), flags=re.IGNORECASE)
            return html.unescape(
                re.sub(r"<[^<>]*>", "", re.sub(r'<a [^<>]*href="(http[^"<>]*)"[^<>]*>', r" \1 ", text))
            )
    return ""


def _body_part(message: EmailMessage) -> MIMEPart | None:
    """The text may lie in a wrapper, beside a blank one."""
    part = message.get_body(("plain", "html"))
    if part is not None and message.get_content_maintype() == "multipart" and not str(part.get_payload()).strip():
        others = (other.get_body(("plain", "html")) for other in message.iter_parts())
        return next((other for other in others if other and str(other.get_payload()).strip()), None)
    return part


def cloud_link(text: str) -> str:
    """A link to a file service in what the sender wrote, as against quoted or signed with."""
    own = re.sub(r"^>.*", "", text.partition("\n-- \n")[0], flags=re.MULTILINE)
    return _line(link[0]) if (link := _CLOUD.search(own)) else ""


def own_words(text: str) -> str:
    """What stands above a forwarded mail."""
    starts = [found.start() for pattern in (_FORWARD_LINE, _QUOTED_FROM) if (found := pattern.search(text))]
    return text[: min(starts, default=None)].strip(" \n-_>")[:2000]


def quoted_envelope(message: EmailMessage, outer: Envelope, text: str) -> Envelope | None:
    """The first sender of a mail that is forwarded inline, perhaps from one TA to the next."""
    if not (_FORWARD_SUBJECT.match(outer.subject) or _FORWARD_LINE.search(text)):
        return None
    blocks = list(_QUOTED_FROM.finditer(text))
    hops = len(re.findall(r"\b(?:fwd?|wg)\s*:", outer.subject, re.IGNORECASE))
    if not blocks:
        return Envelope(subject=outer.subject)
    block = blocks[min(max(hops, 1), len(blocks)) - 1][1]
    sender = block.partition("\n")[0]
    address = ADDRESS.search(sender) or ADDRESS.match(block.partition("\n")[2].lstrip("> <"))
    name = re.split(r"[<\[]", sender)[0].strip(' "*')
    time = _quoted_time(date[1].strip(), message, outer) if (date := _QUOTED_DATE.search(block)) else None
    # Mail programs list the forwarded mail last among the references.
    *_, original = ["", *outer.references.split()]
    subject = _FORWARD_SUBJECT.sub("", outer.subject, count=1).strip()
    return Envelope(address[0].lower() if address else "", "" if "@" in name else _line(name), time, subject, original)


def _quoted_time(text: str, message: EmailMessage, outer: Envelope) -> datetime | None:
    """It is shown in the forwarder's zone, and lies before the forwarding. One that stays ambiguous is unknown."""
    if not (sent := _time(_raw(message, "date")) or outer.time):
        return None
    # Outlook's servers date every mail in UTC, which says nothing of the zone, so the deadline's is used.
    zone = sent.tzinfo if sent.utcoffset() else None
    times = [time if time.tzinfo else time.replace(tzinfo=zone) for time in possible_times(text)]
    possible = [time for time in times if time.replace(tzinfo=None) <= sent.replace(tzinfo=None) + timedelta(days=1)]
    recent = [time for time in possible if time.replace(tzinfo=None) > sent.replace(tzinfo=None) - timedelta(days=25)]
    return found[0] if len(found := recent or possible) == 1 else None


def _people(message: EmailMessage, field: str) -> list[tuple[str, str]]:
    text = _header(message, field) or _raw(message, field)
    people = [(name, address.lower()) for name, address in getaddresses([text]) if ADDRESS.fullmatch(address)]
    return people or [("", found[0].lower()) for found in ADDRESS.finditer(_raw(message, field))]


def _header(message: EmailMessage, field: str) -> str:
    """The standard parser raises many kinds of error on a malformed header."""
    with suppress(Exception):
        return str(message.get(field, ""))
    return ""


def _raw(message: Message, field: str) -> str:
    return next((str(value) for name, value in message.raw_items() if name.lower() == field), "")


def _message_ids(message: EmailMessage, field: str) -> list[str]:
    return re.findall(r"<[!-;=?-~]{1,250}>", _raw(message, field))


def _time(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        time = parsedate_to_datetime(text.strip())
        if 1990 < time.year < 9000:
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _line(text: str) -> str:
    return printable(clip(" ".join(text.split()), 200))
