"""A pseudo-terminal with one command on it, as sshd or `docker run -t` gives."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import struct
import subprocess
import termios

from harness import PATIENCE, Memtop, wait_for


class Console:
    def __init__(self, memtop: Memtop, *command: object) -> None:
        self._keyboard, terminal = os.openpty()
        self._shown = b""
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 140, 0, 0))
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            cwd=memtop.directory,
            env={**memtop.env, "TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(terminal)

    def _read(self) -> bytes:
        with contextlib.suppress(OSError):
            while self._keyboard >= 0 and select.select([self._keyboard], [], [], 0)[0]:
                self._shown += os.read(self._keyboard, 1 << 16)
        return self._shown

    def shows(self, text: str) -> None:
        wait_for(lambda: text.encode() in self._read(), repr(text))

    def type(self, keys: str) -> None:
        os.write(self._keyboard, keys.encode())

    def lose_link(self) -> None:
        if self._keyboard >= 0:
            os.close(self._keyboard)
        self._keyboard = -1

    def hang_up(self) -> int:
        """Loses the link, and returns the command's status."""
        self.lose_link()
        return self.process.wait(PATIENCE)

    def finish(self) -> int:
        """Waits for the command to end by itself."""
        wait_for(lambda: self._read() is not None and self.process.poll() is not None)
        return self.hang_up()
