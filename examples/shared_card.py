"""A model that has always fitted does not load: last night's server is still on the card."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from typing import Iterator

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, MiB, Tensor

SHARDS = 38
SCRIPT = os.path.abspath(__file__)


def serve() -> None:
    weights = simnpu.empty(36 * GiB)
    print(weights, flush=True)
    sys.stdin.read()


@contextlib.contextmanager
def old_server() -> Iterator[None]:
    """No part of this job: it is orphaned, has none of memtop's variables, and ends when we do."""
    names = ("PATH", "PYTHONPATH", "SIMNPU_STATE", "SIMNPU_DEVICES", "SIMNPU_CAPACITY")
    with subprocess.Popen(
        ["sh", "-c", 'exec 3<&0; "$0" -B "$1" --serve <&3 &', sys.executable, SCRIPT],
        env={"SIMNPU_HIDDEN": "0", **{name: os.environ[name] for name in names}},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as shell:
        assert shell.stdout
        shell.stdout.readline()
        yield


def load_weights() -> list[Tensor]:
    return [simnpu.empty(size * MiB) for size in (256, 128, 512, 256)]


def main() -> None:
    pace = Pace(__doc__, ticks=24, fix="stop the old server")
    weights = []
    with contextlib.ExitStack() as stack:
        stack.callback(os.unlink, os.environ["SIMNPU_STATE"])  # `memtop demo` made it
        if not pace.fixed:
            stack.enter_context(old_server())
        with memtop.span("load"):
            for shard in range(1, SHARDS + 1):
                weights += load_weights()
                print(f"loaded shard {shard} of {SHARDS}", flush=True)
                pace.tick()


if __name__ == "__main__":
    if "--serve" in sys.argv:
        serve()
    else:
        main()
