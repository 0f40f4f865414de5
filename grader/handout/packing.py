"""Writes the zip that a student hands in."""

import re
from pathlib import Path

import msgspec

from grader.autograde.result import Result
from grader.files import write_whole
from grader.handout.archive import zipped
from grader.notebook.self_check_record import FORMAT, RECORD, SelfCheckRecord, versions
from grader.notebook.work import Work, is_document, signature
from grader.sheet.outline import Sheet


def pack_work(sheet: Sheet, work: Work, result: Result, folder: Path) -> tuple[Path, list[str]]:
    """Zips the work, the documents beside it and the self-check's record. Returns the zip and the names in it."""
    documents = sorted(path for path in folder.iterdir() if is_document(path.name) and path.name[0] != ".")
    files = {**work.files, **{path.name: path.read_bytes() for path in documents if path.is_file()}}
    passed = tuple(name for name, each in result.marks.items() if each.status == "passed")
    files[RECORD] = msgspec.json.encode(SelfCheckRecord(FORMAT, passed, versions()))
    words = re.findall(r"\w+", signature(*work.programs)[0].lower()) or ["submission"]
    archive = folder / f"{'-'.join([sheet.name, *words])}.zip"
    write_whole(archive, zipped(files))
    return archive, list(files)
