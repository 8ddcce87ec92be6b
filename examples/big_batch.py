"""Fine-tuning with a batch that is too large: the first step works, and the second does not.

The optimizer makes its state at the end of the first.
"""

from __future__ import annotations

import memtop
import simnpu
from pace import Pace
from simnpu import MiB, Tensor

LAYERS = 32
LAYER_BYTES = 320 * MiB


def forward(batch: int, pace: Pace) -> list[Tensor]:
    activations = []
    for _ in range(LAYERS):
        activations.append(simnpu.empty(batch * 40 * MiB))
        pace.tick()
    return activations


def backward(activations: list[Tensor], pace: Pace) -> list[Tensor]:
    gradients = []
    while activations:
        gradients.append(simnpu.empty(LAYER_BYTES))
        activations.pop()
        pace.tick()
    return gradients


def main() -> None:
    pace = Pace(__doc__, ticks=3 * LAYERS, fix="use a smaller batch")
    batch = 8 if pace.fixed else 32
    with memtop.label("weights"):
        weights = [simnpu.empty(LAYER_BYTES) for _ in range(LAYERS)]
    moments: list[Tensor] = []
    for step in range(1, 4):
        gradients = backward(forward(batch, pace), pace)
        with memtop.label("optimizer"):
            moments = moments or [simnpu.empty(2 * w.nbytes) for w in weights]
        del gradients
        memtop.step()
        print(f"step {step} done", flush=True)


if __name__ == "__main__":
    main()
