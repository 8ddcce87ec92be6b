"""A training loop keeps each step's loss for a plot, and with it a part of that step's graph."""

from __future__ import annotations

import random

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, MiB, Tensor

STEPS = 150


def forward(rows: int) -> list[Tensor]:
    return [simnpu.empty(rows * 64 * MiB) for _ in range(12)]


def compute_loss() -> Tensor:
    return simnpu.empty(288 * MiB)


def main() -> None:
    pace = Pace(__doc__, ticks=100, fix="keep the number, not the tensor")
    weights = [simnpu.empty(GiB) for _ in range(24)]
    sizes = random.Random(1)
    history: list[Tensor | int] = []
    for step in range(1, STEPS + 1):
        activations = forward(sizes.choice((12, 14, 16)))
        loss = compute_loss()
        history.append(loss.nbytes if pace.fixed else loss)
        pace.tick()
        del activations, loss
        memtop.step()
        if step % 10 == 0:
            print(f"step {step}, {len(weights)} layers", flush=True)


if __name__ == "__main__":
    main()
