"""A server with nothing wrong: each chat's KV cache is freed, and its prefix cache has a bound."""

from __future__ import annotations

import collections
import random

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, MiB, Tensor

CHATS = 120


def chat(pages: int) -> None:
    kv_cache = []
    for _ in range(pages):
        kv_cache.append(simnpu.empty(256 * MiB))
        simnpu.empty(24 * MiB)


def main() -> None:
    pace = Pace(__doc__, ticks=CHATS)
    weights = [simnpu.empty(GiB) for _ in range(28)]
    prefixes: collections.deque[Tensor] = collections.deque(maxlen=32)
    lengths = random.Random(1)
    for _ in range(CHATS):
        prefixes.append(simnpu.empty(256 * MiB))
        chat(lengths.randint(10, 80))
        memtop.step()
        pace.tick()
    print(f"{CHATS} chats served by {len(weights)} layers")


if __name__ == "__main__":
    main()
