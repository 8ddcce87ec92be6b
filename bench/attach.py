#!/usr/bin/env python3
"""How long a late viewer waits for a job with many live blocks, and what viewers cost the job.

Usage: bench/attach.py [--build DIR] [--blocks N]. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Callable

TARGET_S = 1.0
PATIENCE_S = 60.0
ROUNDS = 7
CROWD = 8
BURST = 200_000

# A thousand stacks hold the blocks. Each line on stdin asks for a burst.
JOB = f"""
import sys
from simnpu import empty

sites = [eval(compile("lambda: empty(512)", f"site{{n}}.py", "eval")) for n in range(1000)]
held = [sites[n % 1000]() for n in range(int(sys.argv[1]))]
print(flush=True)
for _ in sys.stdin:
    for _ in range({BURST}):
        empty(512)
    print(flush=True)
"""


class Bench:
    def __init__(self, build: Path, directory: str, blocks: int) -> None:
        sim = build / "lib/memtop/sim"
        self.memtop = str(build / "memtop")
        self.env = dict(
            os.environ,
            MEMTOP_TMPDIR=directory,
            MEMTOP_DIR=directory,
            ASCEND_HOME_PATH=str(sim),
            PYTHONPATH=str(sim / "site-packages"),
            TERM="xterm",
        )
        self.job = subprocess.Popen(
            [self.memtop, "run", "-q", "--name", "late", sys.executable, "-c", JOB, str(blocks)],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.job.stdin and self.job.stdout
        self.input, self.output = self.job.stdin, self.job.stdout
        self.output.readline()

    def report(self, *options: str) -> bytes:
        command = [self.memtop, "report", "--json", *options, "late"]
        return subprocess.check_output(command, env=self.env)

    def screen(self) -> None:
        """Returns once the screen shows one of the job's stacks."""
        keyboard, terminal = os.openpty()
        command = [self.memtop, "attach", "late"]
        env = dict(self.env, LINES="50", COLUMNS="160")
        viewer = subprocess.Popen(command, env=env, stdin=terminal, stdout=terminal)
        os.close(terminal)
        shown = b""
        while b"site" not in shown or b".py:1" not in shown:
            if not select.select([keyboard], [], [], PATIENCE_S)[0]:
                sys.exit("The screen showed no stack.")
            shown += os.read(keyboard, 1 << 16)
        viewer.kill()
        viewer.wait()
        os.close(keyboard)

    def burst(self) -> None:
        self.input.write(b"\n")
        self.input.flush()
        self.output.readline()

    def collector_seconds(self) -> float:
        """The processor time of the collector's main thread, which drains the rings."""
        mark = f"MEMTOP_TMPDIR={self.env['MEMTOP_TMPDIR']}\0".encode()
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                is_collector = (entry / "comm").read_text().startswith("memtop-coll")
                if is_collector and mark in (entry / "environ").read_bytes():
                    return int((entry / "schedstat").read_text().split()[0]) / 1e9
            except OSError:
                continue
        sys.exit("The collector is gone.")

    def burst_in_a_crowd(self) -> None:
        done = threading.Event()

        def pester() -> None:
            while not done.is_set():
                self.report()

        crowd = [threading.Thread(target=pester) for _ in range(CROWD)]
        for thread in crowd:
            thread.start()
        self.burst()
        done.set()
        for thread in crowd:
            thread.join()


def median_seconds(action: Callable[[], object], clock: Callable[[], float]) -> float:
    def once() -> float:
        start = clock()
        action()
        return clock() - start

    return statistics.median(once() for _ in range(ROUNDS))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = os.environ.get("MEMTOP_BUILD", Path(__file__).parents[1] / "build")
    parser.add_argument("--build", type=Path, default=default)
    parser.add_argument("--blocks", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="mt", dir="/tmp") as directory:
        bench = Bench(options.build.resolve(), directory, options.blocks)
        seen = sum(
            stack["blocks"]
            for stack in json.loads(bench.report("--top", "0"))["stacks"]
            if stack["source"] == "pta"
        )
        print(f"{seen:,} of {options.blocks:,} live blocks reach a late viewer")
        waits = {
            "screen": median_seconds(bench.screen, time.monotonic),
            "report": median_seconds(bench.report, time.monotonic),
        }
        for name, seconds in waits.items():
            print(f"{name}: {seconds * 1000:.0f} ms, {seconds / TARGET_S:.2f} of the target")
        stall = median_seconds(bench.report, bench.collector_seconds)
        print(f"the drain stands still for {stall * 1000:.1f} ms for each viewer that comes")
        bench.burst_in_a_crowd()
        lost = json.loads(bench.report())["job"]["lost_events"]
        print(f"{lost} of {2 * BURST:,} events are lost while {CROWD} viewers come without rest")
        bench.input.close()
        bench.job.wait()
    return int(seen != options.blocks or max(waits.values()) > TARGET_S or lost > 0)


if __name__ == "__main__":
    sys.exit(main())
