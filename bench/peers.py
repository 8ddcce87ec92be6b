"""memtop beside heaptrack and memray, interleaved in one run. It exits with 1 after a miss."""

from __future__ import annotations

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Callable

from measure import Bench, Words, children_cpu_ns, limit_memory, status_bytes
from screen import measure_screen

BLOCKS = 2_000_000
STEPS_A_TURN = 10
TURNS_A_ROUND = 5
CHILDREN = 200
TRAIN_STEP = Path(__file__).resolve().with_name("train_step.py")


class Peers(Bench):
    python: Path
    memray_path: Path

    def under_memtop(self, *options: object) -> list[object]:
        return [self.memtop, "run", "-q", *options, "--"]

    def under_memray(self, output: str) -> list[object]:
        memray = ["-m", "memray", "run", "--native", "--quiet", "--force", "-o", output]
        return ["env", f"PYTHONPATH={self.memray_path}", self.python, *memray]

    def fresh(self, name: str) -> Path:
        (self.directory / name).unlink(missing_ok=True)
        return self.directory / name


def measure_mallocs(bench: Peers) -> None:
    for threads in 1, 2:
        job = [bench.build / "bench/mallocs", threads, BLOCKS // threads]
        figures = defaultdict(list)
        for _ in range(bench.rounds):
            recording = bench.fresh("mallocs.memtop")
            plain = bench.run(job)
            runs = {
                "memtop": bench.run(bench.under_memtop("--heap=all", "-o", recording) + job),
                "peer": bench.run(["heaptrack", "-o", "trace", *job], preexec_fn=limit_memory),
            }
            events = plain.told["events"]
            assert bench.job_of(recording)["events"] >= events
            for who, run in runs.items():
                figures[who, "job"].append((run.told["cpu_ns"] - plain.told["cpu_ns"]) / events)
                figures[who, "all"].append((run.cpu_ns - plain.cpu_ns) / events)
        print(f"malloc and free, 200 stacks of depth 30, --heap=all, {threads} thread(s)")
        for part, what, most in ("job", "in the job", 1 / 3), ("all", "with helpers", 1 / 4):
            ours, theirs = figures["memtop", part], figures["peer", part]
            bench.compare(f"ns an event {what}", ours, "heaptrack", theirs, most)

    (trace,) = bench.directory.glob("trace.*")
    commands: list[Words] = [[bench.memtop, "report", recording], ["heaptrack_print", trace]]
    times = [[bench.run(each).wall_ns / 1e6 for each in commands] for _ in range(bench.rounds)]
    print("A report from that recording")
    bench.compare("ms", [a for a, _ in times], "heaptrack_print", [b for _, b in times], 1 / 4)


def take_turn(trainer: subprocess.Popen[str]) -> float:
    assert trainer.stdin and trainer.stdout
    print(STEPS_A_TURN, file=trainer.stdin, flush=True)
    return float(trainer.stdout.readline())


def time_steps(bench: Peers, commands: dict[str, list[object]]) -> dict[str, list[float]]:
    """Starts them all and lets them take turns. Gives the ns of a step in each turn."""
    trainers = {name: bench.start([*words, TRAIN_STEP]) for name, words in commands.items()}
    for trainer in trainers.values():
        assert trainer.stdout and trainer.stdout.readline()
    turns = [[take_turn(each) for each in trainers.values()] for _ in range(TURNS_A_ROUND)]
    for trainer in trainers.values():
        trainer.communicate()
    children_cpu_ns()
    return {name: [turn[i] for turn in turns] for i, name in enumerate(commands)}


def added_ns(steps: dict[str, list[float]], name: str) -> float:
    """Turn by turn, since a machine's speed drifts."""
    return statistics.median(a - b for a, b in zip(steps[name], steps["plain"]))


def measure_training(bench: Peers) -> None:
    options = {"default": [], "--heap": ["--heap"]}
    plain, percent = [], defaultdict(list)
    # Each process has a speed of its own, by where its memory lies, and they differ by as much as
    # these targets. So there are many rounds, each with new processes.
    for _ in range(bench.rounds * 3):
        commands: dict[str, list[object]] = {"plain": [bench.python], "twin": [bench.python]}
        for name, words in options.items():
            output = bench.fresh(f"{name}.memtop")
            commands[name] = [*bench.under_memtop(*words, "-o", output), bench.python]
        steps = time_steps(bench, commands)
        plain.append(statistics.median(steps["plain"]))
        for name in steps:
            percent[name].append(100 * added_ns(steps, name) / plain[-1])
        for name in options:
            bench.job_of(bench.directory / f"{name}.memtop")
    print("A training step of nn.Transformer(32, 4, 3, 3, 64), both stacks")
    bench.show("ms of CPU a step, alone", [each / 1e6 for each in plain])
    bench.show("% added by nothing, in a second plain process", percent["twin"])
    for name, most in ("default", 2), ("--heap", 3):
        bench.show(f"% added, {name}", percent[name], most)


def measure_whole_heap(bench: Peers) -> None:
    ours, theirs, our_bytes, their_bytes = [], [], [], []
    for _ in range(bench.rounds):
        output = bench.fresh("whole.memtop")
        commands: dict[str, list[object]] = {
            "plain": [bench.python],
            "memray": bench.under_memray("memray.bin"),
            "memtop": [*bench.under_memtop("--heap=all", "-o", output), bench.python],
        }
        steps = time_steps(bench, commands)
        ours.append(added_ns(steps, "memtop") / 1e6)
        theirs.append(added_ns(steps, "memray") / 1e6)
        our_bytes.append(output.stat().st_size / bench.job_of(output)["events"])
        their_bytes.append((bench.directory / "memray.bin").stat().st_size / memray_events(bench))
    print("That training step with --heap=all")
    bench.compare("ms added", ours, "memray", theirs, 1 / 4)
    bench.compare("bytes of recording an event", our_bytes, "memray", their_bytes, 1)


def memray_events(bench: Peers) -> int:
    """Its allocation records, which include the frees."""
    count = "import memray; print(memray.FileReader('memray.bin').metadata.total_allocations)"
    words = ["env", f"PYTHONPATH={bench.memray_path}", bench.python, "-c", count]
    return int(bench.run(words).stdout)


def measure_start_up(bench: Peers) -> None:
    python: list[object] = [bench.python, "-c", "pass"]
    loop = ["sh", "-c", f"for i in $(seq {CHILDREN}); do /bin/true; done"]
    alone, job, child = [], [], []
    for _ in range(bench.rounds * 3):
        commands = python, bench.under_memtop() + python, loop, [*bench.under_memtop(), *loop]
        times = [bench.run(each).wall_ns / 1e6 for each in commands]
        alone.append(times[0])
        job.append(times[1] - times[0])
        child.append((times[3] - times[2] - job[-1]) / CHILDREN)
    print("Start-up and exit, by the clock")
    bench.compare("ms added to a job", job, "python -c pass", alone, 1)
    bench.compare("ms added to an idle child", child, "python -c pass", alone, 1 / 10)


def measure_memory(bench: Peers) -> None:
    job = [bench.build / "bench/mallocs", 256, 20_000, 10, 50_000, "stay"]
    peaks = []
    for words in job, bench.under_memtop("--heap=all", "-o", bench.fresh("m.memtop")) + job:
        process = bench.start(words)
        assert process.stdout
        peaks.append(status_bytes(int(process.stdout.readline().split()[-1].strip("}")), "VmHWM"))
        process.communicate()
        children_cpu_ns()
    bench.job_of(bench.directory / "m.memtop")
    print("Memory")
    bench.show("MiB in the hook, 256 threads, 50,000 stacks", [(peaks[1] - peaks[0]) / 2**20], 32)
    sizes = [float(each) for each in bench.run([bench.build / "bench/model_bytes"]).stdout.split()]
    bench.show("bytes a live block in the model, 0.1 to 4 million", sizes)
    bench.show("bytes a live block at worst", [max(sizes)], 64)


MEASURES: dict[str, Callable[[Peers], None]] = {
    "mallocs": measure_mallocs,
    "training": measure_training,
    "whole-heap": measure_whole_heap,
    "start-up": measure_start_up,
    "memory": measure_memory,
    "screen": measure_screen,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, required=True, help="one that has PyTorch")
    parser.add_argument("--memray", type=Path, required=True, help="the folder that holds it")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("build", type=Path)
    parser.add_argument("measures", nargs="*", help=f"some of {', '.join(MEASURES)}")
    arguments = parser.parse_intermixed_args()
    if set(arguments.measures) - set(MEASURES):
        parser.error(f"the measures are {', '.join(MEASURES)}")
    heaptrack = subprocess.check_output(["heaptrack", "--version"], text=True).strip()
    memray = max(arguments.memray.glob("memray-*.dist-info"), key=os.path.getmtime).stem
    print(f"{os.cpu_count()} CPUs, {platform.machine()}; {heaptrack}, {memray}")
    with tempfile.TemporaryDirectory(prefix="memtop-bench", dir="/tmp") as directory:
        bench = Peers(arguments.build.resolve(), Path(directory), arguments.rounds)
        bench.python, bench.memray_path = arguments.python, arguments.memray
        for name in arguments.measures or MEASURES:
            MEASURES[name](bench)
    sys.exit(bench.missed)


if __name__ == "__main__":
    main()
