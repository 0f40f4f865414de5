"""Maps a function over items in parallel, and survives the death of a worker."""

import _thread
import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import closing
from typing import Any, TypeVar

from grader.errors import UserError
from grader.sandbox.host.launch import can_fork
from grader.sandbox.host.threads import use_batch_scheduling

T = TypeVar("T")
R = TypeVar("R")

# Set in each forked worker. It is inherited rather than sent, because a key holds closures.
_task: Callable[[int], Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    work: Callable[[T], R], items: Sequence[T], jobs: int, lost: Callable[[T], R], threads: bool = False
) -> Generator[R, None, None]:
    """Yields `work(item)` for each item, as they finish. An item that kills its worker yields `lost(item)`.

    The workers are forks, or threads if `threads` is set or forking is unsafe.
    """
    waiting = dict.fromkeys(range(len(items)))
    suspects, forks = 0, can_fork() and not threads
    while waiting:
        # After a loss, the items that may have been under way run one by one, which finds the culprit.
        batch = list(waiting)[: 1 if suspects else None]
        try:
            with closing(_run(lambda n: work(items[n]), batch, jobs, forks)) as results:
                for n, result in results:
                    del waiting[n]
                    yield result
        except BrokenExecutor:
            if not suspects:
                suspects = jobs + 1
            else:
                del waiting[batch[0]]
                yield lost(items[batch[0]])
        suspects = max(suspects - 1, 0)


def in_fresh_worker(function: Callable[[T], R], argument: T) -> R:
    """For a caller with threads: the worker is a new interpreter, which can fork and use signals safely."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _watch_parent) as pool:
        try:
            return pool.submit(function, argument).result()
        except BrokenExecutor:
            raise UserError("The grader's process died, perhaps for want of memory. Try again.") from None


def _run(task: Callable[[int], R], numbers: list[int], jobs: int, forks: bool) -> Generator[tuple[int, R], None, None]:
    """Runs the tasks in one pool, which a dead worker breaks. No forked worker outlives this generator."""
    pool: Executor
    jobs = min(jobs, len(numbers))
    others = set(multiprocessing.active_children())
    if forks:
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _become_worker, (task,))
    else:
        pool = ThreadPoolExecutor(jobs)
    try:
        futures = {pool.submit(_run_task if forks else task, n): n for n in numbers}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown(wait=forks, cancel_futures=True)


def _become_worker(task: Callable[[int], Any]) -> None:
    global _task
    _task = task
    gc.freeze()  # Collecting would copy every page that it shares with its parent.
    use_batch_scheduling()
    _watch_parent()


def _watch_parent() -> None:
    """Ctrl-C is left to the parent, and the worker ends with it. `threading` does not count this idle thread."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _thread.start_new_thread(_exit_with_parent, ())


def _run_task(number: int) -> Any:
    return _task(number)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
