"""Marks on the workers of a Dask cluster. Each is sent the sheet and the submission, and needs no shared disk."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from grader.course import Course
from grader.key import Key, build_key
from grader.marking.cache import own_code
from grader.marking.confined import confined_marker
from grader.marking.marker import Marker
from grader.refusal import Refusal
from grader.result import Result
from grader.sandbox.launch import best_launcher
from grader.sheet.loading import blame_author, load_reference
from grader.sheet.settings import CourseSettings
from grader.submission.work import Work

_CONNECT_SECONDS = 10
_setting_up = threading.Lock()


@dataclass(frozen=True)
class Order:
    """All that a worker needs in order to build the same marker."""

    sheet: str
    files: tuple[tuple[str, bytes], ...]
    secret_seed: str
    timeout: float | None
    sandbox: bool
    run_all: bool
    private: tuple[Path, ...]
    software: tuple[str, ...]


@dataclass(frozen=True)
class Cluster:
    key: Key
    client: Any
    order: Any
    tier: str
    slots: int

    def mark(self, work: Work) -> Result:
        result: Result = self.client.submit(_mark, self.order, work, pure=False).result()
        return result


@contextmanager
def cluster(
    address: str, key: Key, course: Course, timeout: float | None, sandbox: bool, run_all: bool
) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise Refusal('--scheduler needs Dask. Install the grader with its extra: pip install ".[cluster]"') from None
    name, folder = key.sheet.name, course.sheet_folder(key.sheet.name)
    files = tuple((p.relative_to(folder).as_posix(), p.read_bytes()) for p in sorted(folder.rglob("*")) if p.is_file())
    order = Order(
        name, files, course.secret_seed(name), timeout, sandbox, run_all, (*course.private_paths,), _software()
    )
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(f"No Dask scheduler answers at {address} ({error}). Start it, or check the address.") from None
    with client:
        # As a task's result, the order is sent once, and made again if its worker is lost.
        shared = client.submit(replace, order)
        try:
            tier = client.submit(_tier, shared).result()
        except ImportError as error:
            raise Refusal(f"The workers lack the grader ({error}). Install it there too.") from None
        yield Cluster(key, client, shared, tier, max(sum(client.nthreads().values()), 1))


def _software() -> tuple[str, ...]:
    return own_code(), *map(version, ["numpy", "scipy", "matplotlib"])


def _tier(order: Order) -> str:
    with _setting_up:
        return _marker(order).plan.tier


def _mark(order: Order, work: Work) -> Result:
    with _setting_up:
        marker = _marker(order)
    with blame_author(marker.launcher.root, "on a worker"):
        return marker.mark(work)


@cache
def _marker(order: Order) -> Marker:
    """It lasts as long as the worker. Its server then removes the folder, and the solutions with it."""
    if order.software != _software():
        raise Refusal("A worker has another version of the grader, NumPy, SciPy or matplotlib. Install the same ones.")
    launcher = best_launcher()
    course = Course(Path(tempfile.mkdtemp(dir=launcher.root)), CourseSettings())
    for name, content in order.files:
        path = course.folder / "reference" / order.sheet / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    key = build_key(load_reference(course.sheet_folder(order.sheet)), order.secret_seed)
    key = replace(key, sheet=key.sheet.with_timeout(order.timeout)) if order.timeout else key
    return confined_marker(key, launcher, course, list(order.private), order.sandbox, order.run_all)
