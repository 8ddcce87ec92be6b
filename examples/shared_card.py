"""A model that has always fitted does not load: last night's server is still on the card."""

from __future__ import annotations

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, MiB, Tensor

SHARDS = 38


def load_shard() -> list[Tensor]:
    return [simnpu.empty(size * MiB) for size in (256, 128, 512, 256)]


def main() -> None:
    pace = Pace(__doc__, ticks=24, fix="stop the old server")
    if not pace.fixed:
        simnpu.hide(36 * GiB)  # as another container's memory is: no call of ours takes it
    weights = []
    with memtop.span("load"):
        for shard in range(1, SHARDS + 1):
            weights += load_shard()
            print(f"loaded shard {shard} of {SHARDS}", flush=True)
            pace.tick()


if __name__ == "__main__":
    main()
