"""How soon the screen answers with a million live blocks from 100,000 stacks, and its idle cost."""

from __future__ import annotations

import fcntl
import os
import pty
import struct
import subprocess
import termios

from measure import Bench, Words

BLOCKS, STACKS = 1_000_000, 100_000
QUIET_S = 0.3
IDLE_S = 10
DOWN, ENTER, ESCAPE = "\x1bOB", "\r", "\x1b"
KEYS = {
    "moving in a list": ["2", DOWN, DOWN, DOWN],
    "each view": ["3", "4", "5", "6", "7", "8", "9", "1", "2"],
}


class Screen:
    def __init__(self, bench: Bench, words: Words) -> None:
        self.terminal, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        self.process: subprocess.Popen[str] = bench.start(words, stdin=slave, stdout=slave)
        os.close(slave)


def measure_screen(bench: Bench) -> None: ...
