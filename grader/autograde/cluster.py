"""Marks on the workers of a Dask cluster. Each is sent the sheet and the submission, and needs no shared disk."""

import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from grader.autograde.autograder import Autograder
from grader.autograde.cache import own_code
from grader.autograde.confined import confined_autograder
from grader.autograde.result import Result
from grader.course import Course
from grader.errors import UserError
from grader.notebook.work import Work
from grader.sandbox.host.launch import best_launcher
from grader.sheet.answer_key import AnswerKey, build_key
from grader.sheet.loading import blame_author, load_reference
from grader.sheet.settings import CourseSettings

_CONNECT_SECONDS = 10
_QUIET_SECONDS = 3
# A worker's autograder for each batch, and None once that is over.
_autograders: dict[str, Autograder | None] = {}
_setting_up = threading.Lock()


@dataclass(frozen=True)
class Order:
    """All that a worker needs in order to build the same autograder."""

    batch: str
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
    key: AnswerKey
    client: Any
    order: Any
    tier: str
    slots: int

    def mark(self, work: Work) -> Result:
        result: Result = _outcome(self.client, self.client.submit(_mark, self.order, work, pure=False))
        return result


@contextmanager
def cluster(
    address: str, key: AnswerKey, course: Course, timeout: float | None, sandbox: bool, run_all: bool
) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise UserError('--scheduler needs Dask. Install the grader with its extra: pip install ".[cluster]"') from None
    name, folder = key.sheet.name, course.sheet_folder(key.sheet.name)
    files = tuple((p.relative_to(folder).as_posix(), p.read_bytes()) for p in sorted(folder.rglob("*")) if p.is_file())
    seed, private = course.secret_seed(name), tuple(course.private_paths)
    order = Order(uuid4().hex, name, files, seed, timeout, sandbox, run_all, private, _software())
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address} ({error}). Start it, or check the address.") from None
    with client:
        # As a task's result, the order is sent once, and made again if its worker is lost.
        shared = client.submit(replace, order)
        try:
            try:
                tier = _outcome(client, client.submit(_tier, shared))
            except ImportError as error:
                raise UserError(f"The workers lack the grader ({error}). Install it there too.") from None
            yield Cluster(key, client, shared, tier, max(sum(client.nthreads().values()), 1))
        finally:
            with suppress(OSError, ImportError):
                client.run(_finish, order.batch, on_error="ignore")


def _outcome(client: Any, future: Any) -> Any:
    """Workers may be on their way, as from a queue, so the lack of them is no error."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_QUIET_SECONDS)
        if not future.done() and not client.nthreads():
            _warn_once("The scheduler has no workers. Grading goes on as soon as one joins.")
    return future.result()


_warn_once = cache(logging.getLogger(__name__).warning)


def _software() -> tuple[str, ...]:
    return own_code(), *map(version, ["numpy", "scipy", "matplotlib"])


def _tier(order: Order) -> str:
    return _autograder(order).plan.tier


def _mark(order: Order, work: Work) -> Result:
    autograder = _autograder(order)
    with blame_author(autograder.launcher.root, "on a worker"):
        return autograder.mark(work)


def _autograder(order: Order) -> Autograder:
    with _setting_up:
        if order.batch not in _autograders:
            _autograders[order.batch] = _set_up(order)
        if (autograder := _autograders[order.batch]) is None:
            raise UserError("The batch is over.")
        return autograder


def _finish(batch: str) -> None:
    """Removes the solutions from this worker's disk. If the worker ends first, its warm server does that."""
    with _setting_up, ExitStack() as stack:
        if autograder := _autograders.get(batch):
            stack.push(autograder.launcher)
        _autograders[batch] = None


def _set_up(order: Order) -> Autograder:
    if order.software != _software():
        raise UserError(
            "A worker has another version of the grader, NumPy, SciPy or matplotlib. Install the same ones."
        )
    with ExitStack() as unless_ready:
        launcher = unless_ready.enter_context(best_launcher())
        course = Course(Path(tempfile.mkdtemp(dir=launcher.root)), CourseSettings())
        for name, content in order.files:
            path = course.folder / "reference" / order.sheet / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        key = build_key(load_reference(course.sheet_folder(order.sheet)), order.secret_seed)
        key = replace(key, sheet=key.sheet.with_timeout(order.timeout)) if order.timeout else key
        autograder = confined_autograder(key, launcher, course, list(order.private), order.sandbox, order.run_all)
        unless_ready.pop_all()
    return autograder
