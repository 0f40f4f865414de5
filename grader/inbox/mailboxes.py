"""Splits an mbox file into its mails."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

# Some versions of Thunderbird write a bare `From `, and its export add-on may add a `>From -` line.
_START = re.compile(rb"(\xef\xbb\xbf)?\s*From( .*|\r)?\n(>From .*\n)?[\w-]+:")
_DATED = re.compile(rb"From \S+ +\w{3},? .{0,20}\d:\d\d")
_HEADER = re.compile(rb">From -|(\w+-[\w-]+|Received|From|Sender|To|Cc|Date|Subject|References|Status):", re.IGNORECASE)


def is_mailbox(start: bytes) -> bool:
    return bool(_START.match(start))


def split_mailbox(path: Path, limit: int) -> Iterator[bytes]:
    """One mail at a time is in memory, and of one that has more than `limit` bytes only enough to tell."""
    content = bytearray()
    with path.open("rb") as file:
        next((line for line in file if b"From" in line), None)
        for line, following in pairwise(chain(file, [b""])):
            if line.startswith(b"From") and _is_separator(line, following):
                yield bytes(content)
                content.clear()
            elif len(content) <= limit:
                content += line
    yield bytes(content)


def _is_separator(line: bytes, following: bytes) -> bool:
    """Not every program escapes a sentence that begins with "From"."""
    return bool(_DATED.match(line) or (line[4:5].isspace() and _HEADER.match(following)))
