"""The reasonable ways to read a submission's answer to an exercise, and which of them counts.

A student can try the public cases, so what is chosen by those gives nothing away. Any other choice that changes a mark
is put to a TA. That is why offering several answers does not pay.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Literal

from msgspec import structs

from grader.autograde.causes import is_misfit, similar_name
from grader.autograde.result import ExerciseResult, Rival
from grader.autograde.trial import Trial
from grader.notebook.program import Program
from grader.notebook.work import Work
from grader.sandbox.host.runner import Runner
from grader.sandbox.protocol.messages import Context, Place
from grader.text import clip, printable

MAX_RIVAL_FILES = 12
_MAX_USERS = 3
_MAX_TIMEOUTS = 2


@dataclass(frozen=True)
class Reading:
    """One way to load one program."""

    program: Program
    run_all: bool = False
    as_script: bool = False
    as_jupyter: bool = False
    as_last_run: bool = False
    omitted: tuple[Place, ...] = ()

    def label(self, others: Collection["Reading"]) -> str:
        """Its name beside these. How much of the file is run is said only if nothing else tells them apart."""
        is_telling = self == Reading(self.program, run_all=True) and Reading(self.program) in others
        ways = {
            " with every statement run": is_telling,
            " as a script": self.as_script,
            " as Jupyter runs it": self.as_jupyter,
            " as it was last run": self.as_last_run,
        }
        how = "".join(words for words, applies in ways.items() if applies)
        if not self.omitted:
            return self.program.name + how
        first, sources = self.omitted[0], self.program.sources() | self.program.sources(is_main=False)
        code = "".join(sources.get(first.source, "").split("\n")[first.line - 1 : first.line]).strip()
        more = f" ({clip(code, 40)})" * bool(code) + f" and {len(self.omitted) - 1} more" * (len(self.omitted) > 1)
        return printable(f"{self.program.name}{how} without {first}{more}")


@dataclass(frozen=True)
class Candidate:
    """A reading of the answer in the file `home`.

    One of the kind `fuller` runs more of the code, or in another order, and so is nearer to what the student saw.
    The other kinds, and `names`, are a `Variant`'s.
    """

    home: Program
    reading: Reading
    kind: Literal["plain", "fuller", "experiment", "rival"] = "plain"
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tried:
    """How a candidate fared, before follow-through. Without a `runner`, it could not be loaded."""

    name: str
    candidate: Candidate
    mark: ExerciseResult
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
    def is_broken(self) -> bool:
        """A statement that would have bound the answer failed."""
        problems = self.runner.loaded.problems if self.runner else ()
        return self.is_bug and any(self.name in problem.binds for problem in problems)

    @property
    def has_other_parameters(self) -> bool:
        error = self.mark.evidence and self.mark.evidence.error
        return bool(error and is_misfit(error))

    @property
    def has_values(self) -> bool:
        return self.mark.status in ("passed", "partial", "wrong")


def candidates(name: str, work: Work, run_all: bool, tried: list[Tried]) -> Iterator[Candidate]:
    """The likeliest first. The caller adds how each has fared to `tried` before asking for the next."""
    home, *others = work.definers(name)[:MAX_RIVAL_FILES] or [work.main]
    replaced = [other for other in others if work.loads(home, other) and work.is_sure(home, name)]
    fallbacks = [Candidate(home, Reading(other, run_all), "rival") for other in replaced]
    yield from _until_right(name, Candidate(home, Reading(home, run_all)), tried, _users(name, work, home), fallbacks)
    right = work.defined[home.name][name] if others and tried[-1].mark.status == "passed" else None
    for other in others:
        if other not in replaced and not (right and right == work.defined[other.name][name]):
            yield from _until_right(name, Candidate(other, Reading(other, run_all)), tried, iter(()), [])


def _until_right(
    name: str, plain: Candidate, tried: list[Tried], users: Iterator[Program], fallbacks: list[Candidate]
) -> Iterator[Candidate]:
    """Or until too much time has gone on it."""
    start = len(tried)
    through_users = (Candidate(plain.home, replace(plain.reading, program=user), "fuller") for user in users)
    for candidate in chain(_of_one_file(name, plain, tried), fallbacks, through_users):
        yield candidate
        timeouts = sum(one.mark.status == "timeout" for one in tried[start:])
        if tried[-1].mark.status == "passed" or timeouts == _MAX_TIMEOUTS:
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
        yield other("fuller", Reading(program, run_all=True, as_script=True))
    assert last.runner
    context = last.runner.loaded.contexts.get(name, Context())
    variants = context.variants
    if context.is_ambiguous and last.mark.status != "timeout":
        yield other("fuller", Reading(program, run_all=True, as_jupyter=True))
    yield from (other(v.kind, replace(plain.reading, omitted=v.omitted), *v.names) for v in variants)
    if context.is_ambiguous and program.was_run_out_of_order:
        yield other("fuller", replace(plain.reading, as_last_run=True))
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


def contenders(work: Work, tried: list[Tried]) -> list[Tried]:
    """The best reading of each file that has an answer, and those that are in doubt. The likeliest comes first."""
    files = [_best_of_file(list(group)) for _, group in groupby(tried, lambda one: one.candidate.home)]

    def has_answer(best: Tried) -> bool:
        return bool(best.code) or (best.is_bug and work.is_sure(best.candidate.home, best.name))

    first, *others = [file for file in files if has_answer(file[0])] or files[:1]

    def is_namesake(one: Tried) -> bool:
        is_better = one.mark.score > first[0].mark.score
        return one.has_other_parameters or (
            not is_better and work.is_other_work(one.candidate.home, first[0].candidate.home)
        )

    rest = [file for file in others if not is_namesake(file[0])]
    # Where the likeliest file seems to give an answer its name, but fails to, no other stands in unseen.
    rest += [files[0]] * (files[0] is not first and files[0][0].is_broken)
    return [one for file in [first, *rest] for one in file]


def choose(found: list[Tried], choice: str | None) -> dict[str, Tried]:
    """By label: first the reading that counts, which a TA's `choice` may name, then those that earn other points."""
    kept, rivals = found[0], dict[object, Tried]()
    for one in found:
        if one.mark.score != kept.mark.score:
            rivals.setdefault((one.mark.score, one.code), one)
    readings = [one.candidate.reading for one in [kept, *rivals.values()]]
    labelled: dict[str, Tried] = {}
    for one in [kept, *rivals.values()]:
        labelled.setdefault(one.candidate.reading.label(readings), one)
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
    """Of two failures, the one that is more the answer's own counts. Once the public cases pass, the search is over."""
    if not other.runner or (other.mark.is_untouched and not kept.mark.is_untouched):
        return False
    is_whole = other.candidate.reading == replace(kept.candidate.reading, run_all=True)
    if kept.mark.fails_in_public != other.mark.fails_in_public:
        return kept.mark.fails_in_public
    is_first_sign = kept.mark.is_untouched and not other.mark.is_untouched
    return is_first_sign or other.has_values > kept.has_values or (is_whole and other.has_values == kept.has_values)


def with_readings(
    mark: ExerciseResult, chosen: dict[str, Tried], found: list[Tried], choice: str | None
) -> ExerciseResult:
    """Adds to the mark of the reading that counts what the student and the TA should know of the others."""
    (label, kept), *others = chosen.items()
    if kept.candidate.kind == "experiment":
        names = " and ".join(f"`{name}`" for name in kept.candidate.names[:3])
        note = f"It uses {names}, which {kept.candidate.reading.omitted[0]} sets again. It was marked without that."
        mark = structs.replace(mark, notes=(*mark.notes, printable(note)))
    for one in found if mark.status != "passed" and not (mark.doubt or choice) else ():
        if one is not kept and one.mark.status != "passed" and (one.mark.doubt or one.mark.missing_package):
            why = one.mark.doubt or f"It needs the module `{one.mark.missing_package}`."
            mark = structs.replace(mark, doubt=f"{one.candidate.home.name} has another answer. {why}")
    rivals = tuple(Rival(other, one.mark.status, one.mark.score, one.mark.definition) for other, one in others)
    return structs.replace(mark, reading=label, rivals=rivals, is_chosen=label == choice) if rivals else mark
