"""Confines a player process.

Each step returns the layers that it really put in force, which is none where the system lacks them.
"""

import ctypes
import errno
import os
import platform
import sys
from collections.abc import Iterable
from typing import Any

_COMPUTING = """
    brk munmap mremap mprotect madvise mbind get_mempolicy membarrier rseq set_robust_list set_tid_address
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall alarm setitimer getitimer
    clock_gettime clock_getres gettimeofday time times nanosleep clock_nanosleep sched_yield getrusage getcpu
    getpid getppid gettid getuid geteuid getgid getegid getrlimit getrandom uname sysinfo exit exit_group
"""
# Landlock decides which files open. The only sockets are those of the link, made before the filter.
_DESCRIPTORS = """
    open openat close read readv pread64 write writev lseek getdents64 getcwd chdir dup dup2 dup3 pipe pipe2 eventfd2
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat sendto recvfrom
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
"""
_CLONE_THREAD = 0x10000
_MAP_SHARED, _MAP_ANONYMOUS = 0x1, 0x20
_FUTEX_PRIVATE, _FUTEX_COMMAND, _FUTEX_WAITS_AND_WAKE = 0x80, 0x7F, (0, 9, 1)
# An old libseccomp has no name for these, and libc starts no thread if they fail in the wrong way.
_NUMBERS = {"clone3": 435, "faccessat2": 439, "rseq": 334 if platform.machine() == "x86_64" else 293}
_THREAD_STACK = 2**23
_HARMLESS_FCNTLS = (0, 1, 2, 3, 4, 1030)  # duplicating and flags; no locks, leases or signal owners
_HARMLESS_IOCTLS = (0x5401, 0x5421, 0x5450, 0x5451)  # TCGETS, FIONBIO, FIONCLEX, FIOCLEX


def cap_memory(megabytes: int) -> list[str]:
    if sys.platform != "linux":
        return []
    import resource

    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    cap = megabytes * 2**20 if ceiling == resource.RLIM_INFINITY else min(ceiling, megabytes * 2**20)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return ["memory cap"]


def shrink_thread_stacks() -> None:
    """A thread's stack is as large as `ulimit -s`, and counts towards the cap. Call this before there are threads."""
    if sys.platform != "linux":
        return
    import resource

    if resource.getrlimit(resource.RLIMIT_STACK)[0] > _THREAD_STACK:
        libc, attributes = ctypes.CDLL(None), (ctypes.c_int64 * 32)()
        libc.pthread_attr_init(attributes)
        libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(_THREAD_STACK))
        libc.pthread_setattr_default_np(attributes)


def restrict_files(readable: Iterable[str], listable: Iterable[str]) -> list[str]:
    """Deny every file but these. It binds only threads started later, so call it before there are any."""
    if sys.platform != "linux":
        return []
    import landlock

    access = landlock.FSAccess
    try:
        rules = landlock.Ruleset()
    except (landlock.LandlockError, ValueError):  # the second, as it words the first, on a kernel named like 6.1.21-v8+
        return []
    for path in readable:
        if os.path.exists(path):
            rules.allow(path, rules=access.READ_FILE | (access.READ_DIR if os.path.isdir(path) else 0))
    rules.allow(*filter(os.path.isdir, listable), rules=access.READ_DIR)
    rules.allow(os.devnull, rules=access.READ_FILE | access.WRITE_FILE)
    rules.apply()
    os.close(rules._fd)
    return ["landlock"]


def prepare_filter() -> Any:
    """The list of allowed system calls, or None. Loading its library starts a process, so this comes first."""
    if sys.platform != "linux":
        return None
    try:
        import pyseccomp as seccomp
    except (RuntimeError, OSError):  # the system has no libseccomp
        return None

    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    calls.set_attr(seccomp.Attr.CTL_TSYNC, 1)

    def allow(name: str, *conditions: tuple[int, ...], action: int = seccomp.ALLOW) -> None:
        number = seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)
        if (number := _NUMBERS.get(name, -1) if number == -1 else number) != -1:
            calls.add_rule(action, number, *(seccomp.Arg(*condition) for condition in conditions))

    for name in (_COMPUTING + _DESCRIPTORS).split():
        if name not in ("open", "openat"):
            allow(name)
    # Before its third version, Landlock lets a file be truncated as it is opened for reading.
    allow("open", (1, seccomp.MASKED_EQ, os.O_TRUNC, 0))
    allow("openat", (2, seccomp.MASKED_EQ, os.O_TRUNC, 0))
    allow("openat", (2, seccomp.MASKED_EQ, os.O_ACCMODE, os.O_WRONLY))
    # Threads, but no processes. The flags of clone3 cannot be inspected, and without it libc uses clone.
    allow("clone", (0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    allow("clone3", action=seccomp.ERRNO(errno.ENOSYS))
    # Files may be mapped shared, since none opens for writing. Shared anonymous memory would escape the cap.
    allow("mmap", (3, seccomp.MASKED_EQ, _MAP_SHARED, 0))
    allow("mmap", (3, seccomp.MASKED_EQ, _MAP_ANONYMOUS, 0))
    # C++ futures wait and wake by shared futexes. As a channel they are no better than timing, which a replay catches.
    allow("futex", (1, seccomp.MASKED_EQ, _FUTEX_PRIVATE, _FUTEX_PRIVATE))
    for command in _FUTEX_WAITS_AND_WAKE:
        allow("futex", (1, seccomp.MASKED_EQ, _FUTEX_COMMAND, command))
    # A ZeroMQ thread that starts late sets its scheduling, and aborts if it may not. These succeed and do nothing.
    for name in ("sched_getparam", "sched_getscheduler", "sched_setscheduler"):
        allow(name, action=seccomp.ERRNO(0))
    for command in _HARMLESS_FCNTLS:
        allow("fcntl", (1, seccomp.EQ, command))
    for request in _HARMLESS_IOCTLS:
        allow("ioctl", (1, seccomp.EQ, request))
    for name in ("kill", "tgkill", "sched_getaffinity"):
        allow(name, (0, seccomp.EQ, os.getpid()))
    allow("sched_getaffinity", (0, seccomp.EQ, 0))
    allow("prlimit64", (0, seccomp.EQ, 0), (2, seccomp.EQ, 0))
    return calls


def restrict_calls(calls: Any) -> list[str]:
    """Load the filter on all threads. No socket can be opened afterwards, so connect first."""
    if calls is None:
        return []
    try:
        calls.load()
    except OSError:
        return []
    return ["seccomp"]
