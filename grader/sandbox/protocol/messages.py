"""The messages between the grader and a submission's process.

The grader trusts none that it receives: each is bounded in size, and can only describe the submission that sent it.
"""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from grader.notebook.place import Line, Place
from grader.values.wire import Packed

MAX_TEXT = 4000
MAX_PROBLEMS = 100
MAX_NAMES = 300
MAX_FRAMES = 8
MAX_VARIANTS = 10
MAX_CAUGHT = 10

Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Names = Annotated[tuple[Line, ...], Meta(max_length=MAX_NAMES)]


class Frame(Struct, frozen=True):
    """One entry of a traceback."""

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
    # Its cause is a missing file, program or network, even if a library raised another error in its place.
    is_external: bool = False
    # The package that lacks the attribute or imported name, or else the package that raised the error.
    library: Line = ""


class Problem(Struct, frozen=True):
    """A top-level statement that did not run to its end, and the names that it would have bound."""

    kind: Literal["syntax", "error", "stopped"]
    place: Place
    code: Line
    error: Error
    binds: Names


class Definition(Struct, frozen=True):
    """The statement that gives a graded name its value."""

    kind: Literal["function", "value", "stub"]
    place: Place
    code: Text
    replaces_another: bool = False


class Variant(Struct, frozen=True):
    """A proposal for another reading: load the code without the `omitted` statements, which set `names` again.

    For an `experiment` they are clearly no part of the answer. For a `rival` the student may have meant them.
    """

    kind: Literal["experiment", "rival"]
    omitted: Annotated[tuple[Place, ...], Meta(min_length=1, max_length=MAX_NAMES)]
    names: Names


class Dependencies(Struct, frozen=True):
    """Facts about the top-level statements that an answer depends on."""

    # The statements that failed, and the errors that the statements caught.
    failures: Annotated[tuple[Place, ...], Meta(max_length=MAX_PROBLEMS)] = ()
    caught: Annotated[tuple[Error, ...], Meta(max_length=MAX_CAUGHT)] = ()
    # Something on the student's computer that the statements name, such as an absolute path.
    outside: Line = ""
    # The forbidden modules that the statements name.
    forbidden: Names = ()
    variants: Annotated[tuple[Variant, ...], Meta(max_length=MAX_VARIANTS)] = ()
    # A name that the answer uses is set more than once, so it matters which statements count.
    is_ambiguous: bool = False
    # The statements can catch an error.
    catches: bool = False


class Message(Struct, frozen=True, tag=True, array_like=True):
    pass


class FileChunk(Message, frozen=True):
    """Append this to a file in the scratch copy of the submission."""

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
    # Run it exactly as Jupyter would: an error ends its cell, every import counts, and `%run` has its own globals.
    as_jupyter: bool = False
    # The modules that any exercise forbids.
    forbid: tuple[str, ...] = ()


class Running(Message, frozen=True):
    """This top-level statement starts now, and gets a time limit of its own."""

    place: Place


class NeedsLibraries(Message, frozen=True):
    """Asks for a restart with these libraries preloaded, so that importing them is not on the student's time."""

    libraries: Names


class Loaded(Message, frozen=True):
    """The top level has run: what it defined, what failed, and what was skipped."""

    definitions: Annotated[dict[Line, Definition], Meta(max_length=MAX_NAMES)]
    problems: Annotated[tuple[Problem, ...], Meta(max_length=MAX_PROBLEMS)]
    names: Names
    skipped: Annotated[tuple[Place, ...], Meta(max_length=MAX_NAMES)]
    # The answers that could depend on other code that ran, or was skipped.
    stateful: Names
    # Empty if all that ran were definitions that replace nothing.
    contexts: Annotated[dict[Line, Dependencies], Meta(max_length=MAX_NAMES)] = {}


class Ready(Message, frozen=True):
    """The process awaits messages. It is `renewable` if it is a worker that the loader has forked."""

    renewable: bool


class Renew(Message, frozen=True):
    """Replace the worker by a new fork of the loader."""


class Begin(Struct, frozen=True, array_like=True):
    """Settings for one case, sent with its first call. The first case of a check `resets` the random generators."""

    forbid: tuple[str, ...]
    memory_mb: float
    resets: bool = True
    checks_inputs: bool = False
    # The student's functions of these names are replaced by the grader's, which have the handles 0, 1, 2, ...
    lent: tuple[str, ...] = ()
    notes_caught: bool = False


class Call(Message, frozen=True):
    """Call a function, by name or by handle, on `(args, kwargs)`. Either side may send it."""

    target: Line | int
    arguments: Packed
    instrument: Line = ""
    begin: Begin | None = None


class Reply(Message, frozen=True):
    """The answer to a `Call`."""

    value: Packed | None
    error: Error | None = None
    printed: Text = ""
    changed_inputs: bool = False
    forbidden: Line = ""
    # The error came from a lack of memory, space or processes, which later calls would suffer from too.
    exhausted: bool = False
    caught: Annotated[tuple[Error, ...], Meta(max_length=MAX_CAUGHT)] = ()


class Exiting(Message, frozen=True):
    """The process cannot go on. The reason completes "It ..."."""

    reason: Line


ToChild: TypeAlias = FileChunk | Load | Renew | Call | Reply
FromChild: TypeAlias = NeedsLibraries | Running | Loaded | Ready | Call | Reply | Exiting
