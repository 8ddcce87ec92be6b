#!/usr/bin/env python3
"""What --ops costs, beside a TorchDispatchMode that does nothing but call the operator.

    bench/ops.py [--memtop build/memtop] [--rounds N] PYTHON_WITH_TORCH

Each variant is a process that stays up and runs a batch when told to, so the rounds interleave.
The figures are CPU time, and for memtop that of its collector is added.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

WORKLOADS = ("tiny operators", "views", "training")
VARIANTS: dict[str, list[str] | None] = {
    "bare": None,
    "mode": None,
    "memtop": [],
    "--ops": ["--ops"],
    "--ops, other step": ["--ops", "--steps", "1"],
    "--ops, paused": ["--ops", "--paused"],
}
DRAINED_S = 0.1  # the collector has read a batch by then


def make_workloads(torch: Any) -> list[Callable[[], None]]:
    x = torch.ones(8)
    model = torch.nn.Sequential(
        *(torch.nn.TransformerEncoderLayer(32, 4, 64, batch_first=True) for _ in range(2))
    )
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(2, 8, 32)

    def tiny_operators() -> None:
        for _ in range(5000):
            (x + x).relu_()

    def views() -> None:
        for _ in range(5000):
            x.view(2, 4).t()

    def training() -> None:
        for _ in range(10):
            model(batch).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()

    return [tiny_operators, views, training]


def serve(variant: str) -> None:
    torch: Any = __import__("torch.utils._python_dispatch")
    base: Any = torch.utils._python_dispatch.TorchDispatchMode

    def call(_: Any, function: Any, __: Any, arguments: Any = (), options: Any = None) -> Any:
        return function(*arguments, **options or {})

    mode = type("Mode", (base,), {"__torch_dispatch__": call})
    torch.set_num_threads(1)
    workloads = make_workloads(torch)
    if "MEMTOP_SOCKET" in os.environ:
        memtop: Any = __import__("memtop")
        memtop.step()
        memtop.step_end()
    for line in sys.stdin:
        start = time.process_time()
        with mode() if variant == "mode" else contextlib.nullcontext():
            workloads[int(line)]()
        print(time.process_time() - start, flush=True)


class Variant:
    def __init__(self, name: str, memtop: str, python: str, directory: str) -> None:
        options = VARIANTS[name]
        self._mark = f"MEMTOP_DIR={directory}"
        wrapper = [] if options is None else [memtop, "run", "--quiet", *options, "--"]
        self.process = subprocess.Popen(
            [*wrapper, python, __file__, "--serve", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "MEMTOP_DIR": directory},
        )
        self._ask(0)
        self._collectors = [] if options is None else self._find_collector()

    def _find_collector(self) -> list[Path]:
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (entry / "comm").read_text().startswith("memtop-collect") and (
                    self._mark.encode() in (entry / "environ").read_bytes().split(b"\0")
                ):
                    found.append(entry)
        return found or sys.exit("memtop's collector is not there")

    def _collector_s(self) -> float:
        files = [file for each in self._collectors for file in each.glob("task/*/schedstat")]
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9

    def _ask(self, workload: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(workload, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline() or sys.exit("the job has ended"))

    def measure(self, workload: int) -> tuple[float, float]:
        """The job's seconds, and those with the collector's."""
        before = self._collector_s()
        job_s = self._ask(workload)
        if self._collectors:
            time.sleep(DRAINED_S)
        return job_s, job_s + self._collector_s() - before


def spread(values: list[float]) -> str:
    low, middle, high = statistics.quantiles(values, n=4)
    return f"{middle:.2f} ({low:.2f}-{high:.2f})"


def compare(variants: dict[str, Variant], workload: int, rounds: int) -> None:
    order = list(variants)
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in order}
    for name in order * 2:  # until every stack has been met and named
        variants[name].measure(workload)
    for _ in range(rounds):
        order.append(order.pop(0))
        for name in order:
            times[name].append(variants[name].measure(workload))
    print(f"\n{WORKLOADS[workload]:20}{'ms':>7}  {'job / mode':20}with the collector / mode")
    for name, pairs in times.items():
        job, both = (
            spread([pair[part] / mode[0] for pair, mode in zip(pairs, times["mode"])])
            for part in (0, 1)
        )
        median_ms = 1000 * statistics.median(job_s for job_s, _ in pairs)
        print(f"  {name:18}{median_ms:7.1f}  {job:20}{both}")


def main() -> None:
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2])
        return
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="an interpreter that has PyTorch")
    parser.add_argument("--memtop", default="build/memtop")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("a spread takes at least 2 rounds")
    if not os.access(options.memtop, os.X_OK):
        parser.error(f"there is no {options.memtop}: build it, or name it with --memtop")
    print("Medians and quartiles of the rounds' ratios. The target is --ops at 2.00 or less.")
    with contextlib.ExitStack() as stack:
        variants = {}
        for name in VARIANTS:
            directory = stack.enter_context(tempfile.TemporaryDirectory())
            variants[name] = Variant(name, options.memtop, options.python, directory)
            stack.enter_context(variants[name].process)
        for workload in range(len(WORKLOADS)):
            compare(variants, workload, options.rounds)


if __name__ == "__main__":
    main()
