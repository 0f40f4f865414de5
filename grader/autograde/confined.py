"""Sets up an autograder for strangers' code, under the first tier that passes the canary's test."""

import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from grader.autograde.autograder import Autograder, make_plan
from grader.course import Course
from grader.errors import UserError
from grader.machine import check_disk, check_limits
from grader.sandbox.child.plan import Plan
from grader.sandbox.host.canary import Finding, tiers, try_tier
from grader.sandbox.host.launch import Launcher
from grader.sandbox.isolation.readable import readable_paths
from grader.sandbox.isolation.tiers import UNCONFINED
from grader.sheet.answer_key import AnswerKey

_REMEDIES = {
    "linux": "It needs Linux 5.13 or newer with either user namespaces or Landlock, and libseccomp.",
    "darwin": "Grade in a Linux virtual machine.",
    "win32": "Windows cannot confine files, so grade in WSL2.",
}


def confined_autograder(
    key: AnswerKey, launcher: Launcher, course: Course, private: list[Path], sandbox: bool, run_all: bool = False
) -> Autograder:
    """Raises `UserError` if no tier holds. Without `sandbox`, submissions run unconfined."""
    packages = list(key.sheet.packages)
    plan = make_plan(key, launcher, readable_paths(packages, [*course.private_paths, *private]))
    check_limits(plan.limits.scratch_mb, plan.most_memory_mb)
    secrets = [course.sheet_folder(key.sheet.name) / "sheet.toml"]
    tried = []
    for finding in findings(launcher, plan, secrets, packages, sandbox):
        if finding.holds or not (sandbox or finding.failure):
            if absent := " ".join(finding.absent_packages):
                raise UserError(
                    f"Answers to {key.sheet.name} may rely on {absent}, which is not installed here. "
                    f"Install it beside the grader: {sys.executable} -m pip install {absent}"
                )
            return Autograder(key, launcher, replace(plan, tier=finding.tier), run_all)
        tried.append(f"\n  {finding}")
    check_disk(launcher.root, plan.limits.scratch_mb)
    if not sandbox:
        raise UserError(f"Submissions cannot be started on this machine:{''.join(tried)}")
    raise UserError(
        f"Submissions cannot be confined on this machine, so they could reach your files.{''.join(tried)}\n"
        f"{remedy()} To run them unconfined anyway, add --no-sandbox."
    )


def remedy() -> str:
    """What to tell a user whose system offers no confinement."""
    return _REMEDIES.get(sys.platform, _REMEDIES["darwin"])


def findings(
    launcher: Launcher, plan: Plan, secrets: list[Path], packages: list[str], sandbox: bool = True
) -> Iterator[Finding]:
    """Runs the canary under each tier in turn, strongest first."""
    for tier in tiers() if sandbox else [UNCONFINED.name]:
        yield try_tier(launcher, plan, tier, secrets, packages)
