"""Waste of each kind in real PyTorch, and the same work as memtop's advice would have it.

Usage: planted_waste.py PLANT, or: planted_waste.py mended DIRECTORY
The second runs every plant in turn, as it is and then mended, each in a step of its own.
"""

import sys
import threading
from pathlib import Path

import memtop
import torch


def floats(mebibytes):
    return mebibytes << 18


def busy(mebibytes, operators=12):
    scratch = torch.ones(floats(mebibytes))
    for _ in range(operators):
        scratch.mul_(1.0)
    return scratch.sum().item()


def early(mended):
    if not mended:
        out = torch.zeros(floats(24))  # early: made
    busy(40)
    if mended:
        out = torch.zeros(floats(24))
    total = out.sum().item()  # early: used
    del out
    # The peak moves here, so not all of the 24 MiB is gained.
    return total + busy(46)


def late(mended):
    total = 0
    for _ in range(3):
        batch = torch.ones(floats(16))  # late: made
        hidden = batch * 2  # late: used
        if mended:
            del batch
        total += (hidden.exp().sin() + hidden).sum().item()
        batch = hidden = None
    return total


def idle(mended):
    state = torch.ones(floats(20))  # idle: made
    total = state.sum().item()  # idle: used
    if mended:
        torch.save(state, Path(sys.argv[2], "state"))
        del state
    total += busy(48)
    if mended:
        state = torch.load(Path(sys.argv[2], "state"))
    return total + state.max().item()  # and again


def unused(mended):
    weight = torch.ones(floats(4))
    if not mended:
        copies = [weight.repeat(2) for _ in range(3)]  # noqa: F841  # unused: made
    return busy(32, 2) + weight.sum().item()


def doubtful(_):
    """Blocks that no operator is seen to read, of which only the first is truly unused."""
    plain = torch.ones(floats(8))  # plain: made
    busy(32)
    del plain

    shared = torch.ones(floats(8))  # numpy: made
    array = shared.numpy()
    busy(32)
    assert array.sum() == floats(8)
    del shared, array

    hidden = torch.ones(floats(8))  # paused: made
    memtop.pause()
    hidden.sum()
    memtop.resume()
    busy(32)
    del hidden

    elsewhere = torch.ones(floats(8))  # thread: made
    thread = threading.Thread(target=elsewhere.sum)
    thread.start()
    thread.join()
    del elsewhere, thread

    dataset = torch.ones(8, floats(1))  # loader: made
    for batch in torch.utils.data.DataLoader(dataset, num_workers=1):
        batch.sum()
    del dataset, batch

    captured = [torch.ones(floats(8))]  # compiled: made
    torch.compile(lambda: captured[0].sum(), backend="eager")()
    busy(32)
    captured.clear()

    needed_later = torch.ones(floats(8))  # failing: made
    busy(32)
    return torch.ones(2) @ torch.ones(3) + needed_later.sum()


PLANTS = (early, late, idle, unused)

if sys.argv[1] == "mended":
    for plant in PLANTS:
        results = set()
        for mended in (False, True):
            memtop.step()
            results.add(plant(mended))
        assert len(results) == 1
else:
    globals()[sys.argv[1]](False)
