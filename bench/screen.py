"""How soon the screen answers with a million live blocks from 100,000 stacks, and its idle cost."""

from __future__ import annotations

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from dataclasses import dataclass
from pathlib import Path

from measure import Bench, Words, children_cpu_ns, cpu_ns_of

BLOCKS, STACKS = 1_000_000, 100_000
KEY_MS, JUMP_MS, IDLE_PERCENT = 50, 1000, 1
BETWEEN_KEYS_S = 0.15
SETTLING_S = 20  # trends move for 16 s after the last event
NAMING_S = 5  # the collector looks for the source of every site
IDLE_S = 10
PATIENCE_S = 120
SLOWEST_SHOWN = 5

# Ctrl-L follows each key. The screen clears when it has the key's picture, changed or not.
REDRAW, CLEARED, WORKING = "\x0c", b"\x1b[2J", b"working"
NAMED = {"down": "\x1bOB", "end": "\x1bOF", "page": "\x1b[6~", "enter": "\r", "back": "\x7f"}
NAMED |= {"space": " ", "left": "\x1bOD", "right": "\x1bOC"}

# Keys, each with a word that its picture must have if there is a colon.
TOUR = {
    "tabs": "2:WHERE 3:HELD 4 5 v v v v v 6 7:COMMAND 8 9 1:Where 2",
    "sites": "down down page end s s s r s s s r s",
    "filter": "/:Filter 1 2 back back enter",
    "a site": "enter:CALLS down page s r s enter enter:ADDRESS down s r back back back",
    "call tree": "v:OWN down down left right e down enter back f f",
    "callers": "v:OWN down right",
    "flame graph": "v:all down down right + - v:WHERE",
    "baseline": "b:CHANGE down B",
    "pause": "space:FROZEN down 1 2 space",
    "help": "?:these back 1",
}
POOL_TOUR = {"map": "4:FREE down page s r enter:ADDRESS down back v v 3 down 1"}

# Every stack is a site of its own. A line on stdin makes it replace 10,000 blocks a second.
NPU_JOB = f"""
import select, sys, time
from simnpu import empty

sites = [eval(compile("lambda: empty(512)", f"site{{n}}.py", "eval")) for n in range({STACKS})]
held = []
for n in range({BLOCKS}):
    held.append(sites[n % {STACKS}]())
    if n % 1000 == 0:
        time.sleep(0.005)
print(flush=True)
sys.stdin.readline()
at = 0
while not select.select([sys.stdin], [], [], 0.01)[0]:
    for _ in range(100):
        at = (at + 7919) % {BLOCKS}
        held[at] = sites[at % {STACKS}]()
"""


@dataclass
class Press:
    name: str
    answered_ms: float  # with its picture, or by saying that it is at work
    finished_ms: float


class Screen:
    def __init__(self, bench: Bench, *words: object) -> None:
        self.terminal, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        env = dict(bench.env, LC_ALL="C.UTF-8")
        self.process = bench.start([bench.memtop, *words], stdin=slave, stdout=slave, env=env)
        os.close(slave)
        self.read_until(b"Overview")
        self.rest(1)

    def read(self, patience_s: float) -> bytes:
        is_ready = select.select([self.terminal], [], [], patience_s)[0]
        return os.read(self.terminal, 1 << 16) if is_ready else b""

    def read_until(self, *marks: bytes, shown: bytes = b"") -> bytes:
        deadline = time.monotonic() + PATIENCE_S
        while not any(mark in shown for mark in marks):
            if time.monotonic() > deadline:
                sys.exit(f"the screen never showed {marks}")
            shown += self.read(1)
        return shown

    def rest(self, seconds: float) -> bytes:
        shown, deadline = b"", time.monotonic() + seconds
        while time.monotonic() < deadline:
            shown += self.read(max(deadline - time.monotonic(), 0))
        return shown

    def press(self, key: str, where: str = "") -> Press:
        key, _, word = key.partition(":")
        start = time.monotonic()
        os.write(self.terminal, (NAMED.get(key, key) + REDRAW).encode())
        shown = self.read_until(CLEARED, WORKING)
        answered = time.monotonic()
        shown = self.read_until(CLEARED, shown=shown)
        finished = time.monotonic()
        self.read_until(word.encode(), shown=shown[shown.index(CLEARED) :])
        self.rest(BETWEEN_KEYS_S)
        return Press(f"{where}, {key}", (answered - start) * 1e3, (finished - start) * 1e3)

    def is_at_work(self) -> bool:
        pid = self.process.pid
        for task in Path(f"/proc/{pid}/task").glob("*"):
            _, name, state = (task / "stat").read_text().split()[:3]
            if task.name == str(pid) or name == "(memtop-scout)":
                # One that waits for another thread's lock is asleep too.
                if state != "S" or "futex" in (task / "wchan").read_text():
                    return True
        return False

    def jump(self, keys: str) -> float:
        """In ms, until neither the thread that seeks nor the one that draws has any more to do."""
        start = time.monotonic()
        os.write(self.terminal, (keys + REDRAW).encode())
        self.read_until(CLEARED)
        finished = time.monotonic()
        while time.monotonic() < finished + 0.02:
            self.rest(0.005)
            finished = time.monotonic() if self.is_at_work() else finished
        os.write(self.terminal, REDRAW.encode())
        picture = (self.read_until(CLEARED) + self.rest(BETWEEN_KEYS_S)).partition(CLEARED)[2]
        if b"seeking" in picture or b"No figures" in picture:
            sys.exit(f"the jump {keys!r} did not arrive: {picture[:2000]!r}")
        return (finished - start) * 1e3

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


def measure_keys(bench: Bench, screen: Screen, tour: dict[str, str]) -> None:
    presses = [screen.press(key, where) for where, keys in tour.items() for key in keys.split()]
    slow = sorted((p for p in presses if p.finished_ms > KEY_MS), key=lambda p: -p.finished_ms)
    bench.show(f"ms to the finished picture, {len(presses)} keys", [p.finished_ms for p in presses])
    bench.show(f"keys whose picture took over {KEY_MS} ms", [len(slow)])
    for press in slow[:SLOWEST_SHOWN]:
        bench.show(f"  {press.name}", [press.finished_ms])
    worst = max(p.answered_ms for p in presses)
    bench.show("ms to the picture or 'working…', the worst key", [worst])
    bench.show(
        "ms to the finished picture, the worst key", [max(p.finished_ms for p in presses)], KEY_MS
    )


def measure_jumps(bench: Bench, screen: Screen, what: str, instants_s: list[float]) -> None:
    times = [screen.jump(f"t{at:.3f}s\r") for at in instants_s]
    times += [screen.jump(key) for key in ",,..<>pn"]
    bench.show(f"ms a jump in time, {what}", times)
    bench.show(f"ms the worst jump, {what}", [max(times)], JUMP_MS)


def measure_idle(bench: Bench, screen: Screen, settling_s: float) -> None:
    pids = {"collector": bench.collector(), "screen": screen.process.pid}
    screen.rest(settling_s)
    before = {name: cpu_ns_of(pid) for name, pid in pids.items()}
    screen.rest(IDLE_S)
    shares = {name: (cpu_ns_of(pid) - before[name]) / IDLE_S / 1e7 for name, pid in pids.items()}
    for name, share in shares.items():
        bench.show(f"% of a core while idle, {name}", [share])
    bench.show("% of a core while idle", [sum(shares.values())], IDLE_PERCENT)


def start_job(bench: Bench, words: Words, **options: object) -> subprocess.Popen[str]:
    """Returns once it holds its blocks."""
    (bench.directory / "screen.memtop").unlink(missing_ok=True)
    run = [bench.memtop, "run", "-q", "--name", "screen", "-o", "screen.memtop"]
    job = bench.start([*run, *words], **options)
    assert job.stdout and job.stdout.readline()
    return job


def measure_large(bench: Bench, words: Words, has_pool: bool, **options: object) -> None:
    began = time.monotonic()
    job = start_job(bench, words, **options)
    full_s = time.monotonic() - began
    time.sleep(NAMING_S)
    assert bench.job_of("screen")["events"] >= BLOCKS
    screen = Screen(bench, "attach", "screen")
    measure_idle(bench, screen, SETTLING_S)
    idle_s = time.monotonic() - began - 2
    instants_s = [idle_s, full_s / 2, full_s, full_s / 4, idle_s]
    measure_jumps(bench, screen, "live", instants_s)
    print(file=job.stdin, flush=True)
    measure_keys(bench, screen, {**TOUR, **POOL_TOUR} if has_pool else TOUR)
    screen.close()
    busy_s = time.monotonic() - began - 2
    job.communicate()
    children_cpu_ns()
    bench.job_of(bench.directory / "screen.memtop")
    screen = Screen(bench, "replay", "screen.memtop")
    measure_jumps(bench, screen, "in a replay", [busy_s, *instants_s, busy_s])
    screen.close()


def measure_screen(bench: Bench) -> None:
    mallocs = ["--heap=all", "--", bench.build / "bench/mallocs", 1]
    print("The screen on a small job")
    job = start_job(bench, [*mallocs, 1000, 1000, 200, "stay"])
    screen = Screen(bench, "attach", "screen")
    measure_idle(bench, screen, SETTLING_S)
    screen.close()
    job.communicate()
    children_cpu_ns()

    print(f"The screen on {BLOCKS:,} blocks of the heap, from {STACKS:,} C stacks of depth 30")
    measure_large(bench, [*mallocs, BLOCKS, BLOCKS, STACKS, "stay"], False)

    print(f"The screen on {BLOCKS:,} tensors from {STACKS:,} sites, busy under the keys")
    sim = bench.build / "lib/memtop/sim"
    env = dict(bench.env, ASCEND_HOME_PATH=str(sim), PYTHONPATH=str(sim / "site-packages"))
    measure_large(bench, ["--", sys.executable, "-c", NPU_JOB], True, env=env)
