"""A mixture of experts makes a communication group for each expert, with buffers of its own.

PyTorch's counters show half of the card unused when it runs out of memory.
"""

from __future__ import annotations

import os

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, MiB, Tensor

EXPERTS = 32


def load_expert() -> Tensor:
    return simnpu.empty(900 * MiB)


def join_group() -> simnpu.hccl.Group:
    return simnpu.hccl.Group([0])


def train_step(pace: Pace) -> None:
    activations = []
    for _ in range(8):
        activations.append(simnpu.empty(2 * GiB))
        pace.tick()


def main() -> None:
    pace = Pace(__doc__, ticks=EXPERTS + 5, fix="lower HCCL_BUFFSIZE")
    os.environ["HCCL_BUFFSIZE"] = "100" if pace.fixed else "400"
    experts, groups = [], []
    with memtop.span("set up"):
        for _ in range(EXPERTS):
            experts.append(load_expert())
            groups.append(join_group())
            pace.tick()
    print(f"{EXPERTS} experts are ready", flush=True)
    for _ in range(2):
        train_step(pace)
        memtop.step()


if __name__ == "__main__":
    main()
