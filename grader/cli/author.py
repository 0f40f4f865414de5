"""`grade verify`, `grade release` and `grade new`."""

import sys
from pathlib import Path

from click import Context, IntRange, argument, command, option, pass_context

from grader.cli import options
from grader.cli.console import say
from grader.text import count


@command()
@argument("sheet", required=False)
@option("--update", is_flag=True, help="Accept the reference's outputs as the new snapshot.")
@option("--seeds", type=IntRange(1), default=20, show_default=True, metavar="N", help="Draws of the cases to try.")
@options.course
def verify(sheet: str | None, update: bool, seeds: int, course: Path | None) -> None:
    """Test the reference, its cases and its handout.

    Without a SHEET, every sheet is tested.
    """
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
        sys.exit(1)


@command()
@argument("sheet", required=False)
@options.course
def release(sheet: str | None, course: Path | None) -> None:
    """Write the handout, and the zip to give to students.

    Without a SHEET, every sheet is released.
    """
    from grader.course import find_course
    from grader.files import write_whole
    from grader.handout.archive import student_zip
    from grader.handout.release import handout_files, write_handout
    from grader.sheet.answer_key import build_key
    from grader.sheet.loading import load_reference

    found = find_course(course)
    for name in [sheet] if sheet else found.sheets:
        reference, seed = load_reference(found.sheet_folder(name)), found.secret_seed(name)
        files = handout_files(reference, build_key(reference, seed), seed)
        write_handout(reference.sheet, files, found.folder / "student_template" / name)
        archive = Path("dist", f"{name}.zip")
        write_whole(found.folder / archive, student_zip(name, files))
        say(f"{name}: wrote {Path('student_template', name)}. Give students {archive}, and never the repository.")


@command()
@argument("folder", type=options.PATH)
@pass_context
def new(context: Context, folder: Path) -> None:
    """Start a course in FOLDER, with a starter sheet to replace."""
    from grader.new_course import SHEET, write_course

    write_course(folder)
    context.invoke(release, sheet=SHEET, course=folder)
    context.invoke(verify, sheet=SHEET, course=folder)
    say(f"\nThe course is in {folder}. There, edit reference/{SHEET}/, or try `grade batch submissions/example`.")
