"""Gives each student an id, and the same one on every later run and sheet, since marks are filed under it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, count

from msgspec import structs

from grader.inbox.bundles import Bundle
from grader.inbox.delivery import Delivery
from grader.inbox.owners import LMS
from grader.inbox.signatures import Signer
from grader.students.names import plain_address, spellings, words
from grader.students.student import TERM_WIDE, Handle, Student

_SUREST_FIRST = ("roster", "mail", *LMS, "nobody", "file", "key", "place", "name", "content", "signed", "given")
# Two people can have these in common.
_WEAK = ("key", "place", "name", "signed")


@dataclass(frozen=True)
class Known:
    """The term's students by id. Those `elsewhere` have work or marks in another inbox or on another sheet.

    Until ids `are_fixed`, by the term's first decision, they follow the roster and the names of anonymous files.
    """

    students: Mapping[str, Student] = field(default_factory=dict)
    elsewhere: Collection[str] = ()
    are_fixed: bool = True


def give_ids(
    bundles: list[Bundle], known: Known, marked: Collection[str]
) -> tuple[dict[Bundle, Student], list[Student], dict[str, str]]:
    """Each bundle's student as this inbox shows them, the term's record of each, and today's id for each former one.

    An id that is `marked` on this sheet never goes to somebody new.
    """
    unnamed = {bundle: _student(bundle) for bundle in bundles}
    earlier = {id: student for id, student in known.students.items() if known.are_fixed or not student.is_anonymous}
    recognised = _recognise(unnamed, earlier)
    kept = {
        bundle: usable[0]
        for bundle, found in recognised.items()
        if (usable := [id for id in found if _may_keep(bundle, earlier[id], known)])
    }
    taken = {*(id for id in marked if id in known.students), *kept.values()}
    ids = kept | _new_ids({bundle: one for bundle, one in unnamed.items() if bundle not in kept}, taken, known)
    students = {bundle: structs.replace(one, id=ids[bundle]) for bundle, one in unnamed.items()}
    addresses = {handle for one in students.values() for handle in one.handles if handle.kind == "mail"}

    def record(bundle: Bundle, student: Student) -> Student:
        """An address that has since turned out to be a classmate's is forgotten."""
        if not ((old := known.students.get(student.id)) and (bundle in kept or student.id in known.elsewhere)):
            return student
        still_theirs = (handle for handle in old.handles if handle in student.handles or handle not in addresses)
        return student.after(structs.replace(old, handles=tuple(still_theirs)))

    in_use = set(ids.values())
    heirs = {id: ids[bundle] for bundle, found in recognised.items() for id in found if id not in in_use}
    return students, [record(*pair) for pair in students.items()], heirs


def _may_keep(bundle: Bundle, earlier: Student, known: Known) -> bool:
    if bundle.row:
        return known.are_fixed or earlier.id == bundle.row.id
    # A TA who renames `sheet4 (1).ipynb` to `bob.ipynb` means the id to change.
    return not (earlier.is_anonymous and any(sent.kind == "place" for sent in bundle.deliveries[:1]))


def _new_ids(students: dict[Bundle, Student], taken: set[str], known: Known) -> dict[Bundle, str]:
    """Those on the roster choose first."""

    def is_free(id: str, student: Student) -> bool:
        holder = known.students.get(id) if id in known.elsewhere else None
        return id not in taken and (holder is None or student.may_be(holder))

    ids, wishes = {}, {bundle: _wishes(bundle) for bundle in students}
    rivals = Counter(short for short, _ in wishes.values())
    for bundle, (short, long) in sorted(wishes.items(), key=lambda pair: (not pair[0].row, pair[1][0] != pair[1][1])):
        choices = chain([short] if rivals[short] == 1 or bundle.row else [], [long], (f"{long}-{n}" for n in count(2)))
        ids[bundle] = next(id for id in choices if is_free(id, students[bundle]))
        taken.add(ids[bundle])
    return ids


def _recognise(students: dict[Bundle, Student], known: Mapping[str, Student]) -> dict[Bundle, list[str]]:
    """The earlier ids of each. Surer handles choose first, and an id goes to one student only."""
    holders = defaultdict(list)
    for id, earlier in known.items():
        for handle in earlier.handles:
            holders[handle].append(id)
    found = defaultdict(list, {bundle: [id] for bundle, id in _first_holders(students, known)})
    taken = set(chain.from_iterable(found.values()))
    sought = {
        bundle: dict.fromkeys(
            [*student.handles, *(h for d in bundle.deliveries for h in [*_handles(d), *_anonymous_handles(d)])]
        )
        for bundle, student in students.items()
    }
    for kind in _SUREST_FIRST if known else ():
        # Those who have no id yet go first, so that a classmate with a copy of their file cannot take it.
        for bundle in sorted(students, key=lambda bundle: bundle in found):
            for handle in (handle for handle in sought[bundle] if handle.kind == kind):
                free = [id for id in holders.get(handle, ()) if id not in taken]
                if kind in _WEAK:
                    free = [id for id in free if not students[bundle].contradicts(known[id])]
                if free and not (kind in ("key", "name", "signed") and len(free) > 1):
                    taken.add(free[0])
                    found[bundle].append(free[0])
    return found


def _first_holders(students: dict[Bundle, Student], known: Mapping[str, Student]) -> Iterator[tuple[Bundle, str]]:
    """An id stays with the one whom it was made for, whoever else has since had work from the same source."""
    ids = {earlier.handles[0]: id for id, earlier in known.items() if earlier.handles}
    for bundle, student in students.items():
        first = student.handles[0]
        if first in ids and not (first.kind == "place" and student.contradicts(known[ids[first]])):
            yield bundle, ids[first]


def _student(bundle: Bundle) -> Student:
    """Without an id yet. A name or an address that is only typed in the work comes last."""
    if signed := bundle.signed:
        first = Handle("mail", signed.email) if signed.email else Handle("name", "-".join(words(signed.name)))
        return Student(
            "", signed.name, signed.email, (first, *(Handle("signature", s) for s in sorted(spellings(signed.name))))
        )
    row, sent = bundle.row, bundle.deliveries
    # A signature that may be a classmate's or a partner's says nothing of who this is.
    signers = [
        Signer(d.typed_name, d.typed_email) if len(d.signers) < 2 else d.signers[0]
        for d in sent
        if not d.is_doubted and (len(d.signers) < 2 or not bundle.names)
    ]
    names = [d.name for d in sent if d.kind != "canvas" and not d.group] + [one.name for one in signers] + bundle.names
    emails = [d.sender for d in sent if d.kind == "mail"] + [one.email for one in signers]
    handles = [*row.handles, *(Handle("key", key) for key in row.keys)] if row else []
    for delivery in sent:
        # An address that only brought this one piece of work may bring a sibling's on the next sheet.
        is_borrowed = handles and (delivery.is_given or (row and delivery.kind == "mail"))
        handles += [handle for handle in _handles(delivery) if not (is_borrowed and handle.kind in TERM_WIDE)]
    signers += [Signer(d.typed_name, d.typed_email) for d in sent if not d.is_doubted]
    handles += [
        Handle("signature", text) for one in signers for text in [one.email, *sorted(spellings(one.name))] if text
    ]
    if row:
        names, emails = [row.name, *names], [*row.emails, *emails]
    return Student("", next(filter(None, names), ""), next(filter(None, emails), ""), tuple(dict.fromkeys(handles)))


def _handles(delivery: Delivery) -> list[Handle]:
    if delivery.kind == "place":
        return [
            delivery.source,
            Handle("name", delivery.label),
            Handle("content", f"{delivery.label}:{delivery.content}"),
        ]
    if delivery.kind == "mail":
        return [delivery.source, Handle("mail", plain_address(delivery.sender))]
    return [delivery.source, *(_anonymous_handles(delivery) if delivery.kind == "file" else ())]


def _anonymous_handles(delivery: Delivery) -> list[Handle]:
    """How a file is known whatever number it is saved under: by its content, or by its signature."""
    handles = [Handle("content", delivery.content)]
    if delivery.kind == "file":
        handles.append(Handle("content", f"{delivery.sender.partition(':')[0]}:{delivery.content}"))
    if signature := delivery.typed_email or min(spellings(delivery.typed_name), default=""):
        handles.append(Handle("signed", signature))
    return handles


def _wishes(bundle: Bundle) -> tuple[str, str]:
    """The id that a new student would like, and a longer one for when another wants it too."""
    if bundle.row:
        return bundle.row.id, bundle.row.id
    if signed := bundle.signed:
        label = signed.email.partition("@")[0] or "-".join(words(signed.name))
        return label, signed.email or label
    first = bundle.deliveries[0]
    label = (first.label.partition("+")[0] if first.kind == "mail" else first.label) or "unnamed"
    return label, first.sender if first.kind == "mail" else f"{label}-{first.sender}" if first.kind in LMS else label
