"""Runs a submission's top level, statement by statement, and keeps track of its answers."""

import ast
import builtins
import gc
import linecache
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.protocol.messages import (
    MAX_NAMES,
    MAX_PROBLEMS,
    MAX_TEXT,
    Definition,
    Dying,
    Error,
    Load,
    Loaded,
    Message,
    Problem,
    Running,
    Wants,
)
from grader.submission.program import read_program, stem
from grader.submission.statements import Statement, statements
from grader.worker.errors import SOURCES, describe_error, is_exhaustion, tidy
from grader.worker.libraries import libraries_for
from grader.worker.shell import Shell
from grader.worker.slicing import slice_for
from grader.worker.supervision import Interrupted, Supervised

_UNBOUND = object()


@dataclass(frozen=True)
class Answer:
    """What a graded name stands for, and the statement that made it."""

    value: object
    statement: Statement
    is_stub: bool
    is_borrowed: bool
    replaces_another: bool


class Loader:
    """Also an import hook, so that the submission's helper modules load in the same forgiving way."""

    def __init__(self, request: Load, root: Path, send: Callable[[Message], None]) -> None:
        self.module = ModuleType("__main__" if request.is_notebook else "submission")
        self._request = request
        self._root = root
        self._send: Callable[[Message], None] | None = send
        self._stopped = dict(request.stopped)
        self._answers: dict[ModuleType, dict[str, Answer]] = {}
        self._problems: dict[Statement, Problem] = {}
        self._running: list[Statement] = []
        self._files_being_run: list[Path] = []

    def load(self, preloaded: tuple[str, ...] | None) -> Loaded | Wants:
        gc.disable()  # Syntax trees are many objects, and none is garbage.
        self.module.__file__ = str(self._root / self._request.main)
        sys.modules[self.module.__name__] = self.module
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        shell = Shell(self._run_file)
        vars(builtins).update(get_ipython=lambda: shell, display=lambda *shown, **options: print(*shown))
        everything = _statements(self._request.sources)
        main = self._root / self._request.main
        helpers = [path for path in self._root.rglob("*") if stem(path.name) and path != main and path.is_file()]
        chosen, stateful = self._choose(everything, bool(helpers))
        code = [statement.code for statement in chosen] + [path.read_text("latin-1") for path in helpers]
        wanted = tuple(name for name in libraries_for(code) if name not in sys.modules)
        if preloaded is not None and not set(wanted) <= set(preloaded):
            return Wants(wanted)
        gc.freeze()
        gc.enable()
        self._run_all([statement for statement in everything if statement in chosen], self.module)
        answers = self._answers.get(self.module, {})
        for name, alias in self._request.aliases.items():
            if alias in answers:
                answers[name] = answers.pop(alias)
                vars(self.module)[name] = answers[name].value
        self._send = None
        return Loaded(
            {name: _definition(answer) for name, answer in answers.items()},
            # Syntax errors come first, so that a long run of failing experiments cannot crowd them out.
            tuple(sorted(self._problems.values(), key=lambda p: p.kind != "syntax")[:MAX_PROBLEMS]),
            tuple(map(tidy, {name: None for statement in everything for name in statement.binds}))[:MAX_NAMES],
            tuple(statement.place for statement in everything if statement not in chosen)[:MAX_NAMES],
            tuple(sorted(stateful))[:MAX_NAMES],
        )

    @property
    def namespaces(self) -> list[dict[str, Any]]:
        return [vars(module) for module in dict.fromkeys([self.module, *self._answers])]

    def _choose(self, everything: list[Statement], has_helpers: bool) -> tuple[set[Statement], set[str]]:
        if (graded := self._request.needed_for) is None:
            return set(everything), {*self._request.functions, *self._request.answers}
        aliases = self._request.aliases
        found = slice_for([*graded, *aliases.values()], everything, has_helpers)
        chosen = found.needed | {statement for statement in everything if isinstance(statement.node, SyntaxError)}
        return chosen, {name for name in graded if found.stateful & {name, aliases.get(name)}}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and isinstance(spec.loader, SourceFileLoader):
            file = Path(os.path.normpath(spec.loader.path))
            if file.is_relative_to(self._root):
                vars(spec.loader)["exec_module"] = lambda module: self._run_all(self._read(file), module)
        return spec

    def _read(self, path: Path) -> list[Statement]:
        name = Path(os.path.relpath(path, self._root)).as_posix()
        return _statements(read_program(name, path.read_bytes()).sources(is_main=False))

    def _run_file(self, path: Path) -> None:
        if path not in self._files_being_run:
            self._files_being_run.append(path)
            try:
                self._run_all(self._read(path), self.module)
            finally:
                self._files_being_run.pop()

    def _run_all(self, chosen: list[Statement], module: ModuleType) -> None:
        failed = [statement for statement in chosen if not self._run(statement, module)]
        # Cells may stand in another order than they were run in.
        while retry := next((s for s in failed if self._came_too_early(s, module)), None):
            missing = self._problems.pop(retry).error.missing_name
            if self._run(retry, module) or self._problems[retry].error.missing_name == missing:
                failed.remove(retry)

    def _came_too_early(self, statement: Statement, module: ModuleType) -> bool:
        problem = self._problems[statement]
        if problem.error.missing_name not in vars(module) or not problem.binds:
            return False
        stubs = {name for name, answer in self._answers[module].items() if answer.is_stub}
        return all(name in stubs or name not in vars(module) for name in problem.binds)

    def _run(self, statement: Statement, module: ModuleType) -> bool:
        if isinstance(statement.node, SyntaxError):
            return self._fail(statement, "syntax", describe_error(statement.node))
        if reason := self._stopped.get(statement.place):
            return self._fail(statement, "stopped", Error("", reason))
        if not statement.is_plain_definition:
            self._announce(statement)
        self._running.append(statement)
        with Supervised() as run:
            exec(statement.compiled, vars(module))
        self._running.pop()
        if self._send and run.error and is_exhaustion(run.error):
            self._send(Dying(tidy(f"used up its memory, space or processes ({type(run.error).__name__})")))
            os._exit(1)
        if self._running:
            self._announce(self._running[-1])
        self._keep_answers(statement, module)
        if isinstance(run.error, Interrupted):
            return self._fail(statement, "stopped", Error("", "ran out of time"))
        if run.error:
            kind = "syntax" if isinstance(run.error, SyntaxError) else "error"
            return self._fail(statement, kind, describe_error(run.error))
        return True

    def _announce(self, statement: Statement) -> None:
        if self._send:
            self._send(Running(statement.place))

    def _fail(self, statement: Statement, kind: Any, error: Error) -> bool:
        line = linecache.getline(statement.place.source, statement.place.line).strip()
        binds = tuple(map(tidy, statement.binds[:MAX_NAMES]))
        self._problems[statement] = Problem(kind, statement.place, tidy(line), error, binds)
        return False

    def _keep_answers(self, statement: Statement, module: ModuleType) -> None:
        """Notes each graded name that the statement bound, and undoes what would lose an answer."""
        namespace, answers = vars(module), self._answers.setdefault(module, {})
        for name in (*self._request.functions, *self._request.answers, *self._request.aliases.values()):
            value, old = namespace.get(name, _UNBOUND), answers.get(name)
            if value is (old.value if old else _UNBOUND):
                continue
            others = [found[name] for found in self._answers.values() if name in found]
            origin = next((other for other in others if other.value is value and callable(value)), None)
            new = Answer(
                value,
                origin.statement if origin else statement,
                origin.is_stub if origin else statement.is_stub or value is None or value is ...,
                bool(self._files_being_run) or isinstance(statement.node, ast.Import | ast.ImportFrom),
                bool(old and not old.is_stub),
            )
            if old and (value is _UNBOUND or self._would_lose(name, old, new)):
                namespace[name] = old.value
            else:
                answers[name] = new

    def _would_lose(self, name: str, old: Answer, new: Answer) -> bool:
        if old.is_stub:
            return False
        is_result = not callable(new.value) or new.statement.calls_what_it_binds(name)
        if is_result and name in self._request.functions and callable(old.value):
            return True
        return new.is_stub or (new.is_borrowed and not old.is_borrowed)


def _statements(sources: dict[str, str]) -> list[Statement]:
    for source, text in sources.items():
        SOURCES.add(source)
        linecache.cache[source] = len(text), None, [f"{line}\n" for line in text.split("\n")], source
    return [statement for source, text in sources.items() for statement in statements(source, text)]


def _definition(answer: Answer) -> Definition:
    return Definition(
        "stub" if answer.is_stub else "function" if callable(answer.value) else "value",
        answer.statement.place,
        tidy(answer.statement.code, MAX_TEXT),
        answer.replaces_another,
    )
