import re
import signal
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from tests.support import GRADE


@dataclass
class Server:
    process: subprocess.Popen
    address: str

    def stop(self):
        """As with Ctrl-C."""
        self.process.send_signal(signal.SIGINT)
        said, errors = self.process.communicate(timeout=120)
        assert (self.process.returncode, errors) == (0, ""), said + errors


@pytest.fixture
def serve():
    """Starts `grade mark` on an inbox."""

    def serve(inbox):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        process = stack.enter_context(subprocess.Popen([*GRADE, "mark", inbox, "--no-browser"], **pipes))
        stack.callback(process.kill)
        for line in process.stdout:
            if address := re.search(r"page is at (\S+)", line):
                return Server(process, address[1])
        pytest.fail(process.stderr.read())

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def tab(browser):
    """Opens an address in a new tab. A script's error fails the test."""
    errors = []

    def tab(address):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    with browser.new_context() as context:
        yield tab
    assert errors == []
