"""A node's part of a job: two ranks, whose sizes the tests know."""

from __future__ import annotations

import sys
from typing import Any

from harness import GiB, Job, Memtop, MiB, wait_for

WEIGHTS, ACTIVATIONS, EXTRA, LEAK = 8 * GiB, 2 * GiB, 6 * GiB, 32 * MiB

# Rank $FAT holds more, rank $LEAKY leaks, and rank $DOOMED runs out once the file `oom` is there.
# With $WAITS, a rank stays until the file `end` is there, and takes more when `grow` is.
TRAIN = f"""
    import memtop

    def is_me(variable):
        return os.environ.get(variable) == os.environ["RANK"]

    def train(device):
        kept = [empty({WEIGHTS} - 32, device)]  # weights
        if is_me("FAT"):
            kept.append(empty({EXTRA} - 32, device))  # extra
        for _ in range(12):
            memtop.step()
            activations = empty({ACTIVATIONS} - 32, device)
            if is_me("LEAKY"):
                kept.append(empty({LEAK} - 32, device))  # leak
            time.sleep(0.002)
            del activations
        memtop.step()
        memtop.mark("trained")
        open("ready" + os.environ["RANK"], "w").close()
        if os.environ.get("TALKS"):
            print("rank", os.environ["RANK"], "has trained", flush=True)
        while os.environ.get("WAITS") and not os.path.exists("end"):
            if is_me("DOOMED") and os.path.exists("oom"):
                empty(70 * GiB, device)  # doom
            if os.path.exists("grow") and len(kept) == 1:
                kept.append(empty(20 * GiB - 32, device))  # growth
            time.sleep(0.02)

    first = 2 * int(os.environ["NODE_RANK"])
    children = []
    for device in range(2):
        children.append(os.fork())
        if not children[-1]:
            os.environ["RANK"] = str(first + device)
            train(device)
            sys.exit(0)
    sys.exit(max(os.WEXITSTATUS(os.waitpid(child, 0)[1]) for child in children))
"""


def start_node(machine: Memtop, node: int, *args: object, name: str = "train", **env: Any) -> Job:
    script = machine.script(TRAIN, f"train{node}.py")
    env = {"NODE_RANK": node, "WAITS": 1, **env}
    return machine.start([sys.executable, script], "--name", name, *args, env=env)


def await_node(machine: Memtop, node: int) -> None:
    files = [machine.directory / f"ready{2 * node + device}" for device in range(2)]
    wait_for(lambda: all(file.exists() for file in files), f"node {node} to train")


def signal_node(machine: Memtop, file: str) -> None:
    (machine.directory / file).touch()
