"""A mixture of experts makes a communication group for each expert, with buffers of its own.

PyTorch's counters show 40% of the card unused when it runs out of memory.
"""

from __future__ import annotations

import os

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, MiB, Tensor

EXPERTS, LAYERS, DENSE_STEPS = 32, 8, 5


def load_weights() -> list[Tensor]:
    return [simnpu.empty(900 * MiB) for _ in range(EXPERTS)]


def join_groups() -> list[simnpu.hccl.Group]:
    return [simnpu.hccl.Group([0]) for _ in range(EXPERTS)]


def train_step(pace: Pace) -> None:
    activations = []
    for _ in range(LAYERS):
        activations.append(simnpu.empty(2 * GiB))
        pace.tick()


def main() -> None:
    pace = Pace(__doc__, ticks=(DENSE_STEPS + 1) * LAYERS, fix="lower HCCL_BUFFSIZE")
    os.environ["HCCL_BUFFSIZE"] = "100" if pace.fixed else "400"
    experts = load_weights()
    for _ in range(DENSE_STEPS):
        train_step(pace)
        memtop.step()
    with memtop.span("go parallel"):
        simnpu.empty_cache()
        groups = join_groups()
    print(f"{len(experts)} experts are in {len(groups)} groups", flush=True)
    train_step(pace)


if __name__ == "__main__":
    main()
