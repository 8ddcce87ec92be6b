"""What the demo jobs share: a simulated card, and a sleep in place of computing."""

from __future__ import annotations

import argparse
import os
import time

# Read at the simulator's first use.
os.environ.setdefault("SIMNPU_DEVICES", "1")
os.environ.setdefault("SIMNPU_CAPACITY", "64G")
os.environ.setdefault("SIMNPU_HIDDEN", "1G")


class Pace:
    """Reads the options, and spreads so many ticks over the time asked for."""

    def __init__(self, description: str | None, ticks: int, fix: str = "") -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--seconds", type=float, default=12, help="how long to take")
        if fix:
            parser.add_argument("--fix", action="store_true", help=fix)
        options = parser.parse_args()
        self.fixed = bool(fix and options.fix)
        self._tick_seconds = options.seconds / ticks
        self._due = time.monotonic()

    def tick(self) -> None:
        self._due += self._tick_seconds
        time.sleep(max(0, self._due - time.monotonic()))
