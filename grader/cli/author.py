"""`grade verify`, `grade release` and `grade new`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from grader.cli.console import say
from grader.cli.options import CourseOption
from grader.text import count

SheetArgument = Annotated[str | None, Argument(help="The sheet's name. Default: every sheet.")]


def verify(
    sheet: SheetArgument = None,
    update: Annotated[bool, Option("--update", help="Accept the reference's outputs as the new snapshot.")] = False,
    seeds: Annotated[int, Option(min=1, help="How many draws of the cases to try.")] = 20,
    course: CourseOption = None,
) -> None:
    """Test the reference, its cases and its handout."""
    from grader.course import find_course
    from grader.verify.report import verify_sheet

    found = find_course(course)
    faults = 0
    for name in [sheet] if sheet else found.sheets:
        verdict = verify_sheet(found, name, seeds, update)
        for subject, problems in verdict.faults.items():
            say(f"✗ {name}: {subject}", colour="red", bold=True)
            for problem in problems:
                say(f"    {problem}")
        if verdict.recorded:
            say(f"  {name}: recorded {count(verdict.recorded, 'exercise')} in its snapshot. Commit that file.")
        if not verdict.faults:
            say(f"✓ {name}: {count(verdict.exercises, 'exercise')} hold on {count(seeds, 'seed')}", colour="green")
        faults += len(verdict.faults)
    if faults:
        raise Exit(1)


def release(sheet: SheetArgument = None, course: CourseOption = None) -> None:
    """Write the handout, and the zip to give to students."""
    from grader.course import find_course
    from grader.files import write_whole
    from grader.handout.archive import student_zip
    from grader.handout.release import handout_files, write_handout
    from grader.key import build_key
    from grader.sheet.loading import load_reference

    found = find_course(course)
    for name in [sheet] if sheet else found.sheets:
        reference, seed = load_reference(found.sheet_folder(name)), found.secret_seed(name)
        files = handout_files(reference, build_key(reference, seed), seed)
        write_handout(reference.sheet, files, found.folder / "student_template" / name)
        archive = Path("dist", f"{name}.zip")
        write_whole(found.folder / archive, student_zip(name, files))
        say(f"{name}: wrote {Path('student_template', name)}. Give students {archive}, and never the repository.")


def new(folder: Annotated[Path, Argument(help="Where the course goes.")]) -> None:
    """Start a course, with a starter sheet to replace."""
    from grader.new_course import SHEET, write_course

    write_course(folder)
    release(SHEET, folder)
    verify(SHEET, course=folder)
    say(f"\nThe course is in {folder}. There, edit reference/{SHEET}/, or try `grade batch submissions/example`.")
