"""Mail as programs really keep it: signed, packed by Outlook, in Apple's files and in Thunderbird's mailboxes."""

import io
import random
import struct
from base64 import encodebytes
from contextlib import suppress

import py7zr
import pytest
from asn1crypto.cms import ContentInfo

from grader.decisions import Owner, slot
from grader.digest import digest
from grader.inbox import archives, mail
from grader.inbox.tnef import SIGNATURE, read_tnef
from tests.post import ROSTER, TA, compound_file, eml, mbox, message, outlook, work

ADA, BEN = "ada@example.edu", "b.mueller@example.edu"
WORK = {"toy.ipynb": work("a")}
ENTITY = eml("", WORK, subject="", to="", Received="", Date="", **{"Message-ID": ""})
CLEAR_SIGNED = (
    b'Content-Type: multipart/signed; boundary="s"\n\n--s\n%b\n--s\n'
    b"Content-Type: application/pkcs7-signature; name=smime.p7s\n\nx\n--s--\n" % ENTITY
)
ENVELOPED = bytes.fromhex("300b06092a864886f70d010703")


def with_body(entity, sender=ADA):
    return eml(sender).partition(b"Content-Type")[0] + entity


def smime(content):
    return b"Content-Type: application/pkcs7-mime\nContent-Transfer-Encoding: base64\n\n" + encodebytes(content)


def signed(entity):
    inside = {"content_type": "data", "content": entity}
    data = {"version": "v1", "digest_algorithms": [], "encap_content_info": inside, "signer_infos": []}
    return ContentInfo({"content_type": "signed_data", "content": data}).dump()


def wide(**properties):
    return {f"__substg1.0_{tag[1:]}001F": text.encode("utf-16-le") for tag, text in properties.items()}


def signed_msg(content):
    return compound_file(outlook("Ada", ADA, {"x": content}) | wide(x001A="IPM.Note.SMIME.MultipartSigned"))


def attribute(level, name, value):
    return struct.pack("<BHHI", level, name, 6, len(value)) + value + struct.pack("<H", sum(value) % 2**16)


def one_property(kind, tag, value):
    return struct.pack("<IHHII", 1, kind, tag, 1, len(value)) + value + bytes(-len(value) % 4)


def winmail(files, sender=""):
    """A file whose content is bytes is an attached mail."""
    parts = [SIGNATURE, b"\0\0", attribute(1, 0x9003, one_property(0x1E, 0x5D01, sender.encode()))]
    for name, content in files.items():
        parts += [attribute(2, 0x9002, bytes(14)), attribute(2, 0x8010, b"SHORT~1\0")]
        if isinstance(content, bytes):
            parts.append(attribute(2, 0x9005, one_property(0x0D, 0x3701, bytes(16) + content)))
        else:
            parts.append(attribute(2, 0x800F, content.encode()))
        parts.append(attribute(2, 0x9005, one_property(0x1F, 0x3707, f"{name}\0".encode("utf-16-le"))))
    return b"".join(parts)


def seven_zipped(files, **options):
    content = io.BytesIO()
    filters = None if options else [{"id": py7zr.FILTER_LZMA2, "preset": 0}]
    with py7zr.SevenZipFile(content, "w", filters=filters, **options) as archive:
        for name, data in files.items():
            archive.writestr(data, "x")
            archive.header.files_info.files[-1]["filename"] = name
    return content.getvalue()


def emlx(content):
    return b'%-10d\n%b<?xml version="1.0"?>\n<plist><dict/></plist>\n' % (len(content), content)


def partial_emlx():
    whole = message(ADA, WORK)
    whole.get_payload(1).set_payload("")
    whole.get_payload(1)["X-Apple-Content-Length"] = "1000"
    return emlx(whole.as_bytes())


def nested(wrap, content, depth):
    return nested(wrap, wrap(content), depth - 1) if depth else content


X500 = outlook("Ada", "/O=EXAMPLE/CN=ADA", WORK)
FORMATS = {
    "signed in the clear": {"1.eml": with_body(CLEAR_SIGNED)},
    "signed opaquely": {"1.eml": with_body(smime(signed(ENTITY)))},
    "signed twice": {"1.eml": eml(ADA, {"smime.p7m": signed(CLEAR_SIGNED)})},
    "a signed msg": {"1.msg": signed_msg(CLEAR_SIGNED)},
    "an opaquely signed msg": {"1.msg": signed_msg(signed(ENTITY))},
    "an X.500 sender": {"1.msg": compound_file(X500 | wide(x5D0A=ADA, x5D0B=TA, x007D="From: Ada </O=EXAMPLE>\n"))},
    "winmail.dat": {"1.eml": eml(ADA, {"winmail.dat": winmail(WORK) + b"\r\nScanned for viruses."})},
    "a forward in winmail.dat": {"1.eml": eml(TA, {"winmail.dat": winmail({"Toy": winmail(WORK, ADA)})})},
    "a saved winmail.dat": {"ada/winmail.dat": winmail(WORK)},
    "7z": {"1.eml": eml(ADA, {"toy.7z": seven_zipped({"mine/toy.ipynb": work("a"), "mine/.DS_Store": "x"})})},
    "emlx": {"7.emlx": emlx(eml(ADA, WORK))},
    "partial emlx": {
        "Toy.mbox/Info.plist": "x",
        "Toy.mbox/Data/Messages/7.partial.emlx": partial_emlx(),
        "Toy.mbox/Data/Attachments/7/2/toy.ipynb": work("a"),
    },
    "older partial emlx": {"7.partial.emlx": partial_emlx(), "7.2.emlxpart": encodebytes(work("a").encode())},
}


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_submission(take, kind):
    taken = take(FORMATS[kind], ROSTER, staff=(TA,))
    assert (taken.files, taken.unassigned, taken.flags("ada")) == ({"ada": ["toy.ipynb"]}, {}, "")
    assert taken.text("ada") == work("a")


@pytest.mark.parametrize(
    "separator", [b"From \r\n", b"From\n", b"From - Thu Jan 14 12:00:00 2027\n>From - Thu Jan 14\n"]
)
def test_thunderbird_s_mailboxes_are_split_between_mails_only(take, separator):
    mails = [eml(address, {"toy.ipynb": work(address)}, text="From my side,\nName: me") for address in (ADA, BEN)]
    taken = take({"Inbox": b"".join(separator + one + b"\n" for one in mails)}, ROSTER)
    assert (taken.text("ada"), taken.text("ben"), taken.unassigned) == (work(ADA), work(BEN), {})


def test_the_reader_of_a_msg_is_not_taken_for_its_sender(take):
    taken = take({"1.msg": compound_file(X500 | wide(x5D0B=BEN, x3FFA="Ben"))}, ROSTER)
    assert "ben" not in taken.files


ENDLESS = SIGNATURE + b"\0\0" + attribute(1, 0x9003, struct.pack("<IHHI", 2**32 - 1, 0x1003, 1, 2**32 - 1))
REFUSED = {
    "S/MIME": (with_body(smime(ENVELOPED)), "mail is encrypted"),
    "PGP": (with_body(b'Content-Type: multipart/encrypted; boundary="s"\n\n--s\n\nx\n--s--\n'), "mail is encrypted"),
    "a cut signature": (with_body(smime(signed(ENTITY)[:-99])), "damaged"),
    "signatures in signatures": (with_body(nested(lambda x: smime(signed(x)), ENTITY, 9)), "nested more than 8"),
    "a cut winmail.dat": (eml(ADA, {"winmail.dat": winmail(WORK)[:-99]}), "damaged"),
    "endless counts": (eml(ADA, {"winmail.dat": ENDLESS}), "damaged"),
    "a deep winmail.dat": (eml(ADA, {"winmail.dat": nested(lambda x: winmail({"a": x}), winmail(WORK), 9)}), "nested"),
    "a full winmail.dat": (eml(ADA, {"winmail.dat": winmail(dict.fromkeys(range(501), "x"))}), "more than 500"),
    "a 7z bomb": (eml(ADA, {"a.7z": seven_zipped({"zeros": bytes(2**21)})}), "more than the limit"),
    "a cut 7z": (eml(ADA, {"a.7z": seven_zipped(WORK)[:-9]}), "damaged"),
    "a 7z with a password": (eml(ADA, {"a.7z": seven_zipped(WORK, password="x")}), "encrypted"),
    "a 7z that escapes": (eml(ADA, {"a.7z": seven_zipped({"../../toy.py": "1"})}), "points outside"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_cannot_be_opened_flags_its_sender_and_costs_nothing_else(take, monkeypatch, kind):
    monkeypatch.setattr(archives, "UNPACKED_MEGABYTES", 1)
    content, reason = REFUSED[kind]
    taken = take({"box": mbox(eml(ADA, WORK, -30), content, eml(BEN, {"toy.ipynb": work("b")}))}, ROSTER)
    assert (list(taken.files), len(taken.unassigned), reason in taken.flags("ada")) == (["ada", "ben"], 1, True)


def test_a_7z_that_takes_too_long_is_given_up(take, monkeypatch):
    monkeypatch.setattr(archives, "_SEVEN_ZIP_SECONDS", 0)
    monkeypatch.setattr(archives, "_SEVEN_ZIP_BYTES_A_SECOND", 2**40)
    assert "too much time" in take(FORMATS["7z"], ROSTER).unassigned["1.eml/toy.7z"]


def test_an_attachment_that_apple_mail_has_not_stored_is_not_the_student_s_to_mend(take):
    (item,) = take({"Messages/7.partial.emlx": partial_emlx()}, ROSTER).intake.unassigned
    assert ("has not stored" in item.reason, item.student, item.problem) == (True, "ada", "")


def test_a_winmail_with_any_damage_is_read_or_refused():
    chance, whole = random.Random(0), winmail({"a.py": "1", "b": winmail({"c.py": "2"}, ADA)})
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.choice([0, 255])
        with suppress(ValueError):
            read_tnef(bytes(damaged), 1)


@pytest.mark.parametrize(
    ("headers", "failed"),
    [
        ([], ""),
        (["mx; spf=pass; dkim=pass header.d=other.example.edu;\n dmarc=fail (p=none)"], "DMARC"),
        (["spf=softfail (sender IP is 192.0.2.1); dkim=none;dmarc=fail action=none"], "DMARC"),
        (["spf=fail; dmarc=fail; compauth=pass reason=130"], ""),
        (["mx; spf=fail; dkim=pass"], ""),
        (["mx; spf=fail; dkim=fail; dmarc=pass"], ""),
        (["mx 1; SPF/1 = Fail; dkim=none"], "SPF"),
        (["mx; spf=softfail; dmarc=temperror"], ""),
        (['mx; spf=fail (a (b); dkim=pass) smtp.mailfrom="x;dmarc=pass"@example.edu'], "SPF"),
        (["mx; dmarc=fail", "mx; dmarc=pass"], "DMARC"),
        (["mx; spf=fail", "mx; dkim=pass"], ""),
        (["mx; spf=fail", "other; dkim=pass"], "SPF"),
        (["mx; none", "other; dmarc=fail"], ""),
    ],
)
def test_a_sender_check_counts_only_if_the_mail_failed_as_a_whole(headers, failed):
    content = "".join(f"Authentication-Results: {header}\n" for header in headers).encode() + eml(ADA)
    assert mail.envelope(mail.parse(content)).failed_check == failed


def test_what_was_set_aside_stays_aside_in_another_export(take):
    bounces = [eml("MAILER-DAEMON@example.edu", text=text, **{"Message-ID": ""}) for text in ("Ada", "Ben")]
    cover = eml(TA, {"a.rar": "Rar!", "mail": message(ADA, WORK)})
    first = take({"box": mbox(bounces[0], cover)}, ROSTER).intake.unassigned
    decided = {slot(Owner, subject=item.key): Owner(is_ignored=True) for item in first}
    again = [b"X-Mozilla-Status: 0001\r\n" + one.replace(b"\n", b"\r\n") for one in (bounces[1], bounces[0], cover)]
    assert (len(first), list(take({"new": mbox(*again)}, ROSTER, decided).unassigned)) == (2, ["new/mail 1"])

    by_path = {slot(Owner, subject=digest("box/mail 1", "mail 1", first[0].reason)): Owner(is_ignored=True)}
    others = eml(ADA, WORK), eml(BEN, {"toy.ipynb": work("b")})
    assert take({"box": mbox(bounces[0], *others)}, ROSTER, by_path).unassigned == {}
