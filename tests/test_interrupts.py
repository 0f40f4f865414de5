import signal
from contextlib import suppress

import pytest

from grader.interrupts import held_back


def test_an_interrupt_gets_past_code_that_would_swallow_it():
    with pytest.raises(KeyboardInterrupt), held_back(), suppress(BaseException):
        signal.raise_signal(signal.SIGINT)
