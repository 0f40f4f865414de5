"""Lets a submission find its own modules and data as it did on the student's computer."""

import linecache
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType, SimpleNamespace

from grader.files import STANDARD_LIBRARY
from grader.notebook.program import stem
from grader.notebook.project import distance
from grader.sandbox.child.errors import SOURCES
from grader.sandbox.child.libraries import LIBRARIES

_PACKAGE = "__project__"
_FILE_NAME = re.compile(r"""["']([^"'\n]{1,200}\.\w{1,8})["']""")


class OwnFiles:
    """An import hook: `run` executes each module of the submission, in the same forgiving way as the main file."""

    def __init__(self, root: Path, main: Path, run: Callable[[Path, ModuleType], None]) -> None:
        self._root, self._main, self._run = root, main, run
        self.helpers = [path for path in root.rglob("*") if stem(path.name) and path != main and path.is_file()]

    @cached_property
    def modules(self) -> dict[str, list[Path]]:
        """The helpers and their folders, by the name in lower case under which each would be imported."""
        found: dict[str, list[Path]] = {}
        folders = {folder for path in self.helpers for folder in path.parents if self._root in folder.parents}
        for path in [*sorted(self.helpers), *sorted(folders)]:
            if ".ipynb" not in path.name:
                found.setdefault((stem(path.name) or path.name).lower(), []).append(path)
        return found

    def install(self, module: ModuleType, is_notebook: bool) -> None:
        """Installs the hook, and puts the submission's folders on `sys.path`.

        A script's folder comes first, a notebook's or package's after the standard library, and their parents last.
        """
        folders = [folder for folder in self._main.parents if folder.is_relative_to(self._root)]
        is_script = not is_notebook and not (folders[0] / "__init__.py").exists()
        standard = [n for n, entry in enumerate(sys.path, 1) if _is_standard(entry)]
        sys.path.insert(0 if is_script else max(standard, default=0), str(folders[0]))
        sys.path += map(str, folders[1:])
        # What the grader has imported must not hide the student's module of the same name.
        kept = {"__main__", "numpy", *LIBRARIES, *(() if is_script else sys.stdlib_module_names)}
        for path in self.helpers:
            place = path.parent if path.name == "__init__.py" else path.with_suffix("")
            if path.suffix == ".py" and place.parent == folders[0] and place.name not in kept:
                sys.modules.pop(place.name, None)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        sys.meta_path.append(SimpleNamespace(find_spec=self._find_elsewhere))
        if not is_notebook:
            top = next((folder for folder in folders if "." in folder.name), self._root)
            sys.modules[_PACKAGE] = module_from_spec(_package(_PACKAGE, top))
            module.__package__ = ".".join([_PACKAGE, *self._main.parent.relative_to(top).parts])

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return self._hooked(PathFinder.find_spec(name, path, target))

    def link_paths(self, code: str) -> None:
        """Makes links for paths in the code that work only on Windows or macOS: other letter case, or backslashes."""
        for text in set(_FILE_NAME.findall(code)):
            with suppress(OSError, ValueError):
                path = Path(text.replace("\\\\", "\\"))
                if not (path.is_absolute() or path.exists()) and (meant := self._meant(text)):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.symlink_to(meant)

    @cached_property
    def _by_lower_case(self) -> dict[str, Path]:
        return {str(path).lower(): path for path in self._root.rglob("*")}

    def _meant(self, text: str) -> Path | None:
        """The file that a path means. It may start in a parent folder, or name folders that were not handed in."""
        steps = text.replace("\\", "/").split("/")
        ends = ["/".join(steps[n:]) for n in range(max(len(steps) - 1, 1))]
        tried = [os.path.normpath(folder / end).lower() for end in ends for folder in self._main.parents]
        return next(filter(None, map(self._by_lower_case.get, tried)), None)

    def _find_elsewhere(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        """Finds a module that is not on `sys.path`, or a package named after the folder around the submission."""
        frame = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith(("importlib", "_frozen", "grader.")):
            frame = frame.f_back
        if (importer := frame.f_code.co_filename) not in SOURCES:
            return None
        if path is None and (found := self.modules.get(name.lower())):
            near = importer if Path(importer).is_absolute() else str(self._main)
            nearest = min(found, key=lambda other: distance(near, str(other)))
            file = nearest / "__init__.py" if nearest.is_dir() else nearest
            if not file.exists():
                return _package(name, nearest)
            return self._hooked(spec_from_file_location(name, file, loader=SourceFileLoader(name, str(file))))
        line = linecache.getline(importer, frame.f_lineno)
        inside = re.findall(r"\w+", re.split(r" as |#", line.partition(name)[2])[0].lower())
        is_wrapper = any(file.parent == self._root for word in inside for file in self.modules.get(word, []))
        return _package(name, self._root) if is_wrapper else None

    def _hooked(self, spec: ModuleSpec | None) -> ModuleSpec | None:
        if spec and isinstance(spec.loader, SourceFileLoader):
            file = Path(os.path.normpath(spec.loader.path))
            if file.is_relative_to(self._root):
                vars(spec.loader)["exec_module"] = lambda module: self._run(file, module)
        return spec


def _is_standard(entry: str) -> bool:
    return entry.startswith(STANDARD_LIBRARY) and not entry.endswith("-packages")


def _package(name: str, folder: Path) -> ModuleSpec:
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    return spec
