"""Made-up mails and archives, as students and their programs produce them."""

import io
import struct
import tarfile
import zipfile
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime
from hashlib import sha256
from itertools import pairwise

from tests.support import as_bytes, cells, notebook, text_cell

DUE = datetime(2027, 1, 15, 12, tzinfo=UTC)
TA = "ta@example.edu"
ROSTER = """id,name,email
ada,Ada Example,ada@example.edu
ben,Ben Müller,b.mueller@example.edu
kim1,Kim Lee,kim.lee@example.edu
kim2,Kim Lee,kim.lee2@example.edu
"""


def work(tag="", name="", email="", proof="", **changed):
    """A notebook for the toy sheet, which `tag` makes unlike any other."""
    answer = [text_cell(f"**Answer (dual_proof):** {proof}")] if proof else []
    return notebook(text_cell(f"Name: {name}\n\nEmail: {email}"), f"# {tag}", *cells(**changed), *answer)


def message(sender, files=None, hours=-24, subject="Toy sheet", text="Here is my work.", to=TA, **headers):
    """A mail that arrived `hours` after the deadline. A file's content may be another mail."""
    mail = EmailMessage()
    time = format_datetime(DUE + timedelta(hours=hours))
    id = sha256(f"{sender}{hours}{subject}".encode()).hexdigest()[:12]
    usual = {"Received": f"from a by mx.example.edu; {time}", "From": sender, "To": to, "Subject": subject}
    for name, value in (usual | {"Date": time, "Message-ID": f"<{id}@example.edu>"} | headers).items():
        if value:
            mail[name] = value
    mail.set_content(text)
    for name, content in (files or {}).items():
        if isinstance(content, EmailMessage):
            mail.add_attachment(content, filename=name)
        else:
            mail.add_attachment(as_bytes(content), "application", "octet-stream", filename=name)
    return mail


def eml(*args, **kwargs):
    return message(*args, **kwargs).as_bytes()


def mbox(*mails):
    return b"".join(b"From x Thu Jan 14 12:00:00 2027\n" + mail + b"\n" for mail in mails)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def tarred(files, links=()):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(as_bytes(data))
            archive.addfile(info, io.BytesIO(as_bytes(data)))
        for name in links:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = tarfile.SYMTYPE, "../elsewhere"
            archive.addfile(info)
    return content.getvalue()


def outlook(name, address, files, hours=-24, is_embedded=False):
    """The storages of a mail from inside an Exchange server. A file's content may be another such mail."""
    ticks = (DUE + timedelta(hours=hours) - datetime(1601, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1) * 10
    texts = {"001A": "IPM.Note", "0037": "Toy sheet", "0C1A": name, "0C1F": "/O=EXAMPLE/CN=X", "5D01": address}
    storage = {f"__substg1.0_{tag}001F": text.encode("utf-16-le") for tag, text in texts.items()}
    storage["__properties_version1.0"] = bytes(24 if is_embedded else 32) + struct.pack("<IIQ", 0x0E060040, 6, ticks)
    for n, (title, content) in enumerate(files.items()):
        data = (
            {"__substg1.0_3701000D": content}
            if isinstance(content, dict)
            else {"__substg1.0_37010102": as_bytes(content)}
        )
        storage[f"__attach_version1.0_#{n:08X}"] = {"__substg1.0_3707001F": title.encode("utf-16-le"), **data}
    return storage


def compound_file(root):
    """Storages as an OLE file (MS-CFB) of at most 64 kB, in which every stream is under 4,096 bytes."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, mini, mini_table = [], bytearray(), []

    def chain(table, length):
        start = len(table)
        table += [*range(start + 1, start + length), end]
        return start

    def add(name, content):
        entry = {"name": name, "right": free, "child": free, "start": 0, "size": 0, "kind": 1}
        entries.append(entry)
        number = len(entries) - 1
        if isinstance(content, dict):
            children = [add(child, content[child]) for child in sorted(content, key=lambda n: (len(n), n.upper()))]
            entry["child"] = children[0]
            for left, right in pairwise(children):
                entries[left]["right"] = right
        else:
            assert 0 < len(content) < 4096
            entry |= {"kind": 2, "size": len(content), "start": chain(mini_table, -(-len(content) // 64))}
            mini.extend(content + bytes(-len(content) % 64))
        return number

    add("Root Entry", root)
    table, sectors = [0xFFFFFFFD], bytearray()

    def store(data, padding=b"\0"):
        sectors.extend(data + padding * (-len(data) % 512))
        return chain(table, -(-len(data) // 512))

    entries[0] |= {"kind": 5, "size": len(mini), "start": store(bytes(mini))}
    mini_start = store(struct.pack(f"<{len(mini_table)}I", *mini_table), b"\xff")
    directory = store(
        b"".join(
            struct.pack("<64sHBB", e["name"].encode("utf-16-le"), 2 * len(e["name"]) + 2, e["kind"], 1)
            + struct.pack("<3I36xIQ", free, e["right"], e["child"], e["start"], e["size"])
            for e in entries
        )
    )
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 62, 3, 0xFFFE, 9, 6)
    header += struct.pack("<10I", 0, 1, directory, 0, 4096, mini_start, -(-len(mini_table) // 128), end, 0, 0)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + sectors
