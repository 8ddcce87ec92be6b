"""What the benchmarks share: the CPU time of a tree of processes, and the table of results."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

PR_SET_CHILD_SUBREAPER = 36
HEAPTRACK_MOST_BYTES = 6 << 30  # its interpreter can take more than the machine has

Words = Sequence[object]


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (HEAPTRACK_MOST_BYTES, HEAPTRACK_MOST_BYTES))


def children_cpu_ns() -> float:
    """Waits for every descendant, those that detached themselves too."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def cpu_ns_of(pid: int) -> int:
    """Of a living process's threads."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in tasks)


def status_bytes(pid: int, field: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) << 10


@dataclass
class Run:
    stdout: str
    wall_ns: float  # until the command itself ended
    cpu_ns: float  # of all that it started

    @property
    def told(self) -> Any:
        return json.loads(next(line for line in self.stdout.splitlines() if line.startswith("{")))


class Bench:
    def __init__(self, build: Path, directory: Path, rounds: int) -> None:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.build, self.directory, self.rounds = build, directory, rounds
        self.memtop = build / "memtop"
        self.env = dict(
            os.environ,
            MEMTOP_TMPDIR=str(directory),
            MEMTOP_DIR=str(directory / "kept"),
            TERM="xterm-256color",
        )
        self.missed = False
        print(f"{'':58}{'median':>8}  {'range':<15} target")

    def start(self, words: Words, **options: Any) -> subprocess.Popen[str]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": self.env}
        return subprocess.Popen(
            [str(word) for word in words], cwd=self.directory, text=True, **{**pipes, **options}
        )

    def run(self, words: Words, **options: Any) -> Run:
        """Nothing else that we started may be running."""
        cpu_ns, start_ns = children_cpu_ns(), time.monotonic_ns()
        process = self.start(words, stderr=subprocess.PIPE, **options)
        stdout, stderr = process.communicate()
        wall_ns = time.monotonic_ns() - start_ns
        if process.returncode:
            sys.exit(f"{' '.join(map(str, words))} failed:\n{stderr}")
        return Run(stdout, wall_ns, children_cpu_ns() - cpu_ns)

    def job_of(self, source: object) -> Any:
        """The report's summary of a job, which must have lost no event."""
        words = [str(self.memtop), "report", "--json", "--top", "1", str(source)]
        job = json.loads(subprocess.check_output(words, env=self.env))["job"]
        if job["lost_events"]:
            print(f"MISSED: {job['lost_events']} events were lost")
            self.missed = True
        return job

    def collector(self) -> int:
        mark = f"MEMTOP_TMPDIR={self.directory}".encode()
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_collector = (entry / "comm").read_text().startswith("memtop-collect")
                if is_collector and mark in (entry / "environ").read_bytes().split(b"\0"):
                    return int(entry.name)
        sys.exit("the collector is gone")

    def show(self, what: str, values: Sequence[float], most: float | None = None) -> None:
        """One row. With no target, it is a detail of the row that follows."""
        median = statistics.median(values)
        digits = 0 if abs(median) >= 100 else 1 if abs(median) >= 10 else 2
        spread = f"{min(values):.{digits}f} to {max(values):.{digits}f}" if values[1:] else ""
        verdict = "" if most is None else f"{most:<5.3g} {'met' if median <= most else 'MISSED'}"
        self.missed |= verdict.endswith("MISSED")
        what = f"  {what}" if most is None else what
        print(f"{what:58}{median:8.{digits}f}  {spread:<15} {verdict}".rstrip(), flush=True)

    def compare(
        self, what: str, ours: Sequence[float], peer: str, theirs: Sequence[float], most: float
    ) -> None:
        """The ratio is taken round by round, since a machine's speed drifts."""
        self.show(f"{what}, memtop", ours)
        self.show(f"{what}, {peer}", theirs)
        self.show(f"ratio to {peer}", [a / b for a, b in zip(ours, theirs)], most)
