"""A student's own check: the marker's path, with the public key and a rehearsal of its confinement."""

from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from msgspec import structs

from grader.confinement.readable import readable_paths
from grader.handout.gather import gather
from grader.handout.public_key import Handout, versions
from grader.key import Key
from grader.marking.marker import Marker, make_plan
from grader.refusal import Refusal
from grader.result import Result
from grader.sandbox.launch import Launcher
from grader.submission.program import Unreadable, read_program, stem
from grader.submission.work import Work, find_work


def own_work(handout: Handout, file: Path | None) -> Work:
    """The named file, or else the one in the handout's folder that answers the most."""
    folder = file.resolve().parent if file else handout.folder
    paths = [file] if file else [p for p in folder.iterdir() if stem(p.name) and p.is_file() and p.name[0] != "."]
    try:
        contents = {path.name: path.read_bytes() for path in paths}
        if file:
            work = Work({}, read_program(file.name, contents[file.name]))
        else:
            work = find_work(contents, handout.key.sheet)
    except (OSError, Unreadable) as error:
        raise Refusal(f"Your work cannot be checked. {error} Save it again, or name another file.") from None
    assert work.program
    files = {work.program.name: contents[work.program.name], **gather(work.program, folder, handout)}
    return Work(files, work.program, flags=work.flags)


def rehearse(launcher: Launcher, key: Key, work: Work, only: Collection[str] = ()) -> Result:
    for name in set(only) - key.checks.keys():
        [closest] = get_close_matches(name, key.checks, n=1, cutoff=0)
        raise Refusal(f"This sheet has no exercise named {name!r}. Did you mean {closest}? `grade` lists the names.")
    key = replace(key, checks={name: checks for name, checks in key.checks.items() if name in only or not only})
    plan = make_plan(key, launcher, readable_paths(key.sheet.packages, []))
    try:
        return Marker(key, launcher, structs.replace(plan, rehearse_packages=key.sheet.packages)).mark(work)
    except Exception as error:
        raise Refusal(
            f"The check itself failed ({type(error).__name__}: {error}). That is not your fault: tell your TA."
        ) from error


def version_warnings(handout: Handout) -> list[str]:
    return [
        f"You have {name} {ours}, and your work will be marked with {theirs}. Avoid what only one of them has."
        for name, ours in versions().items()
        if (theirs := handout.versions.get(name, ours)).split(".")[:2] != ours.split(".")[:2]
    ]
