"""What a TA has to look at before the marks of a submission are final."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from pathlib import PurePosixPath

from grader.autograde.readings import MAX_RIVAL_FILES
from grader.autograde.result import ExerciseResult, disputes
from grader.flags import Flag, Kind
from grader.notebook.own_check import own_check, versions
from grader.notebook.work import Work
from grader.text import clip

_MOST_DEFINITIONS, _LONGEST_DEFINITION = 20, 10_000
_COPY_NUMBER = re.compile(r"(?: ?\(\d+\)|[ _-]v?\d+|[ _-](?:new|final|fixed|copy))(?=\.py$)", re.IGNORECASE)


def flags(
    marks: Mapping[str, ExerciseResult], work: Work, data: Mapping[str, bytes], has_written: bool
) -> tuple[Flag, ...]:
    """`data` is the sheet's public data."""
    packages = sorted({mark.missing_package for mark in marks.values()} - {""})
    found = [
        *work.flags,
        *map(Kind.missing_module, packages),
        *_doubts(marks, work, data),
        *(dispute.flag for dispute in disputes(marks) if not dispute.is_settled),
        *_passed_own_check(marks, work),
    ]
    is_blank = marks and all(mark.is_untouched for mark in marks.values())
    if is_blank and not found and not (has_written and len(work.files) == 1):
        found.append(Kind.not_started())
    return tuple(found)


def _doubts(marks: Mapping[str, ExerciseResult], work: Work, data: Mapping[str, bytes]) -> Iterator[Flag]:
    alike = defaultdict(list)
    for name, mark in marks.items():
        if doubt := mark.doubt or (mark.status != "passed" and next(_in_the_files(name, mark, work, data), None)):
            alike[doubt].append(name)
        if len(work.definers(name)) > MAX_RIVAL_FILES:
            alike[f"Of the files that define it, only {MAX_RIVAL_FILES} were marked."].append(name)
    yield from (Kind.doubt(_listed(names), detail=doubt) for doubt, names in alike.items())


def _in_the_files(name: str, mark: ExerciseResult, work: Work, data: Mapping[str, bytes]) -> Iterator[str]:
    """Signs that a failure comes from how the files were handed in."""
    if mark.is_untouched:
        for program in work.programs:
            if _has_def_with_return(name, program.code):
                yield f"{program.name} has a definition that does not take effect when the code runs."
        return
    home = next(iter(work.definers(name)), work.main)
    used = [home.name, *work.imports.get(home.name, ())]
    unused = [program for program in work.programs if program.name not in used]
    if missing := mark.evidence and mark.evidence.error and mark.evidence.error.missing_name:
        for program in unused:
            if re.search(rf"^(?:def|class) +{re.escape(missing)}\b", program.code, re.MULTILINE):
                yield f"It needs `{missing}`, which {program.name} defines but {home.name} does not import."
    for helper in used[1:]:
        for program in unused:
            if _COPY_NUMBER.sub("", program.name) == helper and work.files[program.name] != work.files[helper]:
                yield f"{home.name} imports {helper}, and {program.name} may be a later version of that."
    for file, content in data.items():
        own = work.files.get(str(PurePosixPath(home.name).parent / "data" / file), content)
        if own != content and own.split() != content.split():
            yield f"It was marked with the student's own copy of data/{file}, which differs from the sheet's."


def _has_def_with_return(name: str, code: str) -> bool:
    head = re.compile(rf"^([ \t]*+)def +{name}\b.*", re.MULTILINE)
    for found in islice(head.finditer(code), _MOST_DEFINITIONS) if name in code else ():
        lines = code[found.end() : found.end() + _LONGEST_DEFINITION].split("\n")
        body = takewhile(re.compile(rf"{found[1]}[ \t]|\s*$").match, lines)
        if any(re.match(r"\s*return +(?!None\b)\S", line) for line in body):
            return True
    return False


def _passed_own_check(marks: Mapping[str, ExerciseResult], work: Work) -> Iterator[Flag]:
    """Where another reading earns more, that is what the student saw."""
    unexplained = {name: mark for name, mark in marks.items() if all(r.score <= mark.score for r in mark.rivals)}
    if failing := [name for name, mark in unexplained.items() if mark.fails_in_public and mark.status != "passed"]:
        own = own_check(work)
        if names := [name for name in failing if name in own.passed]:
            gaps = [
                f" The student had {name} {clip(own.versions[name], 20)}, and marking has {ours}."
                for name, ours in versions().items()
                if own.versions.get(name, ours).split(".")[:2] != ours.split(".")[:2]
            ]
            yield Kind.passed_own_check(_listed(names), detail="".join(gaps))


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
