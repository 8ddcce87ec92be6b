"""Whether memory and disk stay flat: each kind of long run, at a tenth of its size and in full.

usage: bounded.py BUILD [KIND...]

The figures are peak RSS. A ratio near 1 is flat, and one near 10 grows with the run.
"""

from __future__ import annotations

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

SIZES = {
    "events": 100_000_000,
    "stacks": 3_000_000,
    "steps": 1_000_000,
    "processes": 10_000,
    "ooms": 100_000,
}
KEEP_MIB = 64
PARTS = "job", "collector", "screen", "disk"


def peak_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def collector_of(directory: str) -> int:
    mark = f"MEMTOP_TMPDIR={directory}".encode()
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            is_collector = (entry / "comm").read_text().startswith("memtop-collect")
            if is_collector and mark in (entry / "environ").read_bytes().split(b"\0"):
                return int(entry.name)
        except OSError:
            continue
    sys.exit("bounded.py: the collector is gone")


def open_screen(memtop: Path, env: dict[str, str]) -> tuple[subprocess.Popen[bytes], int]:
    while not json.loads(subprocess.check_output([memtop, "ls", "--json"], env=env))["jobs"]:
        time.sleep(0.05)
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 40, 140, 0, 0))
    screen = subprocess.Popen([memtop, "attach"], env=env, stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    return screen, master


def measure(build: Path, kind: str, count: int, directory: str) -> dict[str, float]:
    memtop, sim, kept = build / "memtop", build / "lib/memtop/sim", Path(directory, "kept")
    env = {
        **os.environ,
        "MEMTOP_TMPDIR": directory,
        "ASCEND_HOME_PATH": str(sim),
        "PYTHONPATH": str(sim / "site-packages"),
        "TERM": "xterm-256color",
    }
    script = str(Path(__file__).with_name("new_stacks.py"))
    command = [sys.executable, script] if kind == "stacks" else [str(build / "bench/churn"), kind]
    options = ["-q", "--dir", str(kept), "--keep", f"{KEEP_MIB}M"]
    words = [str(memtop), "run", *options, "--", *command, str(count)]
    with subprocess.Popen(words, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout
        screen, terminal = open_screen(memtop, env)
        disk, done_at = 0, float("inf")
        while time.monotonic() < done_at + 2:  # the screen has yet to catch up
            waited = [terminal] + ([job.stdout.fileno()] if done_at == float("inf") else [])
            for fd in select.select(waited, [], [], 0.1)[0]:
                os.read(fd, 65536)
                done_at = done_at if fd == terminal else time.monotonic()
            disk = max(disk, sum(file.stat().st_size for file in kept.iterdir()))
        (status,) = json.loads(subprocess.check_output([memtop, "ls", "--json"], env=env))["jobs"]
        figures = {
            "job": peak_mib(status["pid"]),
            "collector": peak_mib(collector_of(directory)),
            "screen": peak_mib(screen.pid),
            "disk": disk / 2**20,
            "lost": status["lost_events"],
        }
        screen.kill()
        screen.wait()
        os.close(terminal)
    return figures


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(SIZES):
        sys.exit(f"usage: bounded.py BUILD [{'|'.join(SIZES)}]...")
    print(f"MiB at a tenth and in full, and their ratio. The disk may have {KEEP_MIB}.")
    print(f"{'':22}" + "".join(f"{part:>20}" for part in PARTS) + f"{'lost events':>14}")
    for kind in sys.argv[2:] or SIZES:
        runs = []
        for count in SIZES[kind] // 10, SIZES[kind]:
            with tempfile.TemporaryDirectory(prefix="mt", dir="/tmp") as directory:
                runs.append(measure(Path(sys.argv[1]).resolve(), kind, count, directory))
        tenth, full = runs
        cells = [f"{tenth[p]:.0f} {full[p]:4.0f} x{full[p] / tenth[p]:.2f}" for p in PARTS]
        row = f"{SIZES[kind]:>11,} {kind:10}" + "".join(f"{cell:>20}" for cell in cells)
        print(f"{row}{tenth['lost'] + full['lost']:14,.0f}", flush=True)


if __name__ == "__main__":
    main()
