"""The zip that a student emails."""

import re
from pathlib import Path

from grader.files import write_whole
from grader.handout.archive import zipped
from grader.sheet.outline import Sheet
from grader.submission.work import Work, is_document, signature


def pack_work(sheet: Sheet, work: Work, folder: Path) -> tuple[Path, list[str]]:
    """Writes the work, with the documents that lie beside it. Returns the zip and the names in it."""
    assert work.program
    documents = sorted(path for path in folder.iterdir() if is_document(path.name) and path.name[0] != ".")
    files = {**work.files, **{path.name: path.read_bytes() for path in documents if path.is_file()}}
    words = re.findall(r"\w+", signature(work.program)[0].lower()) or ["submission"]
    archive = folder / f"{'-'.join([sheet.name, *words])}.zip"
    write_whole(archive, zipped(files))
    return archive, list(files)
