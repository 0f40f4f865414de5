"""`check()`, which students call from a running notebook or from their module."""

import os
import sys
from pathlib import Path

from grader.errors import UserError


def check(*names: str) -> None:
    """Checks these exercises, or all, as the cells that have been run define them.

    The cells run again in a separate process, as they will when marked, and "cell 7" is the one numbered [7].
    """
    if os.environ.get("GRADER_WORKER"):
        return
    from grader.handout.gather import gather
    from grader.handout.public_key import find_handout
    from grader.handout.self_check import check_work, find_student_work
    from grader.notebook.program import Cell, Program
    from grader.notebook.work import Work
    from grader.reports import terminal
    from grader.sandbox.host.launch import best_launcher

    caller = sys._getframe(1).f_globals
    try:
        if "In" in caller and "get_ipython" in caller:
            handout = find_handout(Path.cwd())
            history = caller["get_ipython"]().history_manager.input_hist_raw[1:]
            program = Program("notebook.ipynb", True, tuple(Cell("code", source, [], {}) for source in history))
            work = Work(gather([program], handout.folder, handout), (program,), is_history=True)
        else:
            file = Path(caller["__file__"]) if "__file__" in caller else None
            handout = find_handout(file.parent if file else Path.cwd(), Path.cwd())
            work = find_student_work(handout, file)
        with best_launcher() as launcher:
            result = check_work(launcher, handout.key, work, [getattr(name, "__name__", name) for name in names])
        lines = terminal.progress(handout.key.sheet, result) if not names else []
        lines += terminal.explanations(result) if names else terminal.first_failure(result)
    except UserError as error:
        lines = [terminal.Line(str(error))]
    print("\n".join(line.text for line in lines))
