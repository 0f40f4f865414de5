"""What the harness and a submission's process say to each other.

The harness believes nothing that it hears: a message can only describe the submission that sent it.
"""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from grader.values.wire import Packed

MAX_LINE = 500
MAX_TEXT = 4000
MAX_PROBLEMS = 100
MAX_NAMES = 300
MAX_FRAMES = 8
MAX_VARIANTS = 10
MAX_CAUGHT = 10

Line = Annotated[str, Meta(max_length=MAX_LINE)]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Names = Annotated[tuple[Line, ...], Meta(max_length=MAX_NAMES)]


class Place(Struct, frozen=True):
    """A spot in a submission. The source is "cell 7" or a file's name."""

    source: Line
    line: int
    column: int = 0

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}"


class Frame(Struct, frozen=True):
    place: Place
    function: Line
    code: Line


class Error(Struct, frozen=True):
    """An exception, with the frames of the student's own code."""

    type: Line
    message: Line
    frames: Annotated[tuple[Frame, ...], Meta(max_length=MAX_FRAMES)] = ()
    builtin_type: Line = ""
    missing_name: Line = ""
    missing_module: Line = ""
    # It came of a file, a program or the network that is not there, also if a library raised another error for it.
    is_external: bool = False
    # The package that lacks an attribute or a name to import, or else that raised it.
    library: Line = ""


class Problem(Struct, frozen=True):
    """A top-level statement that did not run to its end, and the names that it would have bound."""

    kind: Literal["syntax", "error", "stopped"]
    place: Place
    code: Line
    error: Error
    binds: Names


class Definition(Struct, frozen=True):
    kind: Literal["function", "value", "stub"]
    place: Place
    code: Text
    replaces_another: bool = False


class Variant(Struct, frozen=True):
    """Another way to load the code, which is to leave out some statements that set these `names` again.

    They are an `experiment`, or else the student may have meant them, and what is left is a `rival` answer.
    """

    kind: Literal["experiment", "rival"]
    omitted: Annotated[tuple[Place, ...], Meta(min_length=1, max_length=MAX_NAMES)]
    names: Names


class Context(Struct, frozen=True):
    """What is known of the top-level statements that an answer rests on."""

    # Those that failed, and the errors that they caught.
    failures: Annotated[tuple[Place, ...], Meta(max_length=MAX_PROBLEMS)] = ()
    caught: Annotated[tuple[Error, ...], Meta(max_length=MAX_CAUGHT)] = ()
    # Something of the student's computer that their code names, such as an absolute path.
    outside: Line = ""
    # The forbidden modules that their code names.
    forbidden: Names = ()
    variants: Annotated[tuple[Variant, ...], Meta(max_length=MAX_VARIANTS)] = ()
    # A name that the answer uses is set more than once, so it matters which statements count.
    is_ambiguous: bool = False
    # Their code can catch an error.
    catches: bool = False


class Message(Struct, frozen=True, tag=True, array_like=True):
    pass


class File(Message, frozen=True):
    """Put this into the scratch copy."""

    path: str
    content: bytes


class Load(Message, frozen=True):
    """Run these sources, except for the `omitted` statements and those that had to be `stopped` before."""

    main: str
    sources: dict[str, str]
    is_notebook: bool
    functions: tuple[str, ...]
    answers: tuple[str, ...]
    aliases: dict[str, str]
    # Run only what these names need; None runs everything.
    needed_for: tuple[str, ...] | None
    stopped: tuple[tuple[Place, str], ...] = ()
    omitted: tuple[Place, ...] = ()
    # A module is run as `__main__`, as a notebook always is.
    as_script: bool = False
    # Nothing is forgiven: an error ends its cell, every import counts, and `%run` has a namespace of its own.
    as_jupyter: bool = False
    # The modules that any exercise forbids.
    forbid: tuple[str, ...] = ()


class Running(Message, frozen=True):
    place: Place


class Wants(Message, frozen=True):
    """Start me again with these libraries imported, so that no submission's time goes on them."""

    libraries: Names


class Loaded(Message, frozen=True):
    definitions: Annotated[dict[Line, Definition], Meta(max_length=MAX_NAMES)]
    problems: Annotated[tuple[Problem, ...], Meta(max_length=MAX_PROBLEMS)]
    names: Names
    skipped: Annotated[tuple[Place, ...], Meta(max_length=MAX_NAMES)]
    # The answers that could depend on other code that ran, or was skipped.
    stateful: Names
    # Empty if all that ran were definitions that replace nothing.
    contexts: Annotated[dict[Line, Context], Meta(max_length=MAX_NAMES)] = {}


class Ready(Message, frozen=True):
    """A worker awaits calls. It can be `Renew`ed if it is a fork of the process that loaded the code."""

    renewable: bool


class Renew(Message, frozen=True):
    pass


class Begin(Struct, frozen=True, array_like=True):
    """Comes with the first call of a case. The first case of a run `resets` the random generators."""

    forbid: tuple[str, ...]
    memory_mb: float
    resets: bool = True
    checks_inputs: bool = False
    # These names now stand for the handles 0, 1, 2, ...
    lent: tuple[str, ...] = ()
    notes_caught: bool = False


class Call(Message, frozen=True):
    """Call a function, by name or by handle, on `(args, kwargs)`. Either side may send it."""

    target: Line | int
    arguments: Packed
    instrument: Line = ""
    begin: Begin | None = None


class Series(Message, frozen=True):
    """Answer each of these in turn, up to the first that fails. That saves waiting for each other in between."""

    calls: tuple[Call, ...]


class Reply(Message, frozen=True):
    outcome: Packed | None
    error: Error | None = None
    printed: Text = ""
    changed_inputs: bool = False
    forbidden: Line = ""
    # The error came from a lack of memory, space or processes, which later calls would suffer from too.
    exhausted: bool = False
    caught: Annotated[tuple[Error, ...], Meta(max_length=MAX_CAUGHT)] = ()


class Dying(Message, frozen=True):
    reason: Line


ToWorker: TypeAlias = File | Load | Renew | Call | Series | Reply
FromWorker: TypeAlias = Wants | Running | Loaded | Ready | Call | Reply | Dying
