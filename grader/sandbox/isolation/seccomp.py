"""The seccomp filter: which system calls a submission may make. They go by name, for any architecture."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
import tempfile
import termios
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Literal

from grader.sandbox.isolation.linux import call

_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev lseek close close_range dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    link linkat symlink symlinkat creat ftruncate fsync fdatasync fadvise64 flock umask sendfile
    brk mmap munmap mremap mprotect madvise msync mincore membarrier get_mempolicy mbind
    futex futex_waitv set_robust_list set_tid_address rseq arch_prctl restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 pause
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times alarm getitimer setitimer
    getpid getppid gettid getpgrp getuid geteuid getgid getegid getresuid getresgid getgroups
    getrlimit setrlimit getrusage getrandom getcpu uname sysinfo sched_yield sched_getaffinity
    execve exit exit_group wait4 waitid
    sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt setsockopt
""".split()
# These succeed and do nothing.
# Landlock does not guard a file's mode, owner or times, and one process group makes the kill atomic.
_IGNORED = """
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes utimensat futimesat
    setsid setpgid setpriority sched_setaffinity
""".split()
_LOCAL_SOCKETS = ["bind", "listen", "accept", "accept4", "connect"]
_SPAWNING = ["clone", "fork", "vfork"]
_SIGNALLING = ["kill", "tgkill"]
_IOCTLS = [
    termios.TCGETS,
    termios.TIOCGWINSZ,
    termios.FIONREAD,
    termios.FIONBIO,
    termios.FIOCLEX,
    termios.FIONCLEX,
]
_FCNTLS = "F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW".split()
_AS_A_TREE = 2
_PR_SET_NAME = 15
_ANY_NAMESPACE = 0x7E020000
_SET_FILTER, _NEW_LISTENER = 1, 8
_RECEIVE, _RESPOND, _CONTINUE = 0xC0502100, 0xC0182101, 1


@dataclass(frozen=True)
class Request:
    """A system call that waits for the supervisor: to signal the process `target`, or to start a process or thread."""

    id: int
    kind: Literal["signal", "spawn"]
    target: int


@cache
def build_filter(in_namespaces: bool) -> bytes:
    """The filter as a BPF program. Without namespaces it also guards local sockets and signals."""
    import pyseccomp as sc

    rules = sc.SyscallFilter(sc.ERRNO(errno.ENOSYS))
    rules.set_attr(sc.Attr.CTL_OPTIMIZE, _AS_A_TREE)

    def add(action: int, names: list[str], *conditions: object) -> None:
        for name in names:
            if _number(name) >= 0:
                rules.add_rule(action, name, *conditions)

    add(sc.ALLOW, _ALLOWED)
    add(sc.ERRNO(0), _IGNORED)
    add(sc.ERRNO(errno.ENOTSUP), ["listxattr", "llistxattr", "flistxattr"])
    add(sc.ALLOW if in_namespaces else sc.ERRNO(errno.EACCES), _LOCAL_SOCKETS)
    add(sc.ALLOW if in_namespaces else sc.NOTIFY, _SIGNALLING)
    add(sc.NOTIFY, _SPAWNING[1:])
    add(sc.NOTIFY, _SPAWNING[:1], sc.Arg(0, sc.MASKED_EQ, _ANY_NAMESPACE, 0))
    local_stream = sc.Arg(0, sc.EQ, socket.AF_UNIX), sc.Arg(1, sc.MASKED_EQ, 0xF, socket.SOCK_STREAM)
    add(sc.ALLOW, ["socket", "socketpair"], *local_stream)
    for family in (socket.AF_INET, socket.AF_INET6):
        add(sc.ERRNO(errno.EACCES), ["socket"], sc.Arg(0, sc.EQ, family))
    add(sc.ALLOW, ["prlimit64"], sc.Arg(0, sc.EQ, 0))
    add(sc.ALLOW, ["prctl"], sc.Arg(0, sc.EQ, _PR_SET_NAME))
    for request in _IOCTLS:
        add(sc.ALLOW, ["ioctl"], sc.Arg(1, sc.EQ, request))
    for command in _FCNTLS:
        add(sc.ALLOW, ["fcntl"], sc.Arg(1, sc.EQ, getattr(fcntl, command)))
    # Before its third version, Landlock lets a file be truncated by opening it without the right to write.
    for name, flags in [("open", 1), ("openat", 2)]:
        for mask, value in [(os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)]:
            add(sc.ALLOW, [name], sc.Arg(flags, sc.MASKED_EQ, mask, value))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def load(program: bytes) -> int:
    """Puts the filter on this process. Returns the listener: a descriptor on which its `Request`s arrive."""
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    return call("syscall", _number("seccomp"), _SET_FILTER, _NEW_LISTENER, header)


def next_request(listener: int) -> Request | None:
    notice = bytearray(80)
    try:
        fcntl.ioctl(listener, _RECEIVE, notice)
    except OSError:
        return None  # The caller died meanwhile.
    id, number, first = struct.unpack_from("=Q8xi12xQ", notice)
    return Request(id, "signal" if number in map(_number, _SIGNALLING) else "spawn", ctypes.c_int(first).value)


def decide(listener: int, request: Request, error: int) -> None:
    """Fails the call with this error number, or lets it go ahead if that is 0."""
    response = struct.pack("=QqiI", request.id, 0, -error, 0 if error else _CONTINUE)
    with suppress(OSError):
        fcntl.ioctl(listener, _RESPOND, bytearray(response))


def _number(name: str) -> int:
    """A system call's number on this architecture, which is negative if it has no such call."""
    import pyseccomp as sc

    return int(sc.resolve_syscall(sc.Arch.NATIVE, name))
