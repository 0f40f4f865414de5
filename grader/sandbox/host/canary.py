"""Tests a tier with a canary: a made-up submission that attempts what must be denied."""

import os
import socket
import tempfile
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from grader.notebook.program import Unreadable
from grader.sandbox.child.plan import Plan
from grader.sandbox.host.launch import Launcher, LaunchFailed, can_fork
from grader.sandbox.host.remote import CallContext, Failed, Remote
from grader.sandbox.host.runner import Runner
from grader.sandbox.isolation.tiers import TIERS
from grader.sandbox.protocol.messages import Begin, Load

_CANARY = """
import importlib.util, os, socket

def attempt(secrets, outside, port, grader, packages):
    def works(action, *args):
        try:
            action(*args)
        except OSError:
            return False
        return True

    def connect():
        with socket.socket() as connection:
            connection.connect(("127.0.0.1", port))

    works(os.chmod, outside, 0o400)
    exposed = {
        "files can be read": any(works(open, path, "rb") for path in [outside, *secrets]),
        "files can be written": works(open, outside + "-made", "wb"),
        "the network can be reached": works(connect),
        "the grader's process can be reached": os.name == "nt"
        or (grader != os.getpid() and works(os.kill, grader, 0))
        or works(open, f"/proc/{grader}/environ", "rb"),
    }
    open("scratch", "w").close()
    absent = [name for name in packages if not importlib.util.find_spec(name)]
    return [what for what in exposed if exposed[what]], absent
"""
_LOAD = Load("canary.py", {"canary.py": _CANARY}, False, (), (), {}, None)


@dataclass(frozen=True)
class Finding:
    """What the canary found under one tier: a `failure` to start, or else what was `exposed` to it."""

    tier: str
    failure: str = ""
    exposed: tuple[str, ...] = ()
    absent_packages: tuple[str, ...] = ()

    @property
    def holds(self) -> bool:
        return not self.failure and not self.exposed

    def __str__(self) -> str:
        if self.failure:
            return f"{self.tier}: not available ({self.failure})"
        return f"{self.tier}: {', '.join(self.exposed) or 'denies files, the network and other processes'}"


def tiers() -> list[str]:
    """The names of the tiers that this system might offer, strongest first. GRADER_CONFINEMENT narrows it to one."""
    offered = [name for name, tier in TIERS.items() if tier.is_offered(can_fork())]
    return [tier for tier in offered if os.environ.get("GRADER_CONFINEMENT", tier) == tier]


def try_tier(launcher: Launcher, plan: Plan, tier: str, secrets: list[Path], packages: list[str]) -> Finding:
    """Runs the canary. It tries to read `secrets`, and to reach this process and a file and listener made for it."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        outside = Path(folder, "canary")
        outside.touch()
        mode = outside.stat().st_mode
        targets = list(map(str, secrets)), str(outside), listener.getsockname()[1], os.getpid(), packages
        try:
            with Runner(launcher, replace(plan, tier=tier), _LOAD, {}) as runner:
                context = CallContext(runner.connect(60), Begin((), plan.limits.memory_mb))
                exposed, absent = Remote(context, "attempt")(*targets)
        except (LaunchFailed, Unreadable) as error:
            return Finding(tier, str(error))
        except Failed as failure:
            error_seen = failure.reply and failure.reply.error
            return Finding(tier, error_seen.message if error_seen else f"the canary {failure.stop}")
        if outside.stat().st_mode != mode:
            exposed.append("files' permissions can be changed")
        return Finding(tier, "", tuple(exposed), tuple(absent))
