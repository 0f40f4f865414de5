"""A student, and the handles by which they are recognised."""

from typing import Literal, NamedTuple

from msgspec import Struct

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

    def differs_in(self, other: "Student", kind: HandleKind) -> bool:
        """Both have handles of this kind, and share none."""
        ours, theirs = self.known_by(kind), other.known_by(kind)
        return bool(ours and theirs) and set(ours).isdisjoint(theirs)

    def may_be(self, other: "Student") -> bool:
        """Whether two records that would get the same id can be taken for one person."""
        if any(handle.kind in _UNIQUE and handle in other.handles for handle in self.handles):
            return True
        is_contradicted = any(self.differs_in(other, kind) for kind in (*_UNIQUE, "signature"))
        return not (self.is_anonymous or other.is_anonymous or is_contradicted)

    def after(self, earlier: "Student") -> "Student":
        """This record, with all that was known of the student before."""
        handles = tuple(dict.fromkeys(earlier.handles + self.handles))
        return Student(self.id, self.name or earlier.name, self.email or earlier.email, handles)
