"""The real PyTorch over the simulated driver, against its own counters and the simulator's."""

from __future__ import annotations

import textwrap
from typing import Any, Iterator

import pytest
from books import check_ledger, check_stacks, pick
from harness import GiB, Memtop, MiB, device, line_of, wait_for
from simulated import torch_job

pytestmark = pytest.mark.slow

CONF = "PYTORCH_CUDA_ALLOC_CONF"
ALLOCATORS = ["backend:native", "expandable_segments:True", "backend:cudaMallocAsync"]
CARDS = {0: "cuda:3", 1: "cuda:1"}

CHECKPOINT = """
KEYS = {
    "used": "allocated_bytes.all.current",
    "reserved": "reserved_bytes.all.current",
    "peak_used": "allocated_bytes.all.peak",
    "peak_reserved": "reserved_bytes.all.peak",
    "allocs": "allocation.all.allocated",
    "frees": "allocation.all.freed",
}

def checkpoint(name):
    pools = [{k: torch.cuda.memory_stats(d)[key] for k, key in KEYS.items()} for d in (0, 1)]
    cards = [simgpu.counters(card) for card in (3, 1)]
    pause({"name": name, "pools": pools, "cards": cards, "host": simgpu.counters(simgpu.HOST)})

def fails(size):
    try:
        empty(size)
    except torch.OutOfMemoryError:
        return True

empty(1, 0), empty(1, 1)
"""


def checkpoints(memtop: Memtop, source: str, allocator: str) -> Iterator[tuple[str, Any]]:
    """The name of each checkpoint(), and a live report that has been found equal to its books."""
    source = CHECKPOINT + textwrap.dedent(source) + "\ntell(None)"
    variables = {CONF: allocator, "SIMGPU_CAPACITY": "16G", "CUDA_VISIBLE_DEVICES": "3,1"}
    variables["SIMGPU_STATE"] = str(memtop.directory / "state")
    job = memtop.start(torch_job(memtop, source, **variables))
    is_async = "Async" in allocator
    while books := job.hear():
        report = wait_for(lambda: has_context(memtop.report("job.py", "--top", 0)))
        assert report["job"]["lost_events"] == 0
        check_stacks(report)
        for number, name in CARDS.items():
            figures, card, pool = (
                device(report, name),
                books["cards"][number],
                books["pools"][number],
            )
            # That backend counts no blocks.
            fields = list(pool)[:4] if is_async else list(pool)
            assert pick(figures["pools"]["async" if is_async else "torch"], *fields) == pick(
                pool, *fields
            ), books["name"]
            held = card["live"] - card["pool_used"] + card["pool_reserved"]
            assert (figures["driver"]["live"], figures["unbacked"]) == (held, 0)
            check_ledger(figures)
        pinned = [each["pools"].get("pinned", {}).get("used", 0) for each in report["devices"]]
        assert sum(pinned) == books["host"]["live"]
        yield books["name"], report
        job.resume()
    assert job.finish() == 0, job.stderr


def has_context(report: Any) -> Any:
    return device(report, "cuda:3")["contexts"] and report


def new_oom(report: Any, count: int) -> Any:
    assert len(report["ooms"]) == count
    assert report["ooms"][-1]["framework"] == "torch"
    return report["ooms"][-1]


WORKOUT = """
    def churn(seed):
        chance, kept = random.Random(seed), []
        with torch.cuda.stream(torch.cuda.Stream(seed % 2)):
            for _ in range(2000):
                if len(kept) > 40:
                    kept.pop(chance.randrange(len(kept)))
                kept.append(empty(int(2 ** chance.uniform(0, 26)), seed % 2))
        left.extend(kept)

    left = [torch.empty(3 * MiB, dtype=torch.uint8, pin_memory=True)]
    threads = [threading.Thread(target=churn, args=(seed,)) for seed in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    checkpoint("threads")
    del left[1::2]
    torch.cuda.empty_cache()
    checkpoint("half")
    left.clear()
    torch.cuda.empty_cache()
    checkpoint("none")

    torch.cuda.set_per_process_memory_fraction(0.25)
    kept = empty(3 * GiB)
    assert fails(2 * GiB)
    checkpoint("limit")
    torch.cuda.set_per_process_memory_fraction(1.0)
    more = [empty(6 * GiB), empty(5 * GiB)]
    assert fails(3 * GiB)
    checkpoint("full")
    assert fails(40 * GiB)
    checkpoint("huge")
"""


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_allocator_is_exact_and_each_oom_is_one_incident(
    memtop: Memtop, allocator: str
) -> None:
    seen = dict(checkpoints(memtop, WORKOUT, allocator))
    assert list(seen) == ["threads", "half", "none", "limit", "full", "huge"]
    assert device(seen["none"], "cuda:1")["driver"]["live"] == 0 and not seen["none"]["ooms"]

    oom = new_oom(seen["limit"], 1)
    assert pick(oom, "cause", "failures", "requested", "limit", "refused_by") == {
        "cause": "limit",
        "failures": 0,
        "requested": 2 * GiB,
        "limit": 4 * GiB,
        "refused_by": "framework",
    }
    assert "torch.cuda.set_per_process_memory_fraction()" in oom["advice"]

    oom = new_oom(seen["full"], 2)
    assert (oom["cause"], oom["certain"], oom["recovered"]) == ("does_not_fit", True, False)
    assert (oom["device"], oom["requested"]) == ("cuda:3", 3 * GiB)
    assert oom["python"][2]["line"] == line_of(memtop.directory / "job.py", "fails(3 * GiB)")

    oom = new_oom(seen["huge"], 3)
    assert (oom["cause"], oom["requested"]) == ("huge_request", 40 * GiB)


CAUSES = """
    empty(14 * GiB)
    pieces = [empty(GiB) for _ in range(14)][::2]
    assert fails(3 * GiB)
    checkpoint("fragmented")
    del pieces
    other = torch.empty(15 * GiB, dtype=torch.uint8, device="cuda:0")
    del other
    checkpoint("retried")

    cudart = ctypes.CDLL("libcudart.so.13")
    assert cudart.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(2 * GiB))
    cudart.cudaGetLastError()
    time.sleep(1.5)
    checkpoint("idle")
    torch.cuda.empty_cache()

    with torch.cuda.stream(torch.cuda.Stream()):
        empty(14 * GiB)
        pin = empty(2 * MiB)
    assert fails(3 * GiB)
    checkpoint("stream")
    del pin
    torch.cuda.empty_cache()

    os.environ["NCCL_BUFFSIZE"] = "512M"
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
    kept = empty(6 * GiB)
    torch.distributed.all_reduce(kept)
    assert fails(3 * GiB)
    checkpoint("nccl")
    torch.distributed.destroy_process_group()

    del kept
    model = torch.nn.Linear(1024, 2048, bias=False).cuda()
    optimizer = torch.optim.SGD(model.parameters(), momentum=0.9)
    output = model(torch.ones(512, 1024, device="cuda"))
    output.sum().backward()
    optimizer.step()
    checkpoint("owners")
"""


def test_causes_advice_and_owners_are_in_cudas_terms(memtop: Memtop) -> None:
    seen = dict(checkpoints(memtop, CAUSES, ALLOCATORS[0]))
    oom = new_oom(seen["fragmented"], 1)
    assert (oom["cause"], oom["cached"], oom["largest_gap"]) == ("fragmentation", 7 * GiB, GiB)
    assert oom["advice"].splitlines()[0] == f"{CONF}=expandable_segments:True"
    assert oom["pinned_by"][0]["blocks"] == 7

    assert new_oom(seen["retried"], 2)["recovered"]

    oom = new_oom(seen["idle"], 3)
    assert (oom["cause"], oom["advice"]) == (
        "idle_cache",
        "call torch.cuda.empty_cache() before this",
    )

    assert new_oom(seen["stream"], 4)["cause"] == "cached_unusable"

    oom = new_oom(seen["nccl"], 5)
    assert (
        oom["cause"] == "outside_pool" and "(NCCL 8.0 GiB, contexts 300 MiB)" in oom["explanation"]
    )
    assert oom["advice"].startswith("lower NCCL_BUFFSIZE")
    assert device(seen["nccl"], "cuda:3")["owners"]["communication"] == 8 * GiB

    figures = device(seen["owners"], "cuda:3")
    owners = pick(figures["owners"], "weights", "gradients", "optimizer", "activations")
    assert owners == {
        "weights": 8 * MiB,
        "gradients": 8 * MiB,
        "optimizer": 8 * MiB,
        "activations": 4 * MiB,
    }
    assert figures["owners"]["workspace"] >= figures["modules"]["cuBLAS"]["live"] > 0
    assert "other" not in figures["owners"]
