"""Works out from the statements that ran what each answer depends on, and which other readings to try."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from types import ModuleType
from typing import Any

from grader.notebook.statements import Statement
from grader.sandbox.child.errors import tidy
from grader.sandbox.child.slicing import changed_names, code_objects, global_names, mentioned_names
from grader.sandbox.protocol.messages import (
    MAX_CAUGHT,
    MAX_NAMES,
    MAX_PROBLEMS,
    MAX_VARIANTS,
    Dependencies,
    Error,
    Variant,
)

_MOST_DEFINITIONS = 3
_MOST_EXPERIMENTS = MAX_VARIANTS - _MOST_DEFINITIONS - 2
# A function may also import a helper that has not been seen yet.
_CATCHES = re.compile(r"^[ \t]*+(?:except\b|with .*suppress)|^[ \t]++(?:from \S+ )?import ", re.MULTILINE)
_OUTSIDE = re.compile(
    r"""(?<=["'])(?:/[A-Za-z]\w+/|~/|[A-Za-z]:[\\/])[^"'\n]{0,200}"""
    r"|\b(?:environ|getenv)(?= ?[.[(])|\bsys\.argv\b|\bargv(?=\[)|(?<![\w.])input(?=\()"
)


@dataclass(frozen=True, eq=False)
class Step:
    """One run of a statement. It `alters` names that had a value: it gives them another, or changes that one."""

    statement: Statement
    module: ModuleType
    alters: frozenset[str] = frozenset()
    # It put data where a function or a module was.
    clobbers: bool = False
    has_failed: bool = False
    caught: tuple[Error, ...] = ()

    @property
    def is_accident(self) -> bool:
        """Whether it changed a name by accident: as a loop variable, or by putting data in place of code."""
        return self.clobbers or (isinstance(self.statement.node, ast.For) and self.alters <= {*self.statement.binds})


def needs_history(steps: list[Step], forbid: Collection[str]) -> bool:
    """Whether a `History` could find anything. It cannot if only imports and definitions of new names ran."""
    words = [module.rpartition(".")[2] for module in forbid]
    return any(
        step.alters
        or not (step.statement.is_definition or step.statement.is_import or _is_assignment(step.statement))
        or any(word in step.statement.code for word in words)
        or _OUTSIDE.search(step.statement.code)
        or _CATCHES.search(step.statement.code)
        for step in steps
    )


class History:
    """The steps that ran, indexed by the names that they touch.

    Each graded name has `offers`, the statements that define it, and in `answers` the one that counts. The same name in
    two of the submission's modules is treated as one, which errs on the side of too many dependencies.
    """

    def __init__(self, steps: list[Step], offers: dict[str, list[Statement]], answers: dict[str, Statement]) -> None:
        modules = {name for step in steps if step.statement.is_import for name in step.statement.binds}
        self._steps = [replace(s, alters=s.alters.union(changed_names(s.statement, modules))) for s in steps]
        self._order = {step: number for number, step in enumerate(self._steps)}
        self._offers, self._answers = offers, answers
        self._touching: defaultdict[str, list[Step]] = defaultdict(list)
        self._homes: defaultdict[str, set[ModuleType]] = defaultdict(set)
        for step in self._steps:
            for name in step.alters.union(step.statement.binds):
                self._touching[name].append(step)
                self._homes[name].add(step.module)

    def context(self, name: str, forbid: Collection[str]) -> Dependencies:
        uses, steps = self._reach(name)
        words = {word for step in steps for word in _words(step.statement)} if forbid else set()
        variants = [*self._experiments(name, uses, steps), *self._other_definitions(name)]
        first = {variant.omitted: variant for variant in variants[::-1]}
        return Dependencies(
            tuple(step.statement.place for step in self._failures(uses, steps))[:MAX_PROBLEMS],
            tuple(error for step in steps for error in step.caught if not error.missing_module)[:MAX_CAUGHT],
            tidy(next((found[0] for step in steps if (found := _OUTSIDE.search(step.statement.code))), "")),
            tuple(module for module in forbid if words.issuperset(module.split("."))),
            tuple(variant for variant in variants if first[variant.omitted] is variant)[:MAX_VARIANTS],
            any(step.alters & uses for step in steps) or any(self._offers.get(used, [])[1:] for used in uses),
            any(_CATCHES.search(step.statement.code) for step in steps),
        )

    def _reach(self, name: str) -> tuple[set[str], list[Step]]:
        """The names and steps that `name` depends on. What an accidental step reads is not followed."""
        uses, steps = [name], set[Step]()
        for used in uses:
            for step in set(self._touching[used]) - steps:
                steps.add(step)
                if not step.is_accident:
                    uses += sorted(self._reads(step).difference(uses))
        return set(uses), sorted(steps, key=self._order.__getitem__)

    def _failures(self, uses: set[str], steps: list[Step]) -> list[Step]:
        """The failed steps among `steps`, and failed calls such as `fill()` that might have changed the data."""
        reached = set(steps)
        code = {
            name
            for step in steps
            if step.statement.is_definition or step.statement.is_import
            for name in step.statement.binds
        }
        data = uses - code - vars(builtins).keys()

        def touches_data(step: Step) -> bool:
            called = [step]
            for one in called:
                names = global_names(one.statement)
                if not data.isdisjoint(names):
                    return True
                others = {other for name in names for other in self._touching[name] if other.statement.is_definition}
                called += others.difference(called, reached)
            return False

        failed = [step for step in self._steps if step.has_failed]
        return [
            step for step in failed if step in reached or (data and not step.statement.binds and touches_data(step))
        ]

    def _reads(self, step: Step) -> set[str]:
        """The global names that it reads, and attributes that another of the submission's modules defines."""
        mentioned = mentioned_names(step.statement)
        foreign = {name for name in mentioned if self._homes[name] - {step.module}}
        return foreign | global_names(step.statement)

    def _experiments(self, name: str, uses: set[str], steps: list[Step]) -> Iterator[Variant]:
        """Variants without the steps that changed what the answer uses.

        A step is an experiment if it came after the answer was complete, or by accident. Any other makes a rival.
        """
        altering = [step for step in steps if (step.alters & uses) and name not in step.alters]
        complete = {
            step.module: self._order[step]
            for step in steps
            if step.statement is self._answers.get(name)
            or (step.statement.is_definition and step.alters <= self._offers.keys() - {name})
        }

        def is_experiment(step: Step) -> bool:
            end, names = complete.get(step.module, len(self._steps)), step.alters & uses
            firsts = [self._touching[name][0] for name in names]
            is_late = self._order[step] > end and all(first.alters or self._order[first] < end for first in firsts)
            is_revision = step.statement.parameters is not None and any(
                first.statement.parameters == step.statement.parameters for first in firsts if first is not step
            )
            return (is_late or step.is_accident) and names.isdisjoint(self._offers) and not is_revision

        def variants(kind: Any, groups: Iterable[list[Step]]) -> Iterator[Variant]:
            return (
                _variant(kind, [s.statement for s in group], {name for s in group for name in s.alters & uses})
                for group in groups
                if group
            )

        safe = list(filter(is_experiment, altering))
        likely = [safe, [s for s in safe if s.is_accident], [s for s in safe if s.alters & {*s.statement.binds}]]
        by_name = ([step for step in safe if used in step.alters] for used in sorted(uses))
        experiments = variants("experiment", chain(likely, by_name, (safe[n:] for n in range(1, len(safe)))))
        yield from [*dict.fromkeys(islice(experiments, 2 * MAX_VARIANTS))][:_MOST_EXPERIMENTS]
        yield from variants("rival", [[step for step in altering if step.alters.isdisjoint(self._offers)], altering])

    def _other_definitions(self, name: str) -> Iterator[Variant]:
        answer, offers = self._answers.get(name), self._offers[name]
        others = [other for other in offers if other is not answer and not other.is_import]
        for other in others[::-1][:_MOST_DEFINITIONS]:
            if omitted := [statement for statement in offers if statement is not other and "*" not in statement.binds]:
                yield _variant("rival", omitted, {name})


def _variant(kind: Any, omitted: list[Statement], names: set[str]) -> Variant:
    places = tuple(dict.fromkeys(statement.place for statement in omitted))
    return Variant(kind, places[:MAX_NAMES], tuple(map(tidy, sorted(names)))[:MAX_NAMES])


def _is_assignment(statement: Statement) -> bool:
    return isinstance(statement.node, ast.Assign) and all(isinstance(t, ast.Name) for t in statement.node.targets)


def _words(statement: Statement) -> list[str]:
    """The words in its names, and in any of its strings that hold an import."""
    strings = [c for code in code_objects(statement) for c in code.co_consts if isinstance(c, str) and "import " in c]
    return re.findall(r"\w+", " ".join([*mentioned_names(statement), *strings]))
