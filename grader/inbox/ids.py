"""Gives each person an id, and the same one on every later run, since marks are filed under it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count

from grader.gradebook.decisions import Identity
from grader.inbox.delivery import Delivery
from grader.inbox.owners import LMS, Person, row_handles
from grader.inbox.submission import Student
from grader.students.names import spellings

_SUREST_FIRST = ("roster", "mail", *LMS, "nobody", "file", "place", "name", "content", "signed", "given")


@dataclass(frozen=True)
class Named:
    """`former` are other ids that this person has had, whose marks are theirs."""

    student: Student
    identity: Identity
    former: tuple[str, ...]


def is_anonymous(identity: Identity) -> bool:
    """Whether all that is known is a file whose name may be somebody else's tomorrow."""
    return {handle.partition(":")[0] for handle in identity.handles} <= {"file", "content", "signed"}


def name_people(people: list[Person], known: Mapping[str, Identity], marked: Collection[str]) -> dict[Person, Named]:
    """`known` are the ids given before. One that is `marked` never goes to somebody new."""
    identities = {person: _identity(person) for person in people}
    recognised = _recognise(identities, known)
    ids = {}
    for person, found in recognised.items():
        # A TA who renames `sheet4 (1).ipynb` to `bob.ipynb` means the id to change.
        is_renamed = not person.row and person.deliveries[0].kind == "place"
        if kept := [id for id in found if not (is_renamed and is_anonymous(known[id]))]:
            ids[person] = kept[0]
    taken = {*(id for id in marked if id in known), *ids.values()}
    wishes = {person: _wishes(person) for person in people if person not in ids}
    rivals = Counter(wish[0] for wish in wishes.values())
    for person, (first, second) in sorted(wishes.items(), key=lambda pair: (not pair[0].row, pair[1][0] != pair[1][1])):
        wanted = [first] if rivals[first] == 1 or person.row else []
        ids[person] = next(id for id in chain(wanted, [second], (f"{second}-{n}" for n in count(2))) if id not in taken)
        taken.add(ids[person])
    return {
        person: Named(
            _student(ids[person], person, identity),
            identity,
            tuple(id for id in recognised.get(person, ()) if id != ids[person]),
        )
        for person, identity in identities.items()
    }


def _recognise(identities: dict[Person, Identity], known: Mapping[str, Identity]) -> dict[Person, list[str]]:
    """The earlier ids of each person. Surer handles choose first, and an id goes to one person only."""
    holders = defaultdict(list)
    for id, identity in known.items():
        for handle in identity.handles:
            holders[handle].append(id)
    found = defaultdict(list, {person: [id] for person, id in _founders(identities, known)})
    taken = set(chain.from_iterable(found.values()))
    for kind in _SUREST_FIRST:
        # Those who have no id yet go first, so that a classmate with a copy of their file cannot take it.
        for person in sorted(identities, key=lambda person: person in found):
            sought = [*identities[person].handles, *chain.from_iterable(map(_anonymous_handles, person.deliveries))]
            for handle in dict.fromkeys(handle for handle in sought if handle.startswith(f"{kind}:")):
                free = [id for id in holders.get(handle, ()) if id not in taken]
                free = [id for id in free if kind not in ("place", "name") or _may_be(identities[person], known[id])]
                if free and not (kind in ("name", "signed") and len(free) > 1):
                    taken.add(free[0])
                    found[person].append(free[0])
    return found


def _founders(identities: dict[Person, Identity], known: Mapping[str, Identity]) -> Iterator[tuple[Person, str]]:
    """An id stays with the one whom it was made for, whoever else has since had work from the same source."""
    ids = {identity.handles[0]: id for id, identity in known.items()}
    for person, identity in identities.items():
        first = identity.handles[0]
        if first in ids and (not first.startswith("place:") or _may_be(identity, known[ids[first]])):
            yield person, ids[first]


def _may_be(one: Identity, other: Identity) -> bool:
    """A file of the same name that is signed by somebody else is somebody else's."""
    return not (one.signatures and other.signatures and set(one.signatures).isdisjoint(other.signatures))


def _identity(person: Person) -> Identity:
    handles = [*row_handles(person.row), *(f"key:{key}" for key in person.row.keys)] if person.row else []
    signatures: list[str] = []
    for delivery in person.deliveries:
        handles.append(delivery.source)
        if delivery.kind == "place":
            handles += [f"name:{delivery.label}", f"content:{delivery.label}:{delivery.content}"]
        elif delivery.kind == "file":
            handles += _anonymous_handles(delivery)
        signatures += [delivery.typed_email, *sorted(spellings(delivery.typed_name))]
    return Identity(tuple(dict.fromkeys(handles)), tuple(dict.fromkeys(filter(None, signatures))))


def _anonymous_handles(delivery: Delivery) -> list[str]:
    """How a file is known whatever number it is saved under: by its content, or by its signature."""
    signature = delivery.typed_email or min(spellings(delivery.typed_name), default="")
    original = [f"content:{delivery.sender.partition(':')[0]}:{delivery.content}"] * (delivery.kind == "file")
    return [f"content:{delivery.content}", *original, *[f"signed:{signature}"] * bool(signature)]


def _wishes(person: Person) -> tuple[str, str]:
    """The id that a new person would like, and a longer one for when another wants it too."""
    if person.row:
        return person.row.id, person.row.id
    first = person.deliveries[0]
    label = first.label or "unnamed"
    return label, first.sender if first.kind == "mail" else f"{label}-{first.sender}" if first.kind in LMS else label


def _student(id: str, person: Person, identity: Identity) -> Student:
    """A name or an address that is only typed in the work comes last."""
    row, sent = person.row, person.deliveries
    names = [d.name for d in sent if d.kind != "canvas"] + [d.typed_name for d in sent] + [d.name for d in sent]
    emails = [d.sender for d in sent if d.kind == "mail"] + [d.typed_email for d in sent]
    if row:
        names, emails = [row.name, *names], [*row.emails, *emails]
    return Student(id, next(filter(None, names), ""), next(filter(None, emails), ""), identity.handles)
