"""Training with nothing wrong: warm-up, optimizer state in step 1, and batches of varying size."""

from __future__ import annotations

import random

import memtop
import simnpu
from pace import Pace
from simnpu import MiB, Tensor

LAYERS, STEPS = 24, 80


def train_step(rows: int, weights: list[Tensor], moments: list[Tensor]) -> None:
    activations = [simnpu.empty(rows * 20 * MiB) for _ in weights]
    gradients = []
    for weight in weights:
        gradients.append(simnpu.empty(weight.nbytes))
        activations.pop()
    if not moments:
        moments += [simnpu.empty(2 * weight.nbytes) for weight in weights]


def main() -> None:
    pace = Pace(__doc__, ticks=STEPS)
    simnpu.hccl.Group([0])
    weights = [simnpu.empty(360 * MiB) for _ in range(LAYERS)]
    moments: list[Tensor] = []
    sizes = random.Random(1)
    for step in range(1, STEPS + 1):
        train_step(min(4 * step, sizes.choice((8, 12, 16))), weights, moments)
        memtop.step()
        pace.tick()
    print(f"{STEPS} steps done")


if __name__ == "__main__":
    main()
