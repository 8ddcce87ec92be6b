"""A job that runs out of memory for a planted reason: plants.py CAUSE SEED.

The seed draws the capacity, the sizes, the noise, and lesser troubles that must not be blamed.
It prints the simulator's counters as they stand after the failure.
"""

import json
import os
import random
import subprocess
import sys
import time

import memtop
import simnpu
from simnpu import GiB, KiB, MiB

CAUSE, draw = sys.argv[1], random.Random(" ".join(sys.argv[1:3]))
CAPACITY = draw.choice((8, 16, 32, 64, 96)) * GiB
os.environ["SIMNPU_CAPACITY"] = str(CAPACITY)
kept = []


def share(low, high):
    return int(CAPACITY * draw.uniform(low, high)) // (2 * MiB) * 2 * MiB


def free():
    return simnpu.mem_get_info(0)[0]


def churn():
    blocks = []  # a local, so that the traceback keeps them until the counters are read
    while len(blocks) < 8:
        blocks.append(simnpu.empty(draw.choice((KiB, MiB)) * draw.randint(1, 24)))


def load_weights(leaving):
    while free() > leaving + 40 * MiB:
        kept.append(simnpu.empty(min(share(0.005, 0.04), free() - leaving - 20 * MiB)))


def settle_in():
    simnpu.hide(share(0, 0.08))
    simnpu.acl.malloc_as(draw.choice(("HCCL", "GE")), share(0.002, 0.08))
    churn()


def ask_for_more_than_is_free(low, high):
    simnpu.empty_cache()
    simnpu.empty(free() + share(low, high))


def does_not_fit():
    load_weights(leaving=share(0.2, 0.6))
    size = share(0.01, 0.06)
    while True:
        kept.append(simnpu.empty(size))
        churn()


def huge_request():
    load_weights(leaving=share(0.1, 0.44))
    simnpu.empty(share(0.5, 3))


def growth():
    load_weights(leaving=share(0.3, 0.7))
    size, scratch = free() // draw.randint(25, 120), share(0.01, 0.03)
    has_steps = draw.random() < 0.75
    pause = 0 if has_steps else 1.6 * size / free()
    while True:
        activations = simnpu.empty(scratch)
        kept.append(simnpu.empty(int(size * draw.uniform(0.8, 1.2))))
        churn()
        del activations
        time.sleep(pause)
        if has_steps:
            memtop.step()


def fragmentation():
    """Small blocks stay where large ones were. In pieces, each can pin only its own."""
    load_weights(leaving=share(0.3, 0.6))
    fillers = []
    size = 20 * MiB if "expandable" in os.environ.get("PYTORCH_NPU_ALLOC_CONF", "") else 0
    size = size or share(0.004, 0.02) + 20 * MiB
    leaving = share(0.01, 0.04) + size
    while free() > leaving:
        simnpu.empty(size - 512)
        kept.append(simnpu.empty(2 * MiB - 512))
        fillers.append(simnpu.empty(size - 2 * MiB - 512))
    del fillers
    ask_for_more_than_is_free(0.03, 0.1)


def cached_unusable():
    """The simulator's allocator has one stream, so this pool is acted: its frees are pending."""
    load_weights(leaving=share(0.3, 0.6))
    simnpu.empty_cache()
    pool, size = simnpu.mstx.Domain("ptaCaching"), share(0.02, 0.08)
    while True:
        try:
            address = simnpu.acl.malloc_aligned(size)
        except simnpu.OutOfMemoryError:
            simnpu.empty(size - 512)
            raise
        pool.register(0, address, size)
        pool.unregister(address)


NEIGHBOUR = """
import simnpu, sys
tensors = [simnpu.empty(int(sys.argv[1]) // 8) for _ in range(8)]
del tensors
print(flush=True)
sys.stdin.read()
"""


def idle_cache():
    cached = share(0.25, 0.5)
    if draw.random() < 0.5:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        kept.append(subprocess.Popen([sys.executable, "-c", NEIGHBOUR, str(cached)], **pipes))
        kept[-1].stdout.readline()
        load_weights(leaving=share(0.01, 0.1))
        ask_for_more_than_is_free(0.01, 0.1)
    load_weights(leaving=cached + share(0.01, 0.05))
    _ = [simnpu.empty(cached // 8) for _ in range(8)]
    del _
    if draw.random() < 0.5:
        simnpu.acl.malloc(free() + share(0.01, 0.1))
    simnpu.acl.malloc_as("HCCL", free() + share(0.01, 0.1))


def outside_pool():
    for _ in range(8):
        module = draw.choice(("HCCL", "GE", "RUNTIME", "APP"))
        simnpu.acl.malloc_as(module, share(0.026, 0.06))
    does_not_fit()


def other_process():
    simnpu.hide(share(0.21, 0.6))
    does_not_fit()


def main():
    settle_in()
    try:
        globals()[CAUSE]()
    except simnpu.OutOfMemoryError:
        print(json.dumps(simnpu.counters()))


main()
