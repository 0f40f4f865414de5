import os

import pytest

from grader.parallel import spread
from grader.sandbox.host.launch import can_fork


@pytest.mark.skipif(not can_fork(), reason="without fork, the workers are threads")
@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("exit_code", [0, 1])
def test_only_the_items_that_kill_their_worker_are_lost(jobs, exit_code):
    def work(n):
        return os._exit(exit_code) if n in (0, 4, 5, 19) else n

    results = spread(work, range(20), jobs, lambda n: 100 + n)
    assert sorted(results) == [1, 2, 3, *range(6, 19), 100, 104, 105, 119]
