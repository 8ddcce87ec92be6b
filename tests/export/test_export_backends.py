"""What else a job may have: GPUs, the host's heap, PyTorch's operators, and kernels' times."""

import sys

import pytest
from exporting import ENDINGS, export, exported
from harness import ROOT, SIM, MiB
from readers import Dump, Snapshot, Trace, flame_graph

sys.path.append(str(ROOT / "tests/gpu"))
from simulated import simulate, torch_job, write_job  # noqa: E402

ON_A_GPU = """
    x, y, gone = empty(64 * MiB), empty(3 * MiB), empty(200 * MiB)
    del gone
    part = torch.ones(8, 4)[2:]
    torch.mm(part, part.T)
    tell([torch.cuda.memory_allocated(), torch.cuda.memory_reserved()])
    tell([
        [each["address"], each["total_size"], [[b["size"], b["state"]] for b in each["blocks"]]]
        for each in torch.cuda.memory_snapshot()
    ])
    os._exit(0)
"""


@pytest.mark.slow
@pytest.mark.parametrize("allocator", ["backend:native", "expandable_segments:True"])
def test_a_gpu_job_gives_the_segments_of_pytorchs_own_snapshot(memtop, allocator):
    run = memtop.record(torch_job(memtop, ON_A_GPU, PYTORCH_CUDA_ALLOC_CONF=allocator), "--ops")
    (used, reserved), segments = run.told
    at_exit = f"{run.path}@exit"
    found = Snapshot(exported(memtop, "pickle", at_exit))
    assert (found.used(), found.reserved()) == (used, reserved)
    assert sorted(segments) == [
        [each["address"], each["total_size"], [[b["size"], b["state"]] for b in each["blocks"]]]
        for each in found.segments()
    ]
    dump = Dump(exported(memtop, "db", at_exit))
    assert (dump.used["0", "PTA"], dump.used["0", "HAL"]) == (used, reserved)
    reads = [
        row["Attr"]["shape"] for row in dump.find("ACCESS", "READ") if row["Name"] == "aten::mm"
    ]
    assert reads == ["[6,4]", "[4,6]"]
    trace = Trace(exported(memtop, "pftrace", at_exit))
    (product,) = (each for each in trace.slices("operators") if each.name == "aten::mm")
    assert product.details["writes"] == "float32[6,6]"
    assert max(trace.values(r"cuda:0\|cuda:0 reserved")) == reserved
    assert flame_graph(exported(memtop, "folded", "--device", 0, at_exit))["cuda:0"] == used


HEAP = """
    import memtop
    memtop.mark("start")
    small = [bytes(2000) for _ in range(2000)]
    large, tensor = bytearray(64 * MiB), empty(MiB)
    os._exit(0)
"""


def test_a_sampled_heap_is_called_an_estimate_in_every_format(memtop):
    at_exit = f"{memtop.record(HEAP, '--heap').path}@exit"
    paths = {}
    for ending in ENDINGS:
        paths[ending], notes = export(memtop, ending, at_exit)
        assert "estimates" in notes[0]
        assert ending == "folded" or b"The heap is sampled" in paths[ending].read_bytes()
    (pool,) = (d["pools"]["heap"] for d in memtop.report(at_exit)["devices"] if d["id"] == "host")
    dump = Dump(paths["db"])
    assert flame_graph(paths["folded"])["heap (estimated)"] == pool["used"] > 64 * MiB
    assert dump.used["cpu", "HEAP"] == pool["used"]
    assert any("stands_for" in row["Attr"] for row in dump.find("MALLOC", "HEAP"))
    assert max(Trace(paths["pftrace"]).values(r"pid.*host heap \(estimated\)")) >= pool["used"]


def test_kernels_are_where_they_ran(memtop):
    script = """
        acl.init()
        set_device(1)
        stream = kernels.stream()
        kernels.launch("long", 5000, stream)
        kernels.launch("short", 3, stream)
        tell(kernels.stream_id(stream))
        acl.finalize()
    """
    run = memtop.record(script, "--kernel-times", env={"LD_LIBRARY_PATH": SIM / "lib64"})
    trace = Trace(exported(memtop, "pftrace", run.path))
    runs = trace.slices(f"kernels, stream {run.told[0]}")
    assert [(each.name, each.end - each.start) for each in runs] == [("long", 5e6), ("short", 3e3)]
    assert [each.name for each in trace.slices("operators")] == ["long", "short"]
    dump = Dump(exported(memtop, "csv", run.path))
    starts, ends = (dump.find("KERNEL_LAUNCH", f"KERNEL_EXECUTE_{end}") for end in ("START", "END"))
    assert [b["Timestamp(ns)"] - a["Timestamp(ns)"] for a, b in zip(starts, ends)] == [5e6, 3e3]
    assert {row["Device Id"] for row in dump.find("KERNEL_LAUNCH")} == {"1"}


STREAM_ORDERED = """
    import ctypes
    cudart.cudaFree(None)

    def take(size):
        address = ctypes.c_uint64()
        assert not simgpu.driver.cuMemAllocAsync(ctypes.byref(address), ctypes.c_size_t(size), None)
        return address

    kept, gone = take(3 * MiB), take(200 * MiB)
    simgpu.driver.cuMemFreeAsync(gone, None)
    simgpu.driver.cuCtxSynchronize()
    take(40 * MiB)
    pool, reserved = ctypes.c_void_p(), ctypes.c_uint64()
    simgpu.driver.cuDeviceGetMemPool(ctypes.byref(pool), 0)
    simgpu.driver.cuMemPoolGetAttribute(pool, 5, ctypes.byref(reserved))  # what it holds now
    tell(reserved.value)
    os._exit(0)
"""


def test_a_stream_ordered_pool_that_grows_and_shrinks_is_in_each_format(memtop):
    simulate(memtop)
    run = memtop.record([sys.executable, write_job(memtop, STREAM_ORDERED)])
    (reserved,) = run.told
    assert 43 * MiB <= reserved < 200 * MiB
    at_exit = f"{run.path}@exit"
    assert Snapshot(exported(memtop, "pickle", at_exit)).used() == 43 * MiB
    dump = Dump(exported(memtop, "db", at_exit))
    assert (dump.used["0", "ASYNC"], dump.used["0", "HAL"]) == (43 * MiB, reserved)
