"""The reasonable ways to read a submission's answer to an exercise, and which of them counts.

A student can try the public cases, so what is chosen by those gives nothing away. Any other choice that changes a mark
is put to a TA. That is why offering several answers does not pay.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

from grader.marking.causes import similar_name
from grader.marking.trial import Trial
from grader.protocol.messages import Context, Place
from grader.result import Mark
from grader.sandbox.runner import Runner
from grader.submission.program import Program
from grader.submission.work import Work

MAX_FILES = 12
_MAX_USERS = 3


@dataclass(frozen=True)
class Reading:
    """One way to load one program."""

    program: Program
    run_all: bool = False
    as_script: bool = False
    as_jupyter: bool = False
    omitted: tuple[Place, ...] = ()

    def label(self, others: Collection["Reading"]) -> str:
        """Its name beside these. How much of the file is run is said only if nothing else tells them apart."""
        is_telling = self.run_all and replace(self, run_all=False) in others
        how = " with every statement run" * is_telling + " as a script" * self.as_script
        how = " as Jupyter runs it" if self.as_jupyter else how
        more = f" and {len(self.omitted) - 1} more" * (len(self.omitted) > 1)
        return f"{self.program.name}{how}{f' without {self.omitted[0]}{more}' if self.omitted else ''}"


@dataclass(frozen=True)
class Candidate:
    """A reading of the answer in the file `home`.

    One of the kind `fuller` runs more of the code, and so is nearer to what the student saw. The other kinds, and
    `names`, are a `Variant`'s.
    """

    home: Program
    reading: Reading
    kind: Literal["plain", "fuller", "experiment", "rival"] = "plain"
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tried:
    """How a candidate fared, before follow-through. Without a `runner`, it could not be loaded."""

    candidate: Candidate
    mark: Mark
    trials: list[Trial] = field(default_factory=list)
    runner: Runner | None = None

    @property
    def code(self) -> str | None:
        return self.mark.definition.code if self.mark.definition else None

    @property
    def is_bug(self) -> bool:
        """Follow-through hands out no function that was never started."""
        return self.mark.status != "passed" and not self.mark.is_untouched

    @property
    def has_values(self) -> bool:
        return self.mark.status in ("passed", "partial", "wrong")


def candidates(name: str, work: Work, run_all: bool, tried: list[Tried]) -> Iterator[Candidate]:
    """The likeliest first. The caller adds how each has fared to `tried` before asking for the next."""
    home, *others = work.definers(name)[:MAX_FILES] or [work.main]
    replaced = [other for other in others if work.loads(home, other)]
    fallbacks = [Candidate(home, Reading(other, run_all), "rival") for other in replaced]
    yield from _until_right(name, Candidate(home, Reading(home, run_all)), tried, _users(name, work, home), fallbacks)
    is_right = tried[-1].mark.status == "passed"
    for other in others:
        is_copy = work.defined[other.name][name] == work.defined[home.name][name]
        if other not in replaced and not (is_copy and is_right):
            yield from _until_right(name, Candidate(other, Reading(other, run_all)), tried, iter(()), [])


def _until_right(
    name: str, plain: Candidate, tried: list[Tried], users: Iterator[Program], fallbacks: list[Candidate]
) -> Iterator[Candidate]:
    def in_order() -> Iterator[Candidate]:
        yield from _of_one_file(name, plain, tried)
        if tried[-1].mark.status != "timeout":
            yield from (Candidate(plain.home, replace(plain.reading, program=user), "fuller") for user in users)
        yield from fallbacks

    for candidate in in_order():
        yield candidate
        if tried[-1].mark.status == "passed":
            return


def _of_one_file(name: str, plain: Candidate, tried: list[Tried]) -> Iterator[Candidate]:
    def other(kind: Literal["fuller", "experiment", "rival"], reading: Reading, *names: str) -> Candidate:
        return Candidate(plain.home, reading, kind, names)

    yield plain
    last, program = tried[-1], plain.home
    if not last.runner:
        return
    needs_all = bool(last.runner.loaded.skipped) and last.mark.may_depend_on_state
    if needs_all:
        yield other("fuller", replace(plain.reading, run_all=True))
        last = tried[-1] if tried[-1].runner else last
    if last.mark.status in ("error", "missing") and not program.is_notebook and "__main__" in program.code:
        yield other("fuller", replace(plain.reading, as_script=True))
    assert last.runner
    context = last.runner.loaded.contexts.get(name, Context())
    variants = context.variants
    if context.is_ambiguous:
        yield other("fuller", Reading(program, run_all=True, as_jupyter=True))
    yield from (other(v.kind, replace(plain.reading, omitted=v.omitted), *v.names) for v in variants)
    for variant in variants[:1] if needs_all else ():
        yield other(variant.kind, Reading(program, run_all=True, omitted=variant.omitted), *variant.names)


def _users(name: str, work: Work, home: Program) -> Iterator[Program]:
    """Other files through which the answer may be meant to be reached, or which may bind it in some other way."""
    definers = work.definers(name)
    wanted = re.compile(rf"\b(?:{name}|{work.aliases.get(name, name)})\b")
    others = [program for program in work.programs if program is not home and program not in definers]
    if definers:
        found = [program for program in others if work.loads(program, home)]
    else:
        found = [p for p in others if wanted.search(p.code) or similar_name(name, {*re.findall(r"def (\w+)", p.code)})]
    yield from sorted(found, key=lambda program: not program.is_notebook)[:_MAX_USERS]


def choose(tried: list[Tried], choice: str | None) -> dict[str, Tried]:
    """By label: first the reading that counts, which a TA's `choice` may name, then those that earn other points."""
    files = [_best_of_file(list(group)) for _, group in groupby(tried, lambda one: one.candidate.home)]
    answered = [file for file in files if file[0].code or not file[0].mark.is_untouched] or files[:1]
    kept, *others = [one for file in answered for one in file]
    rivals: Mapping[object, Tried] = {(one.mark.score, one.code): one for one in others[::-1]}
    found = [kept, *(one for one in [*rivals.values()][::-1] if one.mark.score != kept.mark.score)]
    labelled: dict[str, Tried] = {}
    for one in found:
        labelled.setdefault(one.candidate.reading.label([other.candidate.reading for other in found]), one)
    return dict(sorted(labelled.items(), key=lambda item: item[0] != choice))


def _best_of_file(tried: list[Tried]) -> list[Tried]:
    """The reading that counts for one file, followed by those that are in doubt."""
    kept, *rest = tried
    doubted: list[Tried] = []
    for other in rest:
        kind = other.candidate.kind
        is_same = other.code == kept.code or kept.code is None
        is_safe = is_same and kind != "rival" and (kept.mark.fails_in_public or kept.code is None)
        if other.mark.score > kept.mark.score:
            if is_safe:
                kept = other
            elif kind == "fuller":
                kept, doubted = other, [*doubted, kept]
            else:
                doubted.append(other)
        elif other.mark.score == kept.mark.score and is_same and kind != "rival" and _says_more(other, kept):
            kept = other
    return [kept, *doubted]


def _says_more(other: Tried, kept: Tried) -> bool:
    """Of two failures, the report shows the one that is more the answer's own."""
    if not other.runner or (other.mark.is_untouched and not kept.mark.is_untouched):
        return False
    is_whole = other.candidate.reading == replace(kept.candidate.reading, run_all=True)
    is_first_sign = kept.mark.is_untouched and not other.mark.is_untouched
    return is_first_sign or other.has_values > kept.has_values or (is_whole and other.has_values == kept.has_values)
