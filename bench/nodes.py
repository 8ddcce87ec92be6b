#!/usr/bin/env python3
"""What a screen on many busy nodes costs the viewer, the links and the nodes.

Usage: bench/nodes.py [--build DIR] [--nodes N] [--seconds S]. The nodes are jobs of this machine,
each behind a relay as it would be behind ssh. It exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

# Of what the one open node costs, which sends every event.
MOST_BYTES_OF_A_CLOSED_NODE = 0.1

# Eight ranks with 250 stacks each. The first node is busy, so that two CPUs are enough.
JOB = """
import os, random, sys, time
from simnpu import empty

rank = next((n for n in range(1, 8) if not os.fork()), 0)
os.environ["RANK"] = str(8 * int(sys.argv[1]) + rank)
line = "lambda size: empty(size, rank)"
sites = [eval(compile(line, f"site{n}.py", "eval")) for n in range(250)]
held = [site(1 << 20) for site in sites]
os.write(1, b".")
while True:
    for _ in range(int(sys.argv[2])):
        random.choice(sites)(random.randrange(1, 1 << 20))
    time.sleep(0.1)
"""


class Cost(NamedTuple):
    viewer_cpu: float  # shares of one CPU
    collector_cpu: float
    link_bytes: float  # a second, of the first node
    events: float


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def written_bytes(pid: int) -> int:
    found = re.search(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())
    assert found
    return int(found[1])


def processes_of(directory: str, name: str) -> list[int]:
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_ours = directory.encode() in (entry / "environ").read_bytes()
            if is_ours and name.encode() in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
    return found


class Bench:
    def __init__(self, build: Path, directory: str) -> None:
        sim = build / "lib/memtop/sim"
        self.memtop, self.directory = str(build / "memtop"), directory
        self.env = dict(os.environ, MEMTOP_TMPDIR=directory, MEMTOP_DIR=directory, TERM="xterm")
        self.env.update(ASCEND_HOME_PATH=str(sim), PYTHONPATH=str(sim / "site-packages"))
        self.processes: list[subprocess.Popen[bytes]] = []
        self.terminal, self.its_end = pty.openpty()

    def start(self, *words: str, **streams: int) -> subprocess.Popen[bytes]:
        command = [self.memtop, *words]
        process = subprocess.Popen(
            command,
            env=self.env,
            start_new_session=True,
            stdin=streams.get("stdin"),
            stdout=streams.get("stdout"),
        )
        self.processes.append(process)
        return process

    def start_node(self, node: int, pace: int) -> None:
        words = ("--name", f"n{node}", "--", sys.executable, "-c", JOB, str(node), str(pace))
        job = self.start("run", "-q", *words, stdout=subprocess.PIPE)
        assert job.stdout and job.stdout.read(8) == b"." * 8

    def pass_time(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                os.read(self.terminal, 65536)

    def events(self) -> int:
        listing = subprocess.check_output([self.memtop, "ls", "--json"], env=self.env)
        return int(json.loads(listing)["jobs"][0]["events"])

    def measure(self, seconds: float, viewer: int | None, collector: int) -> Cost:
        def read() -> list[float]:
            relays = sorted(processes_of(self.directory, "ssh-relay"))
            sent = written_bytes(relays[0]) if relays else 0
            return [
                cpu_seconds(viewer) if viewer else 0,
                cpu_seconds(collector),
                sent,
                self.events(),
            ]

        self.pass_time(3)
        before, start = read(), time.monotonic()
        self.pass_time(seconds)
        after, took = read(), time.monotonic() - start
        return Cost(*((late - early) / took for early, late in zip(before, after)))

    def close(self) -> None:
        for process in self.processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        while processes_of(self.directory, "memtop-collector"):
            time.sleep(0.1)


def run(bench: Bench, nodes: int, seconds: float) -> bool:
    bench.start_node(0, 200)
    (collector,) = processes_of(bench.directory, "memtop-collector")
    for node in range(1, nodes):
        bench.start_node(node, 1)
    costs = {"no viewer": bench.measure(seconds, None, collector)}
    names = [f"n{node}" for node in range(nodes)]
    viewer = bench.start("attach", *names, stdin=bench.its_end, stdout=bench.its_end).pid
    closed = costs[f"{8 * nodes} ranks"] = bench.measure(seconds, viewer, collector)
    os.write(bench.terminal, b"/0\n\n")
    opened = costs["its node open"] = bench.measure(seconds, viewer, collector)
    print(f"{'':14}{'viewer':>8}   the busy node's collector, link and events")
    for name, cost in costs.items():
        print(
            f"{name:14}{cost.viewer_cpu:8.2%}{cost.collector_cpu:10.2%}"
            f"{cost.link_bytes / 1024:9.1f} KiB/s{cost.events:10,.0f}/s"
        )
    return closed.link_bytes <= MOST_BYTES_OF_A_CLOSED_NODE * opened.link_bytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--nodes", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=8)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="mt", dir="/tmp") as directory:
        with contextlib.closing(Bench(options.build.resolve(), directory)) as bench:
            return 0 if run(bench, options.nodes, options.seconds) else 1


if __name__ == "__main__":
    sys.exit(main())
