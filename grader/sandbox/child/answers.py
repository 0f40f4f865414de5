"""Keeps track of what each graded name stands for while the top level runs."""

import ast
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from types import ModuleType

from grader.notebook.statements import Statement
from grader.sandbox.child.errors import tidy
from grader.sandbox.protocol.messages import MAX_TEXT, Definition

UNBOUND = object()


@dataclass(frozen=True)
class Answer:
    """A graded name's value. `statement` made it, and `binder` gave it that name here, perhaps as an import."""

    value: object
    statement: Statement
    binder: Statement
    is_stub: bool
    replaces_another: bool

    @property
    def is_stray_import(self) -> bool:
        """Whether it came with an `import *` or from a library, as when a student compares with the library's."""
        return self.binder.is_import and ("*" in self.binder.binds or self.statement is self.binder)

    def definition(self) -> Definition:
        return Definition(
            "stub" if self.is_stub else "function" if callable(self.value) else "value",
            self.statement.place,
            tidy(self.statement.code, MAX_TEXT),
            self.replaces_another,
        )


class Answers:
    """Each module's answers so far. If it `keeps_own`, a stray import does not replace the student's definition."""

    def __init__(self, functions: Collection[str], names: Collection[str], keeps_own: bool) -> None:
        self._functions, self._names, self._keeps_own = functions, names, keeps_own
        self.by_module: defaultdict[ModuleType, dict[str, Answer]] = defaultdict(dict)
        # Every statement that has offered a definition of a name, whether or not that one counts.
        self.offers: defaultdict[tuple[ModuleType, str], list[Statement]] = defaultdict(list)

    def is_stub(self, module: ModuleType, name: str) -> bool:
        return name in self.by_module[module] and self.by_module[module][name].is_stub

    def note(self, statement: Statement, module: ModuleType) -> None:
        """Notes each graded name that the statement bound, and undoes what would lose an answer."""
        namespace, answers = vars(module), self.by_module[module]
        for name in self._names:
            value, old = namespace.get(name, UNBOUND), answers.get(name)
            if value is (old.value if old else UNBOUND):
                continue
            origin = self._origin(name, value, statement)
            is_stub = origin.is_stub if origin else statement.is_stub or value is None or value is ...
            new = Answer(
                value, origin.statement if origin else statement, statement, is_stub, bool(old and not old.is_stub)
            )
            is_offer = value is not UNBOUND and not is_stub and not (old and self._is_result(name, old, new))
            if is_offer:
                self.offers[module, name].append(statement)
            is_stray = self._keeps_own and new.is_stray_import and old and not old.binder.is_import
            is_displaced = is_offer and not is_stray
            if old and (value is UNBOUND or not (old.is_stub or is_displaced)):
                namespace[name] = old.value
            else:
                answers[name] = new

    def _origin(self, name: str, value: object, statement: Statement) -> Answer | None:
        """The same answer in another of the submission's modules."""
        others = [answers[name] for answers in self.by_module.values() if name in answers]
        is_shared = callable(value) or isinstance(statement.node, ast.ImportFrom)
        return next((other for other in others if other.value is value and is_shared), None)

    def _is_result(self, name: str, old: Answer, new: Answer) -> bool:
        """Whether a function was overwritten by data, or by what a call to it returned."""
        is_function = name in self._functions and callable(old.value)
        return is_function and (not callable(new.value) or new.statement.calls_what_it_binds(name))
