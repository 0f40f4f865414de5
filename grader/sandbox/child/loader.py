"""Runs a submission's top level, statement by statement."""

import ast
import builtins
import gc
import inspect
import linecache
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from itertools import groupby
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.notebook.program import read_program
from grader.notebook.statements import Statement, statements
from grader.sandbox.child.answers import UNBOUND, Answers
from grader.sandbox.child.capture import Capture, Interrupted
from grader.sandbox.child.errors import SOURCES, describe_error, is_exhaustion, tidy
from grader.sandbox.child.history import History, Step, needs_history
from grader.sandbox.child.libraries import libraries_for
from grader.sandbox.child.own_files import OwnFiles
from grader.sandbox.child.shell import Shell
from grader.sandbox.child.slicing import slice_for
from grader.sandbox.child.tracing import recording_caught
from grader.sandbox.protocol.messages import (
    MAX_NAMES,
    MAX_PROBLEMS,
    Dependencies,
    Error,
    Exiting,
    Load,
    Loaded,
    Message,
    NeedsLibraries,
    Problem,
    Running,
)


class Loader:
    """Carries out a `Load`. A statement that fails is noted as a `Problem`, and the rest still runs."""

    def __init__(self, request: Load, root: Path, send: Callable[[Message], None]) -> None:
        self.module = ModuleType("__main__" if request.is_notebook or request.as_script else "__submission__")
        self._request = request
        self._root = root
        self._send: Callable[[Message], None] | None = send
        self._stopped, self._omitted = dict(request.stopped), set(request.omitted)
        self._graded = (*request.functions, *request.answers, *request.aliases.values())
        self._answers = Answers(request.functions, self._graded, keeps_own=not request.as_jupyter)
        self._files = OwnFiles(root, root / request.main, lambda path, module: self._run_all(self._read(path), module))
        self._shell = Shell(self._run_file)
        self._problems: dict[Statement, Problem] = {}
        self._steps: list[Step] = []
        self._once_code: set[str] = set()
        self._running: list[Statement] = []
        self._files_being_run: list[Path] = []
        # The last statement of each cell, with the cell's execution count. The cells in which something has failed.
        self._cell_ends: dict[Statement, int] = {}
        self._broken_cells: set[str] = set()

    def load(self, preloaded: tuple[str, ...] | None) -> Loaded | NeedsLibraries:
        gc.disable()  # Syntax trees are many objects, and none is garbage.
        request, main = self._request, self._root / self._request.main
        self.module.__file__ = str(main)
        sys.modules[self.module.__name__] = self.module
        everything = _statements(request.sources, None if request.is_notebook else main)
        chosen, stateful = self._choose(everything)
        helpers = [path for path in self._files.helpers if ".ipynb" not in path.name]
        code = [statement.code for statement in chosen] + [path.read_text("latin-1") for path in helpers]
        wanted = tuple(name for name in libraries_for(code) if name not in sys.modules)
        if preloaded is not None and not set(wanted) <= set(preloaded):
            return NeedsLibraries(wanted)
        self._files.install(self.module, request.is_notebook)
        self._shell.install()
        if request.is_notebook:
            cells = groupby(everything, lambda statement: statement.place.source)
            self._cell_ends = {[*cell][-1]: count for count, (_, cell) in enumerate(cells, 1)}
        gc.freeze()
        gc.enable()
        self._run_all([statement for statement in everything if statement in chosen], self.module)
        self._send = None
        skipped = [statement for statement in everything if statement not in chosen]
        contexts = self._contexts()
        answers = self._answers.by_module[self.module]
        for name, alias in request.aliases.items():
            if alias in answers:
                answers[name] = answers.pop(alias)
                vars(self.module)[name] = answers[name].value
                contexts[name] = contexts.get(alias, Dependencies())
        return Loaded(
            {name: answer.definition() for name, answer in answers.items()},
            # Syntax errors come first, so that a long run of failing experiments cannot crowd them out.
            tuple(sorted(self._problems.values(), key=lambda p: p.kind != "syntax")[:MAX_PROBLEMS]),
            tuple(map(tidy, {name: None for statement in everything for name in statement.binds}))[:MAX_NAMES],
            tuple(statement.place for statement in skipped)[:MAX_NAMES],
            tuple(sorted(stateful))[:MAX_NAMES],
            contexts,
        )

    @property
    def namespaces(self) -> list[dict[str, Any]]:
        return [vars(module) for module in dict.fromkeys([self.module, *self._answers.by_module])]

    def _choose(self, everything: list[Statement]) -> tuple[set[Statement], set[str]]:
        if (graded := self._request.needed_for) is None:
            return set(everything), set(self._graded)
        aliases = self._request.aliases
        found = slice_for([*graded, *aliases.values()], everything, self._files.modules)
        chosen = found.needed | {statement for statement in everything if isinstance(statement.node, SyntaxError)}
        return chosen, {name for name in graded if found.stateful & {name, aliases.get(name)}}

    def _contexts(self) -> dict[str, Dependencies]:
        forbid, offers = self._request.forbid, self._answers.offers
        has_rivals = any(len(found) > 1 for found in offers.values())
        if not (self._problems or has_rivals or needs_history(self._steps, forbid)):
            return {}
        answers = self._answers.by_module[self.module]
        history = History(
            self._steps,
            {name: offers[self.module, name] for name in self._graded},
            {name: answer.binder for name, answer in answers.items()},
        )
        return {name: history.context(name, forbid) for name in self._graded}

    def _read(self, path: Path) -> list[Statement]:
        program = read_program(Path(os.path.relpath(path, self._root)).as_posix(), path.read_bytes())
        return _statements(program.sources(is_main=False), None if program.is_notebook else path.absolute())

    def _run_file(self, path: Path, is_interactive: bool) -> None:
        if path in self._files_being_run:
            return
        is_apart = self._request.as_jupyter and not is_interactive and path.suffix == ".py"
        module = ModuleType("__main__") if is_apart else self.module
        self._files_being_run.append(path)
        try:
            self._run_all(self._read(path), module)
        finally:
            self._files_being_run.pop()
        vars(self.module).update(vars(module))

    def _run_all(self, chosen: list[Statement], module: ModuleType) -> None:
        self._broken_cells |= {s.filename for s in chosen if isinstance(s.node, SyntaxError)}
        failed = [s for s in chosen if self._should_run(s, module) and not self._run(s, module)]
        # Cells may stand in another order than they were run in.
        while retry := next((s for s in failed if self._came_too_early(s, module)), None):
            missing = self._problems.pop(retry).error.missing_name
            if self._run(retry, module) or self._problems[retry].error.missing_name == missing:
                failed.remove(retry)

    def _should_run(self, statement: Statement, module: ModuleType) -> bool:
        """Whether to run it. Code that Jupyter would never reach may define a missing name, but replaces nothing."""
        is_in_broken_cell = statement.filename in self._broken_cells and statement.filename.startswith("<")
        if statement.place in self._omitted or (self._request.as_jupyter and is_in_broken_cell):
            return False
        if not statement.is_unreachable or self._fills_gap(statement.binds, module):
            return True
        for name in set(statement.binds).intersection(self._graded) if not statement.is_stub else ():
            self._answers.offers[module, name].append(statement)
        return False

    def _came_too_early(self, statement: Statement, module: ModuleType) -> bool:
        problem = self._problems[statement]
        is_there = problem.error.missing_name in vars(module)
        return is_there and bool(problem.binds) and self._fills_gap(problem.binds, module)

    def _fills_gap(self, names: tuple[str, ...], module: ModuleType) -> bool:
        return all(name not in vars(module) or self._answers.is_stub(module, name) for name in names)

    def _run(self, statement: Statement, module: ModuleType) -> bool:
        """Runs it, and notes in the history what it did to the names that were there."""
        namespace = vars(module)
        names = [*namespace, *vars(builtins)] if "*" in statement.binds else statement.binds
        taken = [name for name in names if not self._answers.is_stub(module, name)]
        before = {name: old for name in taken if (old := _value(name, namespace)) is not UNBOUND}
        caught: list[Error] = []
        is_try = isinstance(statement.node, ast.Try)
        may_hide_errors = is_try or ("pandas" in sys.modules and "]" in statement.code)
        with recording_caught(caught, is_try) if may_hide_errors else nullcontext():
            problem = self._execute(statement, module)
        self._answers.note(statement, module)
        # An assignment counts even if it changes nothing here, since it would once another is left out.
        sure = () if statement.is_import else set(before).difference(self._graded)
        alters = frozenset(name for name, old in before.items() if name in sure or _value(name, namespace) is not old)
        self._once_code |= {name for name in alters if _is_code(before[name])}
        clobbers = any(name in self._once_code and not _is_code(_value(name, namespace)) for name in alters)
        self._steps.append(Step(statement, module, alters, clobbers, bool(problem), tuple(caught)))
        if problem:
            line = tidy(linecache.getline(statement.filename, statement.place.line).strip())
            binds = tuple(map(tidy, statement.binds[:MAX_NAMES]))
            self._problems[statement] = Problem(problem[0], statement.place, line, problem[1], binds)
            self._broken_cells.add(statement.filename)
        return problem is None

    def _execute(self, statement: Statement, module: ModuleType) -> tuple[Any, Error] | None:
        """Runs it. Returns the kind of problem and the error, if it had one."""
        if isinstance(statement.node, SyntaxError):
            return "syntax", describe_error(statement.node)
        if reason := self._stopped.get(statement.place):
            return "stopped", Error("", reason)
        self._files.link_paths(statement.code)
        if not statement.is_inert_definition:
            self._announce(statement)
        self._running.append(statement)
        with Capture() as run:
            if inspect.iscoroutine(awaited := eval(statement.compiled, vars(module))):
                _event_loop().run_until_complete(awaited)
        self._running.pop()
        if self._send and run.error and is_exhaustion(run.error):
            self._send(Exiting(tidy(f"used up its memory, space or processes ({type(run.error).__name__})")))
            os._exit(1)
        if self._running:
            self._announce(self._running[-1])
        if isinstance(run.error, Interrupted):
            return "stopped", Error("", "ran out of time")
        if run.error:
            return "syntax" if isinstance(run.error, SyntaxError) else "error", describe_error(run.error)
        if statement in self._cell_ends and isinstance(statement.node, ast.Expr):
            self._shell.end_cell(self._cell_ends[statement])
        return None

    def _announce(self, statement: Statement) -> None:
        if self._send:
            self._send(Running(statement.place))


def _statements(sources: dict[str, str], file: Path | None) -> list[Statement]:
    """Splits the sources into statements, under the file's path or a cell name like IPython's, as libraries expect."""
    found: list[Statement] = []
    for source, text in sources.items():
        filename = str(file or f"<ipython-input-{source}>")
        SOURCES[filename] = source
        linecache.cache[filename] = len(text), None, [f"{line}\n" for line in text.split("\n")], filename
        found += statements(source, filename, text)
    return found


def _value(name: str, namespace: dict[str, Any]) -> object:
    return namespace.get(name, vars(builtins).get(name, UNBOUND))


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, ModuleType)


@cache
def _event_loop() -> Any:
    import asyncio

    return asyncio.new_event_loop()
