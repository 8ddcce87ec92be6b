"""Four ranks train alike, but rank 0 also gathers everyone's outputs, and keeps them to log."""

from __future__ import annotations

import os
import subprocess
import sys

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, Tensor

RANKS = 4
STEPS = 30


def load_weights(device: int) -> list[Tensor]:
    return [simnpu.empty(2 * GiB, device) for _ in range(9)]


def forward(device: int, pace: Pace) -> list[Tensor]:
    activations = []
    for _ in range(4):
        activations.append(simnpu.empty(5 * GiB, device))
        pace.tick()
    return activations


def gather_outputs(device: int) -> Tensor:
    return simnpu.empty(GiB, device)


def train(rank: int, pace: Pace) -> None:
    simnpu.set_device(rank)
    weights, to_log = load_weights(rank), []
    for step in range(1, STEPS + 1):
        memtop.step()
        forward(rank, pace)
        if rank == 0:
            to_log.append(gather_outputs(rank))
            print(f"step {step}: {len(weights)} layers on each of {RANKS} ranks", flush=True)
        if pace.fixed:
            to_log.clear()


def launch() -> int:
    """As torchrun does."""
    variables = {**os.environ, "SIMNPU_DEVICES": str(RANKS), "WORLD_SIZE": str(RANKS)}
    command = [sys.executable, "-B", *sys.argv]
    ranks = [subprocess.Popen(command, env={**variables, "RANK": str(n)}) for n in range(RANKS)]
    return max(rank.wait() for rank in ranks)


def main() -> None:
    pace = Pace(__doc__, ticks=4 * STEPS, fix="log the outputs at once, and drop them")
    if "RANK" not in os.environ:
        sys.exit(launch())
    train(int(os.environ["RANK"]), pace)


if __name__ == "__main__":
    main()
