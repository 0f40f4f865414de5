"""The zip that a student emails."""

import re
from pathlib import Path

import msgspec

from grader.autograde.result import Result
from grader.files import write_whole
from grader.handout.archive import zipped
from grader.notebook.own_check import FORMAT, RECORD, OwnCheck, versions
from grader.notebook.work import Work, is_document, signature
from grader.sheet.outline import Sheet


def pack_work(sheet: Sheet, work: Work, result: Result, folder: Path) -> tuple[Path, list[str]]:
    """Writes the work, with the documents that lie beside it and its check's record. Returns the zip and its names."""
    documents = sorted(path for path in folder.iterdir() if is_document(path.name) and path.name[0] != ".")
    files = {**work.files, **{path.name: path.read_bytes() for path in documents if path.is_file()}}
    passed = tuple(name for name, mark in result.marks.items() if mark.status == "passed")
    files[RECORD] = msgspec.json.encode(OwnCheck(FORMAT, passed, versions()))
    words = re.findall(r"\w+", signature(*work.programs)[0].lower()) or ["submission"]
    archive = folder / f"{'-'.join([sheet.name, *words])}.zip"
    write_whole(archive, zipped(files))
    return archive, list(files)
