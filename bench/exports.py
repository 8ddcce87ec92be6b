#!/usr/bin/env python3
"""What each export costs, for a run and for one ten times as long.

Usage: bench/exports.py BUILD-DIRECTORY. It needs GNU time, and exits with 1 if memory follows the
run's length.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FORMATS = ["html", "folded", "perfetto", "torch", "memscope-csv", "memscope-db"]
MOST_GROWTH = 1.5
MIB = 1 << 20


def record(build: Path, path: Path, bursts: int) -> int:
    """Returns the number of events. Each burst of 200,000 is given time to be drained."""
    memtop, job = build / "memtop", build / "tests/e2e/native_job"
    env = {**os.environ, "ASCEND_HOME_PATH": str(build / "lib/memtop/sim")}
    command: list[str | Path] = [memtop, "run", "-q", "-o", path, "--", job, "churn"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as run:
        assert run.stdin and run.stdout
        for _ in range(bursts):
            os.write(run.stdin.fileno(), b"\n")
            run.stdout.readline()
            time.sleep(0.5)
    report = json.loads(subprocess.check_output([memtop, "report", "--json", path]))
    return int(report["job"]["events"])


def export(build: Path, recording: Path, name: str) -> tuple[float, int, int]:
    """Processor time, peak RSS and the file's size. A child's own figure would include our RSS."""
    out = recording.with_name("memscope_dump_1.db")
    words = ["export", "-q", "-f", name, "-o", str(out), f"{recording}@exit"]
    timed = ["time", "-f", "%U %S %M", str(build / "memtop"), *words]
    result = subprocess.run(timed, stderr=subprocess.PIPE, text=True, check=True)
    user, system, rss = result.stderr.split()[-3:]
    size = out.stat().st_size
    out.unlink()
    return float(user) + float(system), int(rss) * 1024, size


def main() -> int:
    build, is_bounded = Path(sys.argv[1]).resolve(), True
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        short, long = Path(directory, "short.memtop"), Path(directory, "long.memtop")
        record(build, short, 1)
        print(f"{record(build, long, 10):,} events, {long.stat().st_size / MIB:.1f} MiB\n")
        print("| Format | Time | File | Peak RSS | Against a run a tenth as long |")
        print("|---|---|---|---|---|")
        for name in FORMATS:
            seconds, rss, size = export(build, long, name)
            growth = rss / export(build, short, name)[1]
            is_bounded &= growth <= MOST_GROWTH
            print(
                f"| `{name}` | {seconds:.1f} s | {size / MIB:.1f} MiB | {rss / MIB:.0f} MiB "
                f"| {growth:.2f}× |"
            )
    return 0 if is_bounded else 1


if __name__ == "__main__":
    sys.exit(main())
