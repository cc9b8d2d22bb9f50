"""Delays a server's syncs, as a slow disk would, by seccomp_unotify(2).

The program is static, so nothing can be preloaded. strace would stop each new thread at all its system calls,
even with --seccomp-bpf, until that thread's first sync.
"""

import contextlib
import ctypes
import fcntl
import os
import platform
import select
import struct
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from bench.processes import require
from bench.servers.server import Server

# seccomp, and then fsync, fdatasync, syncfs and sync_file_range.
CALLS = {"x86_64": (317, [74, 75, 306, 277]), "aarch64": (277, [82, 83, 267, 84])}

# From linux/prctl.h, linux/filter.h and linux/seccomp.h.
SET_NO_NEW_PRIVS = 38
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
SET_MODE_FILTER, NEW_LISTENER = 1, 8
NOTIFY, ALLOW = 0x7FC00000, 0x7FFF0000
RECEIVE, SEND = 0xC0502100, 0xC0182101
NOTIFICATION_SIZE = 80
CONTINUE = 1


def _install_filter() -> int:
    """It binds the calling thread and what that starts. Returns the descriptor that their syncs come to."""
    require(platform.machine() in CALLS, f"the system calls of {platform.machine()} are not known")
    seccomp, syncs = CALLS[platform.machine()]
    steps = [(LOAD_WORD, 0, 0, 0)]
    for number in syncs:
        steps += [(JUMP_IF_EQUAL, 0, 1, number), (RETURN, 0, 0, NOTIFY)]
    steps.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, [1, 0, 0, 0]))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    listener: int = libc.syscall(seccomp, SET_MODE_FILTER, NEW_LISTENER, program)
    require(listener >= 0, f"seccomp failed: {os.strerror(ctypes.get_errno())}")
    return listener


class SlowSyncs:
    """Starts a server, each of whose syncs then waits for `delay` seconds. Several can wait at once."""

    def __init__(self, start: Callable[[], Server]) -> None:
        self.delay = 0.0
        self.count = 0
        # A filter cannot be removed, so it goes on a thread that ends here.
        with ThreadPoolExecutor(1) as thread:
            self._listener = thread.submit(_install_filter).result()
            threading.Thread(target=self._supervise, daemon=True).start()
            self.server = thread.submit(start).result()

    def _supervise(self) -> None:
        waiting = select.poll()
        waiting.register(self._listener, select.POLLIN)
        while not waiting.poll()[0][1] & select.POLLHUP:
            notification = bytearray(NOTIFICATION_SIZE)
            with contextlib.suppress(FileNotFoundError):  # The caller has died, or will call again.
                fcntl.ioctl(self._listener, RECEIVE, notification)
                self.count += 1
                threading.Timer(self.delay, self._release, struct.unpack_from("Q", notification)).start()

    def _release(self, call: int) -> None:
        with contextlib.suppress(FileNotFoundError):
            fcntl.ioctl(self._listener, SEND, struct.pack("QqiI", call, 0, 0, CONTINUE))
