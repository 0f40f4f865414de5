"""The students of a roster, and the ways to look one up."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from grader.students.groups import group_key
from grader.students.names import may_be_same, plain_address, spellings, words
from grader.students.student import Handle


@dataclass(frozen=True)
class RosterRow:
    """`keys` are all of a student's ids and user names. Those with the same `group` hand in together."""

    id: str
    name: str = ""
    emails: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    # From Moodle's worksheet: the student's number in this assignment, and the time of their work as it is written.
    participant: str = ""
    submitted: str = ""
    group: str = ""
    # The word before that number, which stands for the name in blind marking.
    alias: str = ""
    is_draft: bool = False
    # Only where the table says that an id is Canvas's.
    canvas_id: str = ""

    @property
    def handles(self) -> list[Handle]:
        listed = Handle("roster", f"{self.id}:{min(spellings(self.name), default='')}")
        return [listed, *(Handle("mail", address) for address in self.emails)]


@dataclass(frozen=True)
class Roster:
    rows: tuple[RosterRow, ...]

    def with_address(self, address: str) -> list[RosterRow]:
        return self._find("address", [address]) or self._find("address", [plain_address(address)])

    def with_key(self, key: str) -> list[RosterRow]:
        """By an id, a user name or an address, or else by what stands before an address's @."""
        return (
            self._find("key", [plain_key(key)])
            or self.with_address(key.casefold())
            or self._find("user", [key.casefold()])
        )

    def with_name(self, name: str) -> list[RosterRow]:
        return self._find("name", spellings(name))

    def with_participant(self, participant: str) -> list[RosterRow]:
        return self._find("participant", [participant])

    def fitting(self, rows: list[RosterRow], name: str) -> list[RosterRow]:
        """Of those found by an id, which may be another system's, the ones whom a name does not rule out."""
        named = self.with_name(name)
        return [row for row in rows if (row in named if named else may_be_same(row.name, name))]

    def mentioned(self, text: str) -> list[RosterRow]:
        """Those whose whole name, or long id, stands among other words."""
        found = words(text)[:20]
        runs = ("".join(found[n : n + length]) for length in (1, 2, 3, 4) for n in range(len(found)))
        ids = [plain_key(word) for word in found if re.fullmatch(r"[a-z]*\d{5,}", word)]
        return self._find("name", runs) or self._find("key", ids)

    def resembling(self, name: str) -> list[RosterRow]:
        """Those who share the most words with a name. That is a suggestion for the TA, and never a match."""
        shared = Counter(row for word in set(words(name)) for row in self._index.get(("word", word), ()))
        most = max(shared.values(), default=0)
        return sorted((row for row in shared if shared[row] == most), key=lambda row: row.id)[:5]

    def with_handle(self, handle: Handle) -> list[RosterRow]:
        """The row that a student was once made from."""
        return self._find("handle", [str(handle)])

    def with_canvas_id(self, id: str) -> list[RosterRow]:
        return self._find("canvas", [id])

    def in_group(self, name: str) -> list[RosterRow]:
        """The members of the one group that has this name, perhaps without its spaces and punctuation."""
        rows = self._find("group", [group_key(name)])
        return rows if len({row.group for row in rows}) == 1 else [row for row in rows if row.group == name]

    @cached_property
    def has_moodle_groups(self) -> bool:
        """Whether it is the worksheet of an assignment that is handed in by groups."""
        return any(row.participant and row.group for row in self.rows)

    def _find(self, kind: str, values: Iterable[str]) -> list[RosterRow]:
        return sorted({row for value in values for row in self._index.get((kind, value), ())}, key=lambda row: row.id)

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[RosterRow]]:
        index = defaultdict(list)
        for row in self.rows:
            values: dict[str, Iterable[str]] = {
                "address": row.emails,
                "user": [address.partition("@")[0] for address in row.emails],
                "key": map(plain_key, row.keys),
                "name": spellings(row.name),
                "word": words(row.name),
                "participant": [row.participant],
                "handle": [str(row.handles[0])],
                "canvas": [row.canvas_id],
                "group": [group_key(row.group)],
            }
            for kind, found in values.items():
                for value in set(found) - {""}:
                    index[kind, value].append(row)
        return index


def plain_key(key: str) -> str:
    """Spreadsheets drop an id's leading zeros or add `.0`, and macOS takes a file name's accents apart."""
    plain = unicodedata.normalize("NFC", re.sub(r"^(\d+)\.0$", r"\1", key)).casefold()
    return plain.lstrip("0") or plain
