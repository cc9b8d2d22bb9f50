"""A program on a pseudo-terminal of its own, as a person would run it."""

import contextlib
import fcntl
import os
import struct
import termios
import threading


class Terminal:
    def __init__(self, machine, *words, **options):
        self.keyboard, device = os.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        streams = {"stdin": device, "stdout": device, "stderr": device} | options
        self.process = machine.start("setsid", "--ctty", *words, **streams)
        os.close(device)
        self.received = b""
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.reader.join(5)
        os.close(self.keyboard)

    def read(self):
        with contextlib.suppress(OSError):  # That is how a terminal says that its last user has gone.
            while piece := os.read(self.keyboard, 1 << 16):
                self.received += piece

    @property
    def text(self):
        return self.received.decode(errors="replace").replace("\r\n", "\n")

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def finish(self):
        """Returns the exit status, once all output is in `text`."""
        status = self.process.wait(60)
        self.reader.join(30)
        return status
