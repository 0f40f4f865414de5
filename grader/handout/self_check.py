"""A student's self-check: the same autograder as in `grade batch`, with the public cases and simulated limits."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from msgspec import structs

from grader.autograde.autograder import Autograder, make_plan
from grader.autograde.result import Result
from grader.errors import UserError
from grader.flags import Kind
from grader.handout.gather import gather
from grader.handout.public_key import CHECKS, KEY_FILE, Handout
from grader.notebook.program import Program, Unreadable, read_program, stem
from grader.notebook.self_check_record import version_differences
from grader.notebook.work import Work, find_work
from grader.notebook.written import find_written
from grader.sandbox.host.launch import Launcher
from grader.sandbox.isolation.readable import readable_paths
from grader.sheet.answer_key import AnswerKey
from grader.sheet.outline import Sheet

# A folder with one of these is a virtual environment, or another sheet's.
_NOT_THIS_WORK = ("pyvenv.cfg", "conda-meta", KEY_FILE)


def find_student_work(handout: Handout, file: Path | None) -> Work:
    """The student's work on disk: the named file, or else the files that hold the answers, with all that they need."""
    folder, sheet = file.resolve().parent if file else handout.folder, handout.key.sheet
    try:
        paths = {file.name: file} if file else {p.relative_to(folder).as_posix(): p for p in _programs_in(folder)}
        contents = {name: path.read_bytes() for name, path in paths.items()}
        found = Work({}, (read_program(file.name, contents[file.name]),)) if file else find_work(contents, sheet)
        chosen, left_out = _with_answers(found, sheet)
        files = {program.name: contents[program.name] for program in chosen} | gather(chosen, folder, handout)
        work = find_work(files, sheet) if len(files) > 1 else Work(files, (found.main,))
    except (OSError, Unreadable) as error:
        raise UserError(f"Your work cannot be checked. {error} Save it again, or name another file.") from None
    warnings = [Kind.left_out(name) for name in left_out if name not in files]
    return replace(work, flags=(*found.flags, *warnings))


def _programs_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in (CHECKS, "data", "site-packages"):
            continue
        if path.is_file() and stem(path.name):
            yield path
        elif path.is_dir() and not path.is_symlink() and not any((path / sign).exists() for sign in _NOT_THIS_WORK):
            yield from _programs_in(path)


def _with_answers(work: Work, sheet: Sheet) -> tuple[list[Program], list[str]]:
    """The likeliest file for each exercise and written part, and the names of the files with other answers."""
    defining = {exercise.name: found for exercise in sheet.exercises if (found := work.files_defining(exercise.name))}
    texts = {part: program for program in work.programs[::-1] for part in find_written(program, sheet)}
    clear = {
        name: [program for program in found if work.clearly_defines(program, name)] for name, found in defining.items()
    }
    wanted = {work.main, *texts.values(), *(found[0] for found in [*defining.values(), *clear.values()] if found)}
    rivals = {
        other.name: None
        for name, found in clear.items()
        for other in found
        if work.defined[other.name][name] != work.defined[found[0].name][name]
    }
    return [program for program in work.programs if program in wanted], list(rivals)


def check_work(launcher: Launcher, key: AnswerKey, work: Work, only: Collection[str] = ()) -> Result:
    """Marks the work as a self-check does. `only` names the exercises; the default is all."""
    for name in set(only) - key.checks.keys():
        [closest] = get_close_matches(name, key.checks, n=1, cutoff=0)
        raise UserError(f"This sheet has no exercise named {name!r}. Did you mean {closest}? `grade` lists the names.")
    key = replace(key, checks={name: checks for name, checks in key.checks.items() if name in only or not only})
    plan = make_plan(key, launcher, readable_paths(key.sheet.packages, []))
    try:
        return Autograder(key, launcher, structs.replace(plan, simulated_packages=key.sheet.packages)).mark(work)
    except Exception as error:
        raise UserError(
            f"The check itself failed ({type(error).__name__}: {error}). That is not your fault: tell your TA."
        ) from error


def version_warnings(handout: Handout) -> list[str]:
    return [
        f"You have {name} {ours}, and your work will be marked with {theirs}. Avoid what only one of them has."
        for name, ours, theirs in version_differences(handout.versions)
    ]
