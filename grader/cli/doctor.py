"""`grade doctor`."""

import platform
import sys

from click import command

from grader.cli.console import say

_LIBRARIES = ["sheet-grader", "numpy", "scipy", "matplotlib", "ipython", "nbformat", "nbconvert"]


@command()
def doctor() -> None:
    """Show the confinement in force and the library versions."""
    from importlib.metadata import version

    from grader.autograde.confined import findings, remedy
    from grader.sandbox.child.plan import Plan
    from grader.sandbox.host.launch import best_launcher, can_fork
    from grader.sandbox.isolation.readable import readable_paths
    from grader.sheet.outline import Limits

    say(f"Python {platform.python_version()} on {platform.system()} {platform.release()}, {platform.machine()}")
    say(", ".join(f"{name} {version(name)}" for name in _LIBRARIES))
    limits = Limits()
    with best_launcher() as launcher:
        plan = Plan(limits, limits.memory_mb, "", readable_paths([], []), "none", can_fork())
        tried = list(findings(launcher, plan, [], []))
    say("\nWhat a test submission could do under each kind of confinement:")
    for finding in tried:
        say(f"  {'✓' if finding.holds else '✗'} {finding}", colour="green" if finding.holds else "yellow")
    if (best := next((finding for finding in tried if finding.holds), None)) is None:
        say(f"\nNone is in force, so `grade batch` will refuse. {remedy()} A self-check needs none.", colour="red")
        sys.exit(1)
    say(f"\nIn force for `grade batch`: {best.tier}", bold=True)
    say(
        f"Default limits: {limits.seconds:g} s an exercise, {limits.memory_mb:g} MB of memory, "
        f"{limits.scratch_mb:g} MB of files, {limits.processes} processes and threads"
    )
