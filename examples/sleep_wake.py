"""An inference engine sleeps while the trainer has the card, and wakes to sample.

Each waking builds a workspace that is never given back, until the KV cache cannot return.
"""

from __future__ import annotations

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, MiB

CYCLES = 40


def build_workspace() -> int:
    return simnpu.acl.malloc(240 * MiB)


def train(engine: simnpu.vllm.Sleeper, pace: Pace) -> None:
    with engine.beside(40 * GiB):  # the trainer's state
        pace.tick()


def main() -> None:
    pace = Pace(__doc__, ticks=2 * 30, fix="free the workspace before each sleep")
    engine = simnpu.vllm.Sleeper()
    for _ in range(8):
        engine.malloc(2 * GiB)  # weights
    for _ in range(20):
        engine.malloc(2 * GiB)  # the KV cache
    for cycle in range(1, CYCLES + 1):
        workspace = build_workspace()
        engine.wake_up()
        pace.tick()
        if pace.fixed:
            simnpu.acl.free(workspace)
        engine.sleep()
        train(engine, pace)
        memtop.step()
        print(f"cycle {cycle} done", flush=True)


if __name__ == "__main__":
    main()
