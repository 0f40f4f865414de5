"""A student, and the handles by which they are recognised."""

from typing import Literal, NamedTuple

from msgspec import Struct

from grader.students.names import may_be_same

HandleKind = Literal[
    "roster",  # A row of the roster, by its id and name.
    "key",  # Any id or user name in that row.
    "mail",
    "canvas",
    "moodle",
    "blackboard",
    "place",  # The path of a file or folder that is named after its owner.
    "name",  # That name alone.
    "signature",  # A name or address typed in the work. It can only rule a student out.
    "file",  # A file under a name that anybody might use, such as `sheet4 (1).ipynb`.
    "content",  # Such a file's digest.
    "signed",  # Such a file's signature.
    "nobody",  # A mail without a sender.
    "given",  # Work that a TA gave to the student.
]
# These hold on every sheet of a term. Moodle numbers its participants anew for each assignment.
TERM_WIDE = ("roster", "key", "mail", "canvas", "blackboard", "place", "name", "signature")
_UNIQUE: tuple[HandleKind, ...] = ("roster", "mail", "canvas", "blackboard")


class Handle(NamedTuple):
    """One way to recognise a student, or to say who sent a delivery."""

    kind: HandleKind
    value: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.value}"


class Student(Struct, frozen=True):
    """The `id` is theirs all term. The surest of the `handles` comes first."""

    id: str
    name: str = ""
    email: str = ""
    handles: tuple[Handle, ...] = ()

    def known_by(self, *kinds: HandleKind) -> list[str]:
        return [handle.value for handle in self.handles if handle.kind in kinds]

    @property
    def is_anonymous(self) -> bool:
        """All that is known is a file whose name may be somebody else's tomorrow."""
        return {handle.kind for handle in self.handles} <= {"file", "content", "signed", "signature"}

    def contradicts(self, other: "Student") -> bool:
        """Whether their roster rows, addresses, LMS ids or signatures show them to be two people."""
        if any(handle.kind in _UNIQUE and handle in other.handles for handle in self.handles):
            return False
        # A name on the roster may have been corrected.
        ids, others = ({row.rpartition(":")[0] for row in one.known_by("roster")} for one in (self, other))
        is_same_row = not ids.isdisjoint(others) and may_be_same(self.name, other.name)
        kinds: list[HandleKind] = ["mail", "canvas", "blackboard"] if is_same_row else [*_UNIQUE, "signature"]
        pairs = [(self.known_by(kind), other.known_by(kind)) for kind in kinds]
        return any(ours and theirs and set(ours).isdisjoint(theirs) for ours, theirs in pairs)

    def may_be(self, other: "Student") -> bool:
        """Whether two records that would get the same id can be taken for one person."""
        if any(
            handle.kind not in TERM_WIDE and handle.kind != "signed" for handle in {*self.handles} & {*other.handles}
        ):
            return True
        return not (self.is_anonymous or other.is_anonymous or self.contradicts(other))

    def after(self, earlier: "Student") -> "Student":
        """This record, with all that was known of the student before."""
        handles = tuple(dict.fromkeys(earlier.handles + self.handles))
        return Student(self.id, self.name or earlier.name, self.email or earlier.email, handles)
