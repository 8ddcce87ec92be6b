"""What the real torch_npu holds beside its caching allocator."""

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


def test_pinned_memory_counts_once_and_hccl_lies_outside_the_pool(memtop, release):
    script = """
        kept = empty(MiB)
        batch = torch.empty(32 * MiB, dtype=torch.uint8, pin_memory=True)
        labels = torch.ones(4 * MiB, dtype=torch.uint8).pin_memory()
        on_card = batch.npu(non_blocking=True)
        store = torch.distributed.HashStore()
        torch.distributed.init_process_group("hccl", store=store, rank=0, world_size=1)
        torch.distributed.all_reduce(on_card.view(torch.float32))
        checkpoint()
    """
    ((books, report),) = checkpoints(memtop, job_for(memtop, release, script), 1)
    assert books["host"]["registered"] == 0
    assert device(report, "host")["pools"]["pinned"]["used"] == 36 * MiB
    assert device(report)["modules"]["HCCL"] == {"live": 400 * MiB, "in_pools": 0}


def test_pinned_memory_that_is_also_registered_counts_once(memtop, release):
    script = """
        kept = empty(MiB)
        batch = torch.empty(32 * MiB, dtype=torch.uint8, pin_memory=True)
        checkpoint()
        swapped = torch_npu.empty_with_swapped_memory([8 * MiB], dtype=torch.uint8, device="npu")
        checkpoint()
    """
    has_option = release != "2.6.0"
    options = {"PYTORCH_NPU_ALLOC_CONF": "pinned_mem_register:True"} if has_option else {}
    books, reports = zip(*checkpoints(memtop, job_for(memtop, release, script, **options), 2))
    before, after = (each["host"]["registered"] for each in books)
    assert before == (32 * MiB if has_option else 0) and after >= before + 8 * MiB
    pinned = [device(report, "host")["pools"]["pinned"]["used"] for report in reports]
    assert pinned == [32 * MiB, books[1]["host"]["live"]]
