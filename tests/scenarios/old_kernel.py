"""Runs a command as on Linux 3.10: every later system call fails with ENOSYS, for it and all that it starts.

Usage: old_kernel.py [--unseeded] COMMAND...
With --unseeded, getrandom says that it is not ready, as on a somewhat later kernel that has just started.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

# finit_module, the last call that 3.10 has.
LAST_CALL = {"x86_64": 313, "aarch64": 273}[platform.machine()]
GETRANDOM = {"x86_64": 318, "aarch64": 278}[platform.machine()]
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
LOAD, JUMP_IF_EQUAL, JUMP_IF_GREATER, RETURN = 0x20, 0x15, 0x25, 0x06
UNAME26 = 0x20000
FAIL, ALLOW = 0x00050000, 0x7FFF0000

steps = [
    (LOAD, 0, 0, 0),
    (JUMP_IF_GREATER, 0, 1, LAST_CALL),
    (RETURN, 0, 0, FAIL | errno.ENOSYS),
    (RETURN, 0, 0, ALLOW),
]
if sys.argv[1] == "--unseeded":
    del sys.argv[1]
    steps[1:1] = [(JUMP_IF_EQUAL, 0, 1, GETRANDOM), (RETURN, 0, 0, FAIL | errno.EAGAIN)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
prctl = libc.prctl
# OpenSSL turns to /dev/urandom only if uname, too, tells of an old kernel.
assert libc.personality(UNAME26) != -1
assert prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
assert (
    prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), struct.pack("HP", len(steps), ctypes.addressof(code)))
    == 0
)
os.execvp(sys.argv[1], sys.argv[1:])
