"""Notes the files that a sheet's own code opens in this process, since marks may depend on them."""

import os
import sys
from pathlib import Path
from types import FrameType

from grader.files import PACKAGE

_NOT_THE_SHEETS = (f"{PACKAGE}{os.sep}", "<frozen importlib")
_OPENED: dict[str, set[Path]] = {}


def opened_by(folder: Path) -> set[Path]:
    """The files that code in a sheet's folder has opened since the first call, by itself or through a library."""
    if not _OPENED:
        sys.addaudithook(_note)
    return _OPENED.setdefault(f"{folder}{os.sep}", set())


def _note(event: str, arguments: tuple[object, ...]) -> None:
    if event != "open" or not isinstance(file := arguments[0], str | bytes | os.PathLike):
        return
    frame: FrameType | None = sys._getframe().f_back
    while frame and not (code := frame.f_code.co_filename).startswith(_NOT_THE_SHEETS):
        if folder := next(filter(code.startswith, [*_OPENED]), None):
            _OPENED[folder].add(Path(os.fsdecode(file)).resolve())
            return
        frame = frame.f_back
