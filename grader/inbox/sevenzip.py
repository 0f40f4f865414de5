"""A script that unpacks a 7z archive into files that are named by their number.

It has a process of its own, since a header can take any amount of memory and a damaged stream can crash a decoder.
Its arguments are the archive, the folder, and the most bytes and files. It prints the members as JSON, and unpacks
them only if they are within these limits.
"""

import errno
import json
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import cast

from py7zr import SevenZipFile
from py7zr.exceptions import PasswordRequired, UnsupportedCompressionMethodError
from py7zr.io import Py7zIO, WriterFactory

_MEMORY = 2**30


class _Files(WriterFactory):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def create(self, filename: str) -> Py7zIO:
        return cast(Py7zIO, (self.folder / filename).open("wb"))


def _unpack(path: Path, folder: Path, room: int, most: int) -> list[tuple[str, int, bool]]:
    with path.open("rb") as stream, SevenZipFile(stream, max_extract_size=room) as archive:
        if archive.needs_password():
            raise PasswordRequired
        members = []
        for number, file in enumerate(islice(archive.files, most + 1)):
            is_plain = not (file.is_symlink or file.is_junction or file.is_socket)
            members.append((file.filename + "/" * file.is_directory, file.uncompressed, is_plain))
            file.file_properties()["filename"] = str(number)
        if members and len(members) <= most and sum(size for _, size, _ in members) <= room:
            archive.extractall(factory=_Files(folder))
        return members


def _main(path: str, folder: str, room: str, most: str) -> dict[str, object]:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    try:
        return {"members": _unpack(Path(path), Path(folder), int(room), int(most))}
    except PasswordRequired:
        return {"error": "encrypted"}
    except UnsupportedCompressionMethodError:
        return {"error": "unsupported"}
    except MemoryError:
        return {"error": "memory"}
    except OSError as error:
        return {"error": "system", "errno": error.errno or errno.EIO}


if __name__ == "__main__":
    print(json.dumps(_main(*sys.argv[1:])))
