"""Notes the errors that a submission's own code catches, and the warning that pandas gives in place of one."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import FrameType
from typing import Any

from grader.sandbox.child.errors import SOURCES, describe_error
from grader.sandbox.protocol.messages import MAX_CAUGHT, Error
from grader.sheet.instruments import tracing


@contextmanager
def noting(caught: list[Error], traces: bool = True) -> Iterator[None]:
    """Only if it `traces` does it see errors. That slows the code down."""

    def note(error: BaseException) -> None:
        if len(caught) < MAX_CAUGHT and (found := describe_error(error)) not in caught:
            caught.append(found)

    def inside(frame: FrameType, event: str, argument: Any) -> object:
        if event == "exception" and not isinstance(argument[1], StopIteration | GeneratorExit):
            note(argument[1].with_traceback(argument[2]))
        return inside

    def enter(frame: FrameType, event: str, argument: object) -> object:
        frame.f_trace_lines = False
        return inside if frame.f_code.co_filename in SOURCES else None

    with warnings.catch_warnings(), tracing(enter) if traces else nullcontext():
        warnings.filterwarnings("default", "A value is being set on a copy")
        vars(warnings)["showwarning"] = lambda message, *rest: note(message)
        yield
