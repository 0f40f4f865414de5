"""Runs `grade` in a fork of a process that has imported it already, since the imports take most of a command's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from grader.cli.main import main
from grader.sandbox.host.launch import can_fork
from tests.support import grade

PRELOADED = [
    "tests.forked",
    "grader.pipeline",
    "grader.cli.course",
    "grader.reports.listing",
    "grader.web.marking",
    "grader.publish.workbook",
]


def forked_grade(*args, cwd=None, **environment):
    """Like `tests.support.grade`."""
    if not can_fork():
        return grade(*args, cwd=cwd, **environment)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = context.Process(
            target=become_grade, args=([*map(str, args)], cwd or Path.cwd(), os.environ | environment, outputs)
        )
        process.start()
        process.join(600)
        process.kill()
        return subprocess.CompletedProcess(
            args, process.exitcode, *(path.read_text(encoding="utf-8") for path in outputs)
        )


def become_grade(arguments, cwd, environment, outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    main()
