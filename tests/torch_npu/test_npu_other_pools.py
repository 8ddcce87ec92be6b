"""The real workspace allocator, and the real allocators of pinned memory."""

import pytest
from books import pick
from harness import MiB, device
from real_npu import RELEASES, checkpoints, job_for

pytestmark = [pytest.mark.slow, RELEASES]


def test_workspaces_are_a_pool_of_their_own(memtop, release):
    script = """
        def multiply(side):
            empty(4 * side).view(torch.float32).view(side, 1) @ torch.empty(1, side, device="npu")

        for side in (1024, 512, 2048):
            multiply(side)
            checkpoint()
        with torch.npu.stream(torch.npu.Stream()):
            multiply(1024)
        checkpoint()
        torch.npu.empty_cache()
        checkpoint()
    """
    command = job_for(memtop, release, script, TASK_QUEUE_ENABLE="2")
    # operators.c asks for 4 bytes an element. A stream keeps one buffer, padded to the next 2 MiB.
    expected = [6 * MiB, 6 * MiB, 18 * MiB, 24 * MiB, 0]
    for step, (books, report) in enumerate(checkpoints(memtop, command, len(expected))):
        assert books["driver"]["0"]["live"] - books["pool"]["0"]["reserved"] == expected[step]
        figures = pick(device(report)["pools"]["pta_workspace"], "reserved", "peak_reserved")
        assert figures == {"reserved": expected[step], "peak_reserved": max(expected[: step + 1])}


@pytest.mark.parametrize("options", ["", "pinned_mem_register:True"], ids=["plain", "registered"])
def test_pinned_memory_counts_once(memtop, release, options):
    script = """
        kept = empty(MiB)
        batch = torch.empty(32 * MiB, dtype=torch.uint8, pin_memory=True)
        labels = torch.ones(4 * MiB, dtype=torch.uint8).pin_memory()
        on_card = batch.npu(non_blocking=True)
        checkpoint()
    """
    command = job_for(memtop, release, script, PYTORCH_NPU_ALLOC_CONF=options)
    ((books, report),) = checkpoints(memtop, command, 1)
    print(books["host"], device(report, "host"))
    assert device(report, "host")["pools"]["pinned"]["used"] == 36 * MiB
