"""Where the grader's own files are, and how it saves one."""

import sysconfig
from pathlib import Path

PACKAGE = Path(__file__).parent
STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def write_whole(path: Path, content: bytes) -> None:
    """The file is never seen half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
