"""Finds the flags of a marked submission: what a TA has to look at before its points are final."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from pathlib import PurePosixPath

from grader.autograde.readings import MAX_RIVAL_FILES
from grader.autograde.result import ExerciseResult, disputes
from grader.flags import Flag, Kind
from grader.notebook.self_check_record import read_self_check, version_differences
from grader.notebook.work import Work
from grader.text import clip

_MAX_DEFINITIONS, _MAX_DEFINITION_LENGTH = 20, 10_000
_COPY_NUMBER = re.compile(r"(?: ?\(\d+\)|[ _-]v?\d+|[ _-](?:new|final|fixed|copy))(?=\.py$)", re.IGNORECASE)


def find_flags(
    results: Mapping[str, ExerciseResult], work: Work, data: Mapping[str, bytes], has_written: bool
) -> tuple[Flag, ...]:
    """`data` is the sheet's public data. `has_written` says whether any written answer was found."""
    packages = sorted({result.missing_package for result in results.values()} - {""})
    found = [
        *work.flags,
        *map(Kind.missing_module, packages),
        *_doubts(results, work, data),
        *(dispute.flag for dispute in disputes(results) if not dispute.is_settled),
        *_passed_own_check(results, work),
    ]
    is_blank = results and all(result.is_untouched for result in results.values())
    if is_blank and not found and not (has_written and len(work.files) == 1):
        found.append(Kind.not_started())
    return tuple(found)


def _doubts(results: Mapping[str, ExerciseResult], work: Work, data: Mapping[str, bytes]) -> Iterator[Flag]:
    """One flag for each distinct doubt, naming the exercises that share it."""
    by_doubt = defaultdict(list)
    for name, result in results.items():
        doubt = result.doubt
        if not doubt and result.status != "passed":
            doubt = next(_file_problems(name, result, work, data), "")
        if doubt:
            by_doubt[doubt].append(name)
        if len(work.files_defining(name)) > MAX_RIVAL_FILES:
            by_doubt[f"Of the files that define it, only {MAX_RIVAL_FILES} were marked."].append(name)
    yield from (Kind.doubt(_listed(names), detail=doubt) for doubt, names in by_doubt.items())


def _file_problems(name: str, result: ExerciseResult, work: Work, data: Mapping[str, bytes]) -> Iterator[str]:
    """Signs that a failure comes from how the files were handed in."""
    if result.is_untouched:
        for program in work.programs:
            if _has_def_with_return(name, program.code):
                yield f"{program.name} has a definition that does not take effect when the code runs."
        return
    file = next(iter(work.files_defining(name)), work.main)
    used = [file.name, *work.imports.get(file.name, ())]
    unused = [program for program in work.programs if program.name not in used]
    if missing := result.evidence and result.evidence.error and result.evidence.error.missing_name:
        for program in unused:
            if re.search(rf"^(?:def|class) +{re.escape(missing)}\b", program.code, re.MULTILINE):
                yield f"It needs `{missing}`, which {program.name} defines but {file.name} does not import."
    for helper in used[1:]:
        for program in unused:
            if _COPY_NUMBER.sub("", program.name) == helper and work.files[program.name] != work.files[helper]:
                yield f"{file.name} imports {helper}, and {program.name} may be a later version of that."
    for data_name, content in data.items():
        copy = work.files.get(str(PurePosixPath(file.name).parent / "data" / data_name), content)
        if copy != content and copy.split() != content.split():
            yield f"It was marked with the student's own copy of data/{data_name}, which differs from the sheet's."


def _has_def_with_return(name: str, code: str) -> bool:
    """Whether the text has a `def` of this name, at any depth, that returns something. It need not compile."""
    head = re.compile(rf"^([ \t]*+)def +{name}\b.*", re.MULTILINE)
    for found in islice(head.finditer(code), _MAX_DEFINITIONS) if name in code else ():
        lines = code[found.end() : found.end() + _MAX_DEFINITION_LENGTH].split("\n")
        body = takewhile(re.compile(rf"{found[1]}[ \t]|\s*$").match, lines)
        if any(re.match(r"\s*return +(?!None\b)\S", line) for line in body):
            return True
    return False


def _passed_own_check(results: Mapping[str, ExerciseResult], work: Work) -> Iterator[Flag]:
    """Flags the exercises that passed the student's self-check, but fail the public cases here.

    One with a rival reading that earns more is left out: the student saw that reading, and it has its own flag.
    """
    failing = [
        name
        for name, result in results.items()
        if result.fails_in_public and result.status != "passed" and all(r.score <= result.score for r in result.rivals)
    ]
    if not failing:
        return
    record = read_self_check(work)
    if names := [name for name in failing if name in record.passed]:
        differences = [
            f" The student had {name} {clip(theirs, 20)}, and marking has {ours}."
            for name, ours, theirs in version_differences(record.versions)
        ]
        yield Kind.passed_own_check(_listed(names), detail="".join(differences))


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
