"""Each layer makes a small buffer at its first call, in a segment that its scores have just left.

Those buffers pin the segments, so a slightly longer batch runs out of memory with half of the card
cached.
"""

from __future__ import annotations

import os

import memtop
import simnpu
from pace import Pace
from simnpu import MiB, Tensor

LAYERS = 32
BATCH_TOKENS = (1000, 820, 960, 740, 900, 980, 1200)


class Layer:
    def __init__(self) -> None:
        self.weight = simnpu.empty(640 * MiB)
        self.statistics: Tensor | None = None

    def forward(self, tokens: int) -> Tensor:
        scores = simnpu.empty(tokens * MiB)
        del scores
        if not self.statistics:
            self.statistics = simnpu.empty(2 * MiB)
        return simnpu.empty((tokens - 1) * MiB)


def main() -> None:
    pace = Pace(__doc__, ticks=len(BATCH_TOKENS) * LAYERS, fix="use expandable segments")
    if pace.fixed:
        os.environ["PYTORCH_NPU_ALLOC_CONF"] = "expandable_segments:True"
    layers = [Layer() for _ in range(LAYERS)]
    for tokens in BATCH_TOKENS:
        activations = []
        for layer in layers:
            activations.append(layer.forward(tokens))
            pace.tick()
        del activations
        memtop.step()
        print(f"a batch of {tokens} tokens is done", flush=True)


if __name__ == "__main__":
    main()
