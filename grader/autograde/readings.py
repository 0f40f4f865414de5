"""Lists the ways to read a submission's answer to an exercise, and decides which one counts.

A `Reading` is one way to load one program. A `Candidate` is a reading in which to look for one exercise's answer.
`candidates` lists them, the autograder marks each, `contenders` drops those that need no TA, and `choose` puts the one
that counts first.

A choice that the public cases settle needs no flag, because the student could have tried those cases too. Any other
choice that changes the points goes to a TA, so offering several answers does not pay.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Literal

from msgspec import structs

from grader.autograde.causes import has_wrong_parameters, similar_name
from grader.autograde.result import ExerciseResult, Label, Rival
from grader.autograde.trial import Trial
from grader.digest import digest
from grader.notebook.place import Place
from grader.notebook.program import Program
from grader.notebook.work import Work
from grader.sandbox.host.runner import Runner
from grader.sandbox.protocol.messages import Dependencies
from grader.text import clip, printable

MAX_RIVAL_FILES = 12
_MAX_IMPORTERS = 3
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

    def label(self, others: Collection["Reading"]) -> Label:
        """What tells it from the `others`."""
        differs_only_by_run_all = self == Reading(self.program, run_all=True) and Reading(self.program) in others
        ways = {
            " with every statement run": differs_only_by_run_all,
            " as a script": self.as_script,
            " as Jupyter runs it": self.as_jupyter,
            " as it was last run": self.as_last_run,
        }
        key = digest(self.program.name, *ways.values(), *((place.source, place.line) for place in self.omitted))
        how = "".join(words for words, applies in ways.items() if applies)
        if not self.omitted:
            return Label(key, self.program.name + how)
        first, sources = self.omitted[0], self.program.sources() | self.program.sources(is_main=False)
        code = "".join(sources.get(first.source, "").split("\n")[first.line - 1 : first.line]).strip()
        more = f" ({clip(code, 40)})" * bool(code) + f" and {len(self.omitted) - 1} more" * (len(self.omitted) > 1)
        return Label(key, printable(f"{self.program.name}{how} without {first}{more}"))


@dataclass(frozen=True)
class Candidate:
    """A reading in which to look for the answer that `file` defines. It may load another file, which imports that.

    Its `kind` says how it differs from the default reading:

    - fuller: it runs more of the code, or in another order, and so is closer to what the student saw;
    - experiment: it omits statements that set `names` again only to try something out;
    - rival: it omits or overrides code that the student may have meant.
    """

    file: Program
    reading: Reading
    kind: Literal["default", "fuller", "experiment", "rival"] = "default"
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class CandidateResult:
    """The result of the exercise `name` in one candidate. `runner` is None if the program could not be loaded."""

    name: str
    candidate: Candidate
    result: ExerciseResult
    trials: list[Trial] = field(default_factory=list)
    runner: Runner | None = None

    @property
    def code(self) -> str | None:
        return self.result.definition.code if self.result.definition else None

    @property
    def passed(self) -> bool:
        return self.result.status == "passed"

    @property
    def is_failed_attempt(self) -> bool:
        """The student started the exercise, and it fails."""
        return not self.passed and not self.result.is_untouched

    @property
    def failed_to_define(self) -> bool:
        """A top-level statement that would have defined the answer failed."""
        problems = self.runner.loaded.problems if self.runner else ()
        return self.is_failed_attempt and any(self.name in problem.binds for problem in problems)

    @property
    def has_values(self) -> bool:
        return self.result.status in ("passed", "partial", "wrong")


def candidates(name: str, work: Work, run_all: bool, tried: list[CandidateResult]) -> Iterator[Candidate]:
    """The candidates for an exercise, likeliest first.

    Which comes next depends on the results so far, so the caller appends each result to `tried` before it goes on.
    """
    file, *others = work.files_defining(name)[:MAX_RIVAL_FILES] or [work.main]
    overridden = [other for other in others if work.loads(file, other) and work.clearly_defines(file, name)]
    in_other_files = chain(
        (Candidate(file, Reading(other, run_all), "rival") for other in overridden),
        (Candidate(file, Reading(other, run_all), "fuller") for other in _importers(name, work, file)),
    )
    yield from _until_passed(chain(_in_one_file(name, file, run_all, tried), in_other_files), tried)
    passing_code = work.defined[file.name][name] if others and tried[-1].passed else None
    for other in others:
        if other not in overridden and not (passing_code and passing_code == work.defined[other.name][name]):
            yield from _until_passed(_in_one_file(name, other, run_all, tried), tried)


def _until_passed(queue: Iterator[Candidate], tried: list[CandidateResult]) -> Iterator[Candidate]:
    """Stops after the first candidate that passes, or once too many have timed out."""
    start = len(tried)
    for candidate in queue:
        yield candidate
        timeouts = sum(one.result.status == "timeout" for one in tried[start:])
        if tried[-1].passed or timeouts == _MAX_TIMEOUTS:
            return


def _in_one_file(name: str, file: Program, run_all: bool, tried: list[CandidateResult]) -> Iterator[Candidate]:
    """The default reading of a file, then each other reading that could explain its failure."""
    default = Reading(file, run_all)
    yield Candidate(file, default)
    last = tried[-1]
    if not last.runner:
        return
    may_need_skipped = bool(last.runner.loaded.skipped) and last.result.may_depend_on_state
    if may_need_skipped:
        yield Candidate(file, Reading(file, run_all=True), "fuller")
        last = tried[-1] if tried[-1].runner else last
    if last.result.status in ("error", "missing") and not file.is_notebook and "__main__" in file.code:
        yield Candidate(file, Reading(file, run_all=True, as_script=True), "fuller")
    assert last.runner
    context = last.runner.loaded.contexts.get(name, Dependencies())
    if context.is_ambiguous and last.result.status != "timeout":
        yield Candidate(file, Reading(file, run_all=True, as_jupyter=True), "fuller")
    for variant in context.variants:
        yield Candidate(file, replace(default, omitted=variant.omitted), variant.kind, variant.names)
    if context.is_ambiguous and file.was_run_out_of_order:
        yield Candidate(file, replace(default, as_last_run=True), "fuller")
    for variant in context.variants[:1] if may_need_skipped else ():
        yield Candidate(file, Reading(file, run_all=True, omitted=variant.omitted), variant.kind, variant.names)


def _importers(name: str, work: Work, file: Program) -> Iterator[Program]:
    """The programs that import `file`, and so may set it up. If none defines the answer, those that mention it."""
    defining = work.files_defining(name)
    wanted = re.compile(rf"\b(?:{name}|{work.aliases.get(name, name)})\b")
    others = [program for program in work.programs if program is not file and program not in defining]
    if defining:
        found = [program for program in others if work.loads(program, file)]
    else:
        found = [p for p in others if wanted.search(p.code) or similar_name(name, {*re.findall(r"def (\w+)", p.code)})]
    yield from sorted(found, key=lambda program: not program.is_notebook)[:_MAX_IMPORTERS]


def contenders(work: Work, tried: list[CandidateResult]) -> list[CandidateResult]:
    """For each file that has an answer, its best result and any that a TA should compare with it. Likeliest first."""
    by_file = [_best_of_file(list(group)) for _, group in groupby(tried, lambda one: one.candidate.file)]

    def has_answer(one: CandidateResult) -> bool:
        return bool(one.code) or (one.is_failed_attempt and work.clearly_defines(one.candidate.file, one.name))

    likeliest, *others = [results for results in by_file if has_answer(results[0])] or by_file[:1]

    def only_shares_the_name(one: CandidateResult) -> bool:
        if (evidence := one.result.evidence) and evidence.error and has_wrong_parameters(evidence.error):
            return True
        earns_more = one.result.score > likeliest[0].result.score
        return not earns_more and work.is_other_work(one.candidate.file, likeliest[0].candidate.file)

    rest = [results for results in others if not only_shares_the_name(results[0])]
    # If the first file tried to define the answer and failed, another file must not replace it without a flag.
    if by_file[0] is not likeliest and by_file[0][0].failed_to_define:
        rest.append(by_file[0])
    return [*likeliest, *chain.from_iterable(rest)]


def _best_of_file(tried: list[CandidateResult]) -> list[CandidateResult]:
    """The result that counts for one file, followed by those that a TA should compare with it."""
    best, *rest = tried
    disputed: list[CandidateResult] = []
    for other in rest:
        is_same_answer = best.code in (None, other.code) and other.candidate.kind != "rival"
        if other.result.score > best.result.score:
            if is_same_answer and (best.result.fails_in_public or best.code is None):
                best = other
            elif other.candidate.kind == "fuller":
                disputed.append(best)
                best = other
            else:
                disputed.append(other)
        elif other.result.score == best.result.score and is_same_answer and _is_clearer_failure(other, best):
            best = other
    return [best, *disputed]


def _is_clearer_failure(other: CandidateResult, best: CandidateResult) -> bool:
    """Whether, for equal points, `other` says more about the answer itself and less about the code around it.

    Passing the public cases says most, then having been started, then returning values.
    """
    if not other.runner or (other.result.is_untouched and not best.result.is_untouched):
        return False
    if best.result.fails_in_public != other.result.fails_in_public:
        return best.result.fails_in_public
    if best.result.is_untouched and not other.result.is_untouched:
        return True
    if other.has_values != best.has_values:
        return other.has_values
    return other.candidate.reading == replace(best.candidate.reading, run_all=True)


def choose(found: list[CandidateResult], choice: str | None) -> dict[Label, CandidateResult]:
    """The contenders by label: first the one that counts, then those that earn other points.

    The one that counts is the likeliest, unless `choice` is the key of the label that a TA has picked.
    """
    likeliest, rivals = found[0], dict[object, CandidateResult]()
    for one in found:
        if one.result.score != likeliest.result.score:
            rivals.setdefault((one.result.score, one.code), one)
    distinct = [likeliest, *rivals.values()]
    readings = [one.candidate.reading for one in distinct]
    labelled: dict[Label, CandidateResult] = {}
    for one in distinct:
        labelled.setdefault(one.candidate.reading.label(readings), one)
    return dict(sorted(labelled.items(), key=lambda item: item[0].key != choice))


def with_other_readings(
    result: ExerciseResult, chosen: dict[Label, CandidateResult], found: list[CandidateResult], choice: str | None
) -> ExerciseResult:
    """Adds to the result that counts a note on any omitted experiment, a rival's doubt, and the rivals themselves."""
    (label, counted), *others = chosen.items()
    if counted.candidate.kind == "experiment":
        names = " and ".join(f"`{name}`" for name in counted.candidate.names[:3])
        place = counted.candidate.reading.omitted[0]
        note = f"It uses {names}, which {place} sets again. It was marked without that statement."
        result = structs.replace(result, notes=(*result.notes, printable(note)))
    if result.status != "passed" and not (result.doubt or choice):
        for one in found:
            if one is not counted and not one.passed and (one.result.doubt or one.result.missing_package):
                why = one.result.doubt or f"It needs the module `{one.result.missing_package}`."
                result = structs.replace(result, doubt=f"{one.candidate.file.name} has another answer. {why}")
    rivals = tuple(Rival(other, one.result.status, one.result.score, one.result.definition) for other, one in others)
    return structs.replace(result, reading=label, rivals=rivals, is_chosen=label.key == choice) if rivals else result
