"""Takes a mail's content out of `winmail.dat`, or out of a signed `smime.p7m`. No signature is verified."""

import re
from email.message import EmailMessage, MIMEPart

from grader.inbox import mail
from grader.inbox.tree import MAX_NESTING, TOO_DEEP, Refused

_WINMAIL, _SMIME, _PROTECTED, _PGP = "winmail.dat", "smime.p7m", "message.rpmsg", "encrypted.asc"
_BY_TYPE = {
    "application/ms-tnef": _WINMAIL,
    "application/vnd.ms-tnef": _WINMAIL,
    "application/x-microsoft-rpmsg-message": _PROTECTED,
    "multipart/encrypted": _PGP,
}
_ENCRYPTED = "The mail is encrypted. Save its attachments in your mail program, or ask for it without encryption."


def is_wrapper(name: str) -> bool:
    return name.lower() in (_WINMAIL, _SMIME, _PROTECTED)


def unwrap(part: MIMEPart, nesting: int) -> list[tuple[str, Refused]]:
    """Puts each wrapper's content in its place. Those that cannot be opened are taken out, and returned by name."""
    if not (wrapper := _wrapper(part)):
        children = part.iter_parts() if part.get_content_maintype() == "multipart" else ()
        return [refused for child in children for refused in unwrap(child, nesting)]
    content = part.get_payload(decode=True)
    part.clear_content()
    part.set_raw("Content-Type", "multipart/mixed")
    part.set_payload([])
    try:
        inner = open_wrapper(wrapper, content if isinstance(content, bytes) else b"", nesting)
    except Refused as error:
        return [(wrapper, error)]
    part.attach(inner)
    return unwrap(inner, nesting + 1)


def open_wrapper(name: str, content: bytes, nesting: int) -> EmailMessage:
    """`nesting` archives, mails and wrappers are around it."""
    if nesting > MAX_NESTING:
        raise Refused(TOO_DEEP)
    if name.lower() in (_PROTECTED, _PGP):
        raise Refused(_ENCRYPTED, "encrypted mail")
    try:
        if name.lower() == _WINMAIL:
            from grader.inbox.tnef import read_tnef

            return read_tnef(content, nesting)
        # Outlook keeps a mail that is signed in the clear under the same name.
        return mail.parse(content if re.match(rb"\s*[A-Za-z][\w-]*:", content) else _signed(content))
    except Refused:
        raise
    except Exception:
        raise Refused(
            f"The attachments are packed into {name}, which is damaged. Ask for them again.", "wrapped"
        ) from None


def _wrapper(part: MIMEPart) -> str:
    """A file such as `proofs.pdf.p7m` is signed by itself, and holds no mail."""
    kind, name = part.get_content_type(), (part.get_filename() or "").lower()
    if kind in _BY_TYPE:
        return _BY_TYPE[kind]
    if kind.endswith("pkcs7-mime") and not name:
        return _SMIME
    return name if is_wrapper(name) and not part.is_multipart() else ""


def _signed(content: bytes) -> bytes:
    from asn1crypto.cms import ContentInfo

    info = ContentInfo.load(content)
    if "enveloped" in info["content_type"].native:
        raise Refused(_ENCRYPTED, "encrypted mail")
    signed = info["content"]["encap_content_info"]["content"].native
    if info["content_type"].native != "signed_data" or not isinstance(signed, bytes):
        raise ValueError("nothing is signed")
    return signed
