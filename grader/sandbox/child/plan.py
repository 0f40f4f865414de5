"""The settings that a submission's process is started with."""

from msgspec import Struct

from grader.sheet.outline import Limits


class Plan(Struct, frozen=True):
    limits: Limits
    # The highest memory limit of any exercise.
    most_memory_mb: float
    # The folder with the sheet's public data.
    data: str
    readable: tuple[str, ...]
    # The name of a kind of confinement.
    tier: str
    # Whether it is safe for the process to fork.
    forks: bool
    # Set in a self-check: refuse other packages, and whatever else the autograder's confinement would deny.
    simulated_packages: tuple[str, ...] | None = None
    # The libraries that the server imports before it forks. None for a fresh interpreter, which has no server.
    preload: tuple[str, ...] | None = ()
