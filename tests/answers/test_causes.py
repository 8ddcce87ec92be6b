"""Verdicts on planted troubles, from the real memtop over the simulator's allocator."""

import os
import sys
from pathlib import Path

import pytest
from harness import EXPANDABLE, GiB, MiB, line_of

PLANTS = Path(__file__).with_name("plants.py")
CAUSES = (
    "huge_request",
    "growth",
    "fragmentation",
    "cached_unusable",
    "idle_cache",
    "outside_pool",
    "other_process",
    "does_not_fit",
)
SEEDS = int(os.environ.get("MEMTOP_TEST_SEEDS", "5"))
CARD = {"SIMNPU_CAPACITY": "8G"}


def last_oom(job):
    return job.report()["ooms"][-1]


def judge(memtop, cause, seed, allocator):
    state = memtop.directory / f"{cause}-{seed}-{len(allocator)}.state"
    command = [sys.executable, PLANTS, cause, seed]
    job = memtop.record(command, env={**allocator, "SIMNPU_STATE": state})
    oom, (counters,) = last_oom(job), job.told
    assert oom["recovered"] is False, (cause, seed)
    # The figures are those that the allocator was left with after its retry.
    pool = counters["pool"]["0"]
    if cause != "cached_unusable" and not allocator:
        assert oom["cached"] == pool["reserved"] - pool["used"]
        assert oom["shortfall"] == oom["requested"] - counters["driver"]["0"]["free"]
    if cause in ("does_not_fit", "outside_pool", "other_process") and allocator:
        assert "expandable" not in oom["advice"]
    return oom


def can_be_told(cause, allocator):
    """With no word from a framework, a request in pieces is only as large as what was free."""
    return not (allocator and cause in ("huge_request", "cached_unusable"))


@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_is_found(memtop, cause):
    oom = judge(memtop, cause, 0, {})
    assert oom["cause"] == cause, oom["explanation"]


@pytest.mark.slow
@pytest.mark.parametrize("allocator", [{}, EXPANDABLE], ids=["default", "expandable"])
def test_nineteen_in_twenty_are_right_and_none_is_surely_wrong(memtop, allocator):
    told, wrong = 0, []
    for cause in CAUSES:
        for seed in range(1, SEEDS + 1):
            oom = judge(memtop, cause, seed, allocator)
            assert oom["cause"] == cause or not oom["certain"], (cause, seed, oom["explanation"])
            if can_be_told(cause, allocator):
                told += 1
                wrong += [(cause, seed, oom["explanation"])] * (oom["cause"] != cause)
    print(f"{told - len(wrong)} of {told} right", *wrong, sep="\n")
    assert len(wrong) <= told // 20, wrong


@pytest.mark.parametrize("allocator", [{}, EXPANDABLE], ids=["default", "expandable"])
def test_a_cache_that_the_retry_released_is_not_blamed(memtop, allocator):
    script = """
        weights = [empty(GiB) for _ in range(5)]
        cached = [empty(256 * MiB) for _ in range(10)]
        del cached
        before = counters()["pool"]["0"]["reserved"]
        try:
            empty(3300 * MiB)
        except OutOfMemoryError:
            tell(before - counters()["pool"]["0"]["reserved"])
    """
    job = memtop.record(script, env={**CARD, **allocator})
    oom = last_oom(job)
    assert (oom["cause"], oom["second_factor"]) == ("does_not_fit", None)
    assert oom["released"] == job.told[0] > 2 * GiB
    assert "expandable" not in oom["advice"] and "had been released" in job.stderr


def test_the_largest_and_newest_blocks_are_listed_even_among_very_many(memtop):
    script = """
        weights = empty(3 * GiB)
        crumbs = [empty(512) for _ in range(21000)]
        buffer = acl.malloc_as("HCCL", 2 * GiB)
        last = empty(5 * MiB)
        empty(3 * GiB)
    """
    oom, source = last_oom(memtop.record(script, status=1, env=CARD)), memtop.directory / "job.py"

    def listed(key):
        return [(block["where"].split()[0], block["pool"], block["size"]) for block in oom[key]]

    weights = (f"job.py:{line_of(source, 'weights =')}", "pta", 3 * GiB + 512)
    buffer = (f"job.py:{line_of(source, 'buffer =')}", "HCCL", 2 * GiB)
    last = (f"job.py:{line_of(source, 'last =')}", "pta", 5 * MiB + 512)
    crumb = (f"job.py:{line_of(source, 'crumbs =')}", "pta", 1024)
    assert listed("largest_blocks") == [weights, buffer, last, crumb, crumb]
    assert listed("newest_blocks") == [last, buffer, crumb, crumb, crumb]


FILL = """
    {}
    blocks = [take(GiB) for _ in range(9)]
"""


@pytest.mark.parametrize(
    ("take", "framework", "advice"),
    [
        ("take = empty", "torch_npu", "checkpointing"),
        ("take = acl.malloc", "acl", "aclrtFree"),
        ("take = pools.MindSpore().malloc", "mindspore", "recompute"),
        ("take = vllm.Sleeper().malloc", "vllm", "--gpu-memory-utilization"),
    ],
    ids=lambda value: value if value.isidentifier() else "",
)
def test_the_advice_is_in_the_terms_of_the_framework(memtop, take, framework, advice):
    oom = last_oom(memtop.record(FILL.format(take), status=1, env=CARD))
    assert (oom["cause"], oom["framework"]) == ("does_not_fit", framework)
    assert advice in oom["advice"]


@pytest.mark.parametrize(
    ("owner", "advice"),
    [("weights", "its own shard"), ("optimizer", "offload"), ("kv_cache", "KV cache")],
)
def test_the_advice_is_about_what_fills_the_device(memtop, owner, advice):
    script = f"import memtop\nwith memtop.label({owner!r}): _ = [empty(GiB) for _ in range(9)]"
    tips = last_oom(memtop.record(script, status=1, env=CARD))["advice"]
    assert advice in tips.splitlines()[0]
    assert ("smaller batch" in tips) == (owner != "weights")


@pytest.mark.parametrize("stacks", ["both", "none"])
def test_a_pool_that_sends_no_events_is_not_guessed_at(memtop, stacks):
    script = FILL.format("take = empty")
    oom = last_oom(memtop.record(script, "--no-pools", "--stacks", stacks, status=1, env=CARD))
    assert (oom["cause"], oom["certain"], oom["cached"]) == ("unknown", False, None)
    assert "sends no events" in oom["explanation"]


def test_a_refusal_with_room_to_spare_is_unknown(memtop):
    oom = last_oom(memtop.record("fail('alloc', ALWAYS); empty(GiB)", status=1, env=CARD))
    assert (oom["cause"], oom["shortfall"]) == ("unknown", 0)
    assert "although 8.0 GiB was free" in oom["explanation"]


@pytest.mark.parametrize(
    ("function", "cause", "certain"),
    [("load_shard", "does_not_fit", True), ("forward", "does_not_fit", False)],
)
def test_a_slow_load_or_pass_is_not_growth(memtop, function, cause, certain):
    script = f"""
        def {function}():
            empty(50 * MiB)
            time.sleep(0.02)
            return empty(200 * MiB)
        kept = [{function}() for _ in range(50)]
    """
    oom = last_oom(memtop.record(script, status=1, env=CARD))
    assert (oom["cause"], oom["certain"]) == (cause, certain), oom["explanation"]
