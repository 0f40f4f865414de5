"""What a submission may read: Python, its packages and the system's libraries."""

import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from grader.files import PACKAGE, STANDARD_LIBRARY

_SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/share /usr/local/lib /usr/local/share/fonts /nix/store
    /etc/alternatives /etc/ld.so.cache /etc/localtime /dev/random /dev/urandom /dev/zero
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu /sys/fs/cgroup/cpu.max
    /sys/fs/cgroup/cpu/cpu.cfs_period_us /sys/fs/cgroup/cpu/cpu.cfs_quota_us
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Fonts /private/var/db/dyld
    /private/var/db/timezone /opt/homebrew/Cellar /opt/homebrew/opt /usr/local/Cellar /usr/local/opt
""".split()
# Only these parts of a prefix, since `python -m venv .` makes the course itself a prefix.
_IN_PREFIX = ["bin", "lib", "lib64", "share", "pyvenv.cfg", "Python", "Resources"]


def readable_paths(packages: Iterable[str], private: Iterable[Path]) -> tuple[str, ...]:
    """The paths that a submission may read, with everything `private` cut out.

    They do not include all of `sys.path`, since an editable install puts the checkout on it, with its solutions.
    """
    specs = filter(None, map(find_spec, packages))
    wanted = [
        *map(Path, _SYSTEM),
        *(Path(prefix, name) for prefix in (sys.prefix, sys.base_prefix) for name in _IN_PREFIX),
        *(Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))),
        *(Path(place) for spec in specs for place in spec.submodule_search_locations or [spec.origin or "-"]),
        Path(STANDARD_LIBRARY),
        PACKAGE,
    ]
    hidden = [path.resolve() for path in private]
    paths = {part for path in wanted if path.is_absolute() and path.exists() for part in _without(path, hidden)}
    return tuple(sorted(str(path) for path in paths if paths.isdisjoint(path.parents)))


def _without(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """The path or, if something private lies inside it, everything else that it holds."""
    real = path.resolve()
    if not any(secret.is_relative_to(real) for secret in hidden):
        yield path
    elif real not in hidden:
        for child in path.iterdir():
            target = child.resolve()
            is_detour = child.is_symlink() and any(
                target.is_relative_to(secret) or secret.is_relative_to(target) for secret in hidden
            )
            if child.exists() and not is_detour:
                yield from _without(child, hidden)
