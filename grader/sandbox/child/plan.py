"""The terms on which a submission's process runs."""

from typing import Literal

from msgspec import Struct

from grader.sheet.outline import Limits

Tier = Literal["namespaces", "landlock", "sandbox-exec", "none"]


class Plan(Struct, frozen=True):
    limits: Limits
    most_memory_mb: float
    data: str
    readable: tuple[str, ...]
    tier: Tier
    forks: bool
    # Set in a self-check: refuse other packages, and whatever else the marker's confinement would deny.
    simulated_packages: tuple[str, ...] | None = None
    # None in a fresh interpreter, which nobody can import libraries for.
    preload: tuple[str, ...] | None = ()
