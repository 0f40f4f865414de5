"""The deliveries of each student while their owners are being decided, and those that are left in doubt."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from grader.flags import Flag
from grader.inbox.delivery import Delivery
from grader.inbox.lms import listed_owners
from grader.inbox.signatures import Signer, is_like
from grader.students.names import plain_address, spellings
from grader.students.roster import Roster, RosterRow


@dataclass(eq=False)
class Bundle:
    """One student's deliveries. The student is a row of the roster, their sender, or a partner who has `signed`."""

    row: RosterRow | None = None
    signed: Signer | None = None
    deliveries: list[Delivery] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    # For a student without work: what has come in all the same, and what to do about it.
    advice: list[str] = field(default_factory=list)

    @property
    def has_work(self) -> bool:
        return any(delivery.files for delivery in self.deliveries)

    @property
    def names(self) -> list[str]:
        """Those that do not rest on what is typed in their work."""
        if self.row and self.row.name:
            return [self.row.name]
        found = [self.signed.name] if self.signed else [sent.name for sent in self.deliveries if not sent.group]
        return [name for name in found if name]

    @property
    def addresses(self) -> set[str]:
        found = [*(self.row.emails if self.row else ()), self.signed.email if self.signed else ""]
        return {*found, *(sent.sender for sent in self.deliveries if sent.kind == "mail" and not sent.is_given)} - {""}

    def may_be(self, signer: Signer) -> bool:
        return signer.email in self.addresses or any(is_like(signer.name, name) for name in self.names)


@dataclass(frozen=True)
class Doubt:
    """A delivery that counts for nobody until a TA says whose it is. The likeliest of the `candidates` comes first."""

    delivery: Delivery
    reason: str
    candidates: tuple[Bundle, ...] = ()
    # For the first candidate, if the delivery is surely theirs but of no use.
    advice: str = ""


class Directory:
    """Finds the students whom a signature names, on the roster or else among the senders."""

    def __init__(self, bundles: Iterable[Bundle], roster: Roster) -> None:
        self.roster = roster
        self.listed: dict[RosterRow, Bundle] = {}
        self._others: defaultdict[str, list[Bundle]] = defaultdict(list)
        for bundle in bundles:
            self.add(bundle)

    def add(self, bundle: Bundle) -> None:
        if bundle.row:
            self.listed[bundle.row] = bundle
            return
        # A file or folder has no sender, so its owner is the one who signs first.
        first = [
            sent.signers[0] for sent in bundle.deliveries if sent.signers and not sent.name and sent.kind != "mail"
        ]
        names, addresses = (
            [*bundle.names, *(one.name for one in first)],
            [*bundle.addresses, *(one.email for one in first)],
        )
        for key in {*map(plain_address, addresses), *(spelling for name in names for spelling in spellings(name))} - {
            ""
        }:
            self._others[key].append(bundle)

    def find(self, signer: Signer) -> list[Bundle]:
        """By the address, unless the name is another student's, as when siblings share one. Namesakes share a name."""
        by_address = self._rows(self.roster.with_address(signer.email)) or self._others.get(
            plain_address(signer.email), []
        )
        unlisted = [bundle for spelling in sorted(spellings(signer.name)) for bundle in self._others.get(spelling, ())]
        by_name = self._rows(self.roster.with_name(signer.name)) or list(dict.fromkeys(unlisted))
        is_anothers = by_name and not any(one in by_name or not one.row for one in by_address)
        return by_name if is_anothers else list(by_address)

    def lms_group(self, delivery: Delivery, bundle: Bundle) -> list[Bundle]:
        """The others for whom the LMS counts it. An older Moodle gives each member of a group a copy of their own."""
        if delivery.kind == "moodle" and self.roster.has_moodle_groups and bundle.row and not delivery.is_decided:
            rows = self.roster.in_group(bundle.row.group) if bundle.row.group else []
        else:
            rows = listed_owners(delivery, self.roster) if delivery.group else []
        return [other for other in self._rows(rows) if other is not bundle]

    def team(self, bundle: Bundle) -> list[Bundle]:
        """The others in the student's group on the roster."""
        rows = self.roster.in_group(bundle.row.group) if bundle.row and bundle.row.group else []
        return [other for other in self._rows(rows) if other is not bundle]

    def mentioned(self, text: str) -> list[Bundle]:
        return self._rows(self.roster.mentioned(text))

    def resembling(self, name: str) -> list[Bundle]:
        return self._rows(self.roster.resembling(name))

    def _rows(self, rows: list[RosterRow]) -> list[Bundle]:
        return [self.listed[row] for row in rows]
