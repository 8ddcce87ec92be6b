"""A trainer makes a new communication group to send its weights to the samplers.

HCCL finds no room for its buffers, on a card where the pool holds 40 GiB that it is not using.
"""

from __future__ import annotations

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, MiB

STEPS, LAYERS = 4, 20


def train_step(pace: Pace) -> None:
    activations = []
    for _ in range(LAYERS):
        activations.append(simnpu.empty(2040 * MiB))
        pace.tick()


def send_weights() -> None:
    simnpu.hccl.Group([0]).destroy()


def main() -> None:
    pace = Pace(__doc__, ticks=STEPS * LAYERS, fix="empty the cache first")
    weights = [simnpu.empty(GiB) for _ in range(23)]
    for _ in range(STEPS):
        train_step(pace)
        memtop.step()
    if pace.fixed:
        simnpu.empty_cache()
    send_weights()
    print(f"sent {len(weights)} tensors")


if __name__ == "__main__":
    main()
