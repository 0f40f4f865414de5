"""What a TA has to look at before the marks of a submission are final."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from grader.marking.readings import MAX_FILES
from grader.result import Mark, disputes
from grader.submission.own_check import own_check, versions
from grader.submission.work import Work
from grader.text import clip, printable


def flags(marks: Mapping[str, Mark], work: Work) -> tuple[str, ...]:
    packages = sorted({mark.missing_package for mark in marks.values()} - {""})
    found = [
        *work.flags,
        *(f"Marks were lost for want of the module `{name}`." for name in packages),
        *_doubts(marks, work),
        *(dispute.flag for dispute in disputes(marks) if not dispute.is_settled),
        *_passed_at_home(marks, work),
    ]
    return tuple(map(printable, found))


def _doubts(marks: Mapping[str, Mark], work: Work) -> Iterator[str]:
    alike = defaultdict(list)
    for name, mark in marks.items():
        if doubt := mark.doubt or _unbound(name, mark, work):
            alike[doubt].append(name)
        if len(work.definers(name)) > MAX_FILES:
            alike[f"Of the files that define it, only {MAX_FILES} were marked."].append(name)
    yield from (f"Check {_listed(names)}. {doubt}" for doubt, names in alike.items())


def _unbound(name: str, mark: Mark, work: Work) -> str | None:
    """It was not started, going by what ran, and yet a file has a `def` of it with a `return`."""
    pattern = rf"^([ \t]*)def +{name}\b.*\n(?:(?:\1[ \t].*)?\n)*?\1[ \t]+return\b[ \t]*(?!None\b)\S"
    for program in work.programs if mark.is_untouched else ():
        if name in program.code and re.search(pattern, program.code, re.MULTILINE):
            return f"{program.name} has a definition that does not take effect when the code runs."
    return None


def _passed_at_home(marks: Mapping[str, Mark], work: Work) -> Iterator[str]:
    if failing := [name for name, mark in marks.items() if mark.fails_in_public and mark.status != "passed"]:
        own = own_check(work)
        if names := [name for name in failing if name in own.passed]:
            gaps = [
                f" The student had {name} {clip(own.versions[name], 20)}, and marking has {ours}."
                for name, ours in versions().items()
                if own.versions.get(name, ours).split(".")[:2] != ours.split(".")[:2]
            ]
            verb = "fails" if len(names) == 1 else "fail"
            yield f"{_listed(names)} passed the student's own check, but {verb} the public cases here.{''.join(gaps)}"


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
