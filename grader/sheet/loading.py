"""Loads a sheet's reference: runs its modules, collects what they declare, and tracks the files that they read."""

import importlib
import inspect
import io
import os
import re
import sys
import tokenize
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import FrameType, ModuleType

from grader.errors import UserError
from grader.files import PACKAGE
from grader.machine import check_room
from grader.sheet.authoring import LOADING, Draft
from grader.sheet.outline import Question, Sheet
from grader.sheet.reference import Reference
from grader.sheet.settings import SheetSettings, read_settings
from grader.values.plain import Function

_GRADER_CODE = (f"{PACKAGE}{os.sep}", "<frozen importlib")
_OPENED: dict[str, set[Path]] = {}


def load_reference(folder: Path) -> Reference:
    """Loads a sheet's folder. Each module that declares parts is a question, in the order of the file names."""
    folder = folder.resolve()
    settings = read_settings(folder / "sheet.toml", SheetSettings)
    for name in settings.packages:
        if not name.isidentifier():
            raise UserError(f"{folder / 'sheet.toml'}: list {name!r} by the name that it is imported as, like sklearn.")
    if re.search("[\b\t\f\r]", settings.introduction):
        raise UserError(f"{folder / 'sheet.toml'}: a backslash in `introduction` is lost. Put it between ''' quotes.")
    _opened_by(folder)
    draft = Draft()
    token = LOADING.set(draft)
    try:
        with blame_author(folder):
            modules = import_folder(folder)
            for module in modules.values():
                _check_backslashes(Path(module.__file__ or ""))
    finally:
        LOADING.reset(token)
    questions = []
    for name, module in modules.items():
        if parts := draft.parts.pop(name, None):
            title, _, statement = (inspect.getdoc(module) or name).partition("\n")
            questions.append(Question(title.rstrip("."), statement.strip(), tuple(parts)))
    if draft.parts or not questions:
        raise UserError(f"Declare the exercises of {folder.name} in modules directly inside {folder}.")
    sheet = Sheet(
        folder.name,
        settings.title,
        settings.introduction.strip(),
        settings.packages,
        settings.limits,
        tuple(questions),
        settings.max_group_size,
    )
    return Reference(folder, sheet, draft.solutions, draft.model_answers, tuple(draft.data_sources))


def sheet_files(folder: Path) -> list[Path]:
    """The files that results may depend on: all under `reference/`, except other sheets, settings and snapshots."""
    shared = [path for path in folder.parent.iterdir() if not (path / "sheet.toml").exists()]
    paths = [path for top in [folder, *shared] for path in [top, *top.rglob("*")] if path.is_file()]
    return sorted(
        path
        for path in paths
        if path.name not in ("sheet.toml", "course.toml", "snapshot.json")
        and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(folder.parent).parts)
    )


def reads_other_files(folder: Path) -> bool:
    """Whether the sheet's code has opened anything but `sheet_files` and libraries. If so, nothing is cached."""
    opened = [path for path in _opened_by(folder) if "-packages" not in str(path)]
    return bool(opened) and not {*opened} <= {path.resolve() for path in sheet_files(folder)}


def _opened_by(folder: Path) -> set[Path]:
    """The files that code in a sheet's folder has opened, itself or through a library. The first call starts this."""
    if not _OPENED:
        sys.addaudithook(_record_open)
    return _OPENED.setdefault(f"{folder}{os.sep}", set())


def _record_open(event: str, arguments: tuple[object, ...]) -> None:
    """An audit hook. It credits the file to the nearest sheet on the stack, unless the grader's code is nearer."""
    if event != "open" or not isinstance(file := arguments[0], str | bytes | os.PathLike):
        return
    frame: FrameType | None = sys._getframe().f_back
    while frame and not (code := frame.f_code.co_filename).startswith(_GRADER_CODE):
        if folder := next(filter(code.startswith, [*_OPENED]), None):
            _OPENED[folder].add(Path(os.fsdecode(file)).resolve())
            return
        frame = frame.f_back


def import_folder(folder: Path) -> dict[str, ModuleType]:
    """Imports a folder's modules as a package of their own, so that two sheets' names never clash."""
    spec = ModuleSpec(f"sheet_{uuid.uuid4().hex}", None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[spec.name] = module_from_spec(spec)
    names = sorted((path.stem for path in folder.glob("[!._]*.py")), key=_natural_order)
    # Python checks cached bytecode only by file size and whole seconds, so it can miss a quick edit of a solution.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return {name: importlib.import_module(f"{spec.name}.{name}") for name in names}
    finally:
        sys.dont_write_bytecode = before


@contextmanager
def blame_author(folder: Path, place: str | Function = "") -> Iterator[None]:
    """Turns an error in the sheet's own code into a message that names its file and line.

    `place` is what to name if the error arose outside that code: some words, or the function concerned.
    """
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        check_room(error)
        lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            lines.append((error.filename, error.lineno))
        in_sheet = [f"{file}, line {line}" for file, line in lines if Path(file).is_relative_to(folder)]
        elsewhere = location(place) if callable(place) else place or folder
        message = f"{in_sheet[-1] if in_sheet else elsewhere}: {type(error).__name__}: {error}"
        if isinstance(error, ModuleNotFoundError) and (folder / f"{error.name}.py").exists():
            message += f". Import a module of the sheet with a dot: `from .{error.name} import ...`"
        raise UserError(message) from error


def location(function: Function) -> str:
    """Where the author declared a function or a class."""
    declared = inspect.unwrap(function)
    return f"{inspect.getfile(declared)}, line {inspect.getsourcelines(declared)[1]}"


def _check_backslashes(path: Path) -> None:
    """Refuses a formula in a string that is not raw, where Python silently reads \\b or \\f as a control character."""
    source = path.read_bytes()
    for token in tokenize.tokenize(io.BytesIO(source).readline) if b"$" in source else ():
        is_ordinary = token.type == tokenize.STRING and token.string[0] in "'\""
        formulas = re.split(r"\$+", token.string)[1::2] if is_ordinary else []
        if lost := re.search(r"(?<!\\)\\[abfnrtv][a-z]*", " ".join(formulas)):
            raise UserError(
                f"{path}, line {token.start[0]}: {lost[0]} would lose its backslash. Begin the string with r."
            )


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)
