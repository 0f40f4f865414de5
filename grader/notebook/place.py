"""A position in a submission."""

from typing import Annotated

from msgspec import Meta, Struct

MAX_LINE = 500
# Text from a submission's process, which is refused if it is longer.
Line = Annotated[str, Meta(max_length=MAX_LINE)]


class Place(Struct, frozen=True):
    """The source is "cell 7" or a file's name."""

    source: Line
    line: int
    column: int = 0

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}"
