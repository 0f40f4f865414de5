"""Builds zip files, including the wheel from which students install the grader."""

import base64
import hashlib
import io
import zipfile
from collections.abc import Mapping
from importlib.metadata import distribution

from grader.files import PACKAGE

_DISTRIBUTION = "sheet-grader"
_WHEEL = "Wheel-Version: 1.0\nGenerator: sheet-grader\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def zipped(files: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
            archive.getinfo(name).external_attr = 0o100644 << 16
    return content.getvalue()


def wheel_name() -> str:
    return f"{_stem()}-py3-none-any.whl"


def student_zip(sheet: str, files: Mapping[str, bytes]) -> bytes:
    """The handout's files and the grader's wheel, in a folder named after the sheet."""
    return zipped(
        {f"{sheet}/{name}": data for name, data in {**files, wheel_name(): wheel(with_starter=False)}.items()}
    )


def _stem() -> str:
    return f"{_DISTRIBUTION.replace('-', '_')}-{distribution(_DISTRIBUTION).version}"


def wheel(with_starter: bool) -> bytes:
    """A wheel of the running grader, built without a checkout or the network.

    The starter sheet holds its solutions, so students get a wheel without it.
    """
    installed, info = distribution(_DISTRIBUTION), f"{_stem()}.dist-info"
    paths = sorted(path for path in PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    paths = [path for path in paths if with_starter or not path.is_relative_to(PACKAGE / "starter")]
    files = {path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes() for path in paths}
    files |= {f"{info}/{name}": (installed.read_text(name) or "").encode() for name in ("METADATA", "entry_points.txt")}
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    digests = {
        name: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=") for name, data in files.items()
    }
    record = "".join(f"{name},sha256={digests[name].decode()},{len(data)}\n" for name, data in files.items())
    return zipped(files | {f"{info}/RECORD": f"{record}{info}/RECORD,,\n".encode()})
