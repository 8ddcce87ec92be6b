"""The real caching allocator: memtop's figures are torch's, and so are the simulator's."""

import json

import pytest
from books import POOL_FIELDS, check_ledger, pick
from harness import EXPANDABLE, GiB, MiB, device, line_of, stacks
from real_npu import ALLOCATORS, RELEASES, checkpoints, job_for, run_alone

pytestmark = [pytest.mark.slow, RELEASES]

PLAIN_ERRORS = "2.6.0"  # the release that raises RuntimeError, not OutOfMemoryError

# Sizes of every class, frees in any order, and a cache that is sometimes emptied.
CHURN = """
    def churn(seed, steps, allocate, empty_cache, failure):
        dice, live = random.Random(seed), []
        for _ in range(steps):
            roll = dice.random()
            if roll < 0.01:
                empty_cache()
            elif roll < 0.45 and live:
                live.pop(dice.randrange(len(live)))
            else:
                edge = dice.choice([512, MiB, 2 * MiB, 10 * MiB, 20 * MiB, 64 * MiB])
                near_edge = edge + dice.choice([-544, -512, -33, -32, -31, 0, 1])
                nbytes = max(1, dice.choice([near_edge, dice.randrange(4 * edge)]))
                try:
                    live.append(allocate(nbytes))
                except failure:
                    del live[::4]
            yield
"""


@ALLOCATORS
def test_two_visible_devices_equal_torch_at_every_checkpoint(memtop, release, allocator):
    script = f"""{CHURN}
    small, other = empty(1000), empty(30 * MiB, 1)
    large = empty(3 * GiB)
    checkpoint(2)
    del large
    checkpoint(2)
    torch.npu.empty_cache()
    checkpoint(2)
    with torch.npu.stream(torch.npu.Stream()):
        shared = empty(50 * MiB)
    shared.record_stream(torch.npu.current_stream())
    del shared
    checkpoint(2)
    del small, other
    torch.npu.empty_cache()
    checkpoint(2)
    anywhere = lambda nbytes: empty(nbytes, nbytes % 2)
    for step, _ in enumerate(churn(1, 1500, anywhere, torch.npu.empty_cache, ()), 1):
        if step % 250 == 0:
            checkpoint(2)
            torch.npu.empty_cache()
            checkpoint(2)
    """
    command = job_for(memtop, release, script, ASCEND_RT_VISIBLE_DEVICES="4,6", **allocator)
    books, reports = zip(*checkpoints(memtop, command, 17, visible=(4, 6)))
    assert set(books[0]["expandable"]) == {bool(allocator)}
    reserved = [device(report, "npu:4")["pools"]["pta"]["reserved"] for report in reports]
    assert reserved[0] == reserved[1] > 3 * GiB > reserved[2] > reserved[4] == 0
    largest = stacks(reports[0])[0]
    assert (largest["device"], largest["live"]) == ("npu:4", 3 * GiB + 512)
    assert largest["python"][1]["line"] == line_of(command[1], "large =")
    assert "libtorch_npu.so" in {frame["module"].split("/")[-1] for frame in largest["native"]}


@ALLOCATORS
def test_a_retry_is_one_recovered_incident_and_an_error_one_failed(memtop, release, allocator):
    script = """
        cached = [empty(GiB) for _ in range(7)]
        kept = cached[::2]
        del cached
        cured = torch.empty(3 * GiB, dtype=torch.uint8, device="npu")
        torch.empty(100 * MiB, dtype=torch.uint8, device="npu")
        tell(counters())
        try:
            scores = torch.empty(5 * GiB, dtype=torch.uint8, device="npu")
        finally:
            tell(counters())
    """
    command = job_for(memtop, release, script, SIMNPU_CAPACITY="8G", **allocator)
    job = memtop.record(command, status=1)
    before, after = (json.loads(line) for line in job.stdout.splitlines()[:2])
    assert set(before["expandable"]) == {bool(allocator)}
    assert pick(before["pool"]["0"], "retries", "ooms") == {"retries": 1, "ooms": 0}
    assert after["pool"]["0"]["ooms"] == 1
    error = "RuntimeError" if release == PLAIN_ERRORS else "torch.OutOfMemoryError"
    assert f"{error}: NPU out of memory" in job.stderr

    cured, failed = job.report()["ooms"]
    assert (cured["recovered"], failed["recovered"]) == (True, False)
    assert cured["site"]["line"] == line_of(command[1], "cured =")
    assert failed["site"]["line"] == line_of(command[1], "scores =")
    assert cured["failures"] == before["driver"]["0"]["failures"]
    assert cured["failures"] + failed["failures"] == after["driver"]["0"]["failures"]
    assert failed["native"][0]["function"] == ("halMemCreate" if allocator else "halMemAlloc")
    # The driver sees only pieces of an expandable request. Its size is then the exception's.
    assert not failed["requested_is_lower_bound"]
    assert failed["requested"] == 5 * GiB + (0 if allocator else 2 * MiB)
    frozen = failed["figures"]["pools"]["pta"]
    assert pick(frozen, *POOL_FIELDS) == pick(before["pool"]["0"], *POOL_FIELDS)
    check_ledger(failed["figures"])
    assert job.stderr.count("OUT OF MEMORY on npu:0") == 1


@pytest.mark.parametrize(
    "allocator",
    [{}, EXPANDABLE, {"PYTORCH_NPU_ALLOC_CONF": "max_split_size_mb:32"}],
    ids=["default", "expandable", "max split"],
)
def test_on_a_full_card_the_simulators_allocator_does_as_the_real_one(memtop, release, allocator):
    script = f"""{CHURN}
    import simnpu

    def trace(allocate, empty_cache, failure, read):
        steps = churn(2, 2000, allocate, empty_cache, failure)
        tell([read() for step, _ in enumerate(steps, 1) if step % 10 == 0])
        empty_cache()

    trace(empty, torch.npu.empty_cache, RuntimeError, torch_counters)
    ours = lambda: simnpu.counters()["pool"]["0"]
    trace(simnpu.empty, simnpu.empty_cache, simnpu.OutOfMemoryError, ours)
    """
    command = job_for(memtop, release, script, SIMNPU_CAPACITY="1G", **allocator)
    real, ours = map(json.loads, run_alone(memtop, command).splitlines())
    assert real[-1]["retries"] > real[-1]["ooms"] > 0
    for step, figures in enumerate(real):
        assert (step, pick(ours[step], *figures)) == (step, figures)


@ALLOCATORS
def test_on_a_full_card_figures_and_incidents_equal_torchs(memtop, release, allocator):
    script = f"""{CHURN}
    for step, _ in enumerate(churn(3, 2000, empty, torch.npu.empty_cache, RuntimeError), 1):
        if step % 250 == 0:
            checkpoint()
    """
    command = job_for(memtop, release, script, SIMNPU_CAPACITY="1G", **allocator)
    *_, (books, report) = checkpoints(memtop, command, 8, driver_peaks=not allocator)
    (kept,) = memtop.kept.iterdir()
    job, torchs = memtop.report(kept)["job"], books["pool"]["0"]
    assert torchs["retries"] > torchs["ooms"] > 0
    assert job["failed_ooms"] == torchs["ooms"]
    assert job["recovered_ooms"] == torchs["retries"] - torchs["ooms"]


def test_a_refusal_by_the_memory_fraction_is_an_incident(memtop, release):
    script = """
        kept = empty(GiB)
        torch.npu.set_per_process_memory_fraction(0.25)
        try:
            scores = torch.empty(2 * GiB, dtype=torch.uint8, device="npu")
        except RuntimeError:
            tell(counters())
    """
    command = job_for(memtop, release, script, SIMNPU_CAPACITY="8G")
    job = memtop.record(command)
    (books,) = job.told
    assert (books["pool"]["0"]["ooms"], books["driver"]["0"]["failures"]) == (1, 0)
    seen = [(oom["device"], oom["recovered"], oom["site"]["line"]) for oom in job.report()["ooms"]]
    refusal = ("npu:0", False, line_of(command[1], "scores ="))
    assert seen == [refusal]
