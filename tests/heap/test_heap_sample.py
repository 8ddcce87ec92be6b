"""Bare --heap keeps every large block and a fair sample of the rest, and says that it does."""

import json
import math

import pytest
from harness import MiB, device
from heap_tools import ALLOCATORS, HEAP_JOB, SAMPLE_BYTES, beneath, check_stacks, preloaded, slow

SMALL = [24, 33, 1024, 40000]


def made(size, rounds):
    """How many blocks keep_SIZE() allocates."""
    return rounds * 65536 // (size + 32)


def deviations(estimate, count, size):
    """By how many standard deviations an estimate of a count is off, if the sample is fair."""
    weight = SAMPLE_BYTES // (1 << (size - 1).bit_length())
    return (estimate - count) / math.sqrt(count * (weight - 1))


@pytest.mark.parametrize("runs", [1, slow(25)])
def test_the_sample_has_no_bias_and_the_spread_that_it_should(memtop, runs):
    """The 25 runs together would show a bias of 4% in any size. Chance fails this 1 in 100,000."""
    rounds, errors = 4000, {size: [] for size in SMALL}
    for _ in range(runs):
        report = memtop.record([HEAP_JOB, "sizes", rounds], "--heap", "-q").at("exit")
        large, count = beneath(report, "keep_65536"), made(65536, rounds)
        assert (large["allocs"], large["live"]) == (count, (count + 1) // 2 * 65536)
        for size in SMALL:
            figures, count = beneath(report, f"keep_{size}"), made(size, rounds)
            assert figures["live"] == figures["blocks"] * size
            errors[size].append(deviations(figures["blocks"], (count + 1) // 2, size))
            errors[size].append(deviations(figures["frees"], count // 2, size))
    for size, each in errors.items():
        assert abs(sum(each)) / math.sqrt(len(each)) < 5, size
    squares = [error**2 for each in errors.values() for error in each]
    assert runs == 1 or 0.55 < sum(squares) / len(squares) < 1.6
    check_stacks(report)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_block_of_the_sample_is_seen_to_go(memtop, allocator):
    command = [HEAP_JOB, "family_in_threads", 50000]
    recording = memtop.record(command, "--heap", env=preloaded(allocator))
    figures, (_, _, live) = beneath(recording.at("exit"), "allocate"), recording.told[0]
    # Some 300 MiB of small blocks have passed through, of which a quarter of one MiB is left.
    assert abs(figures["live"] - live) <= 12 * SAMPLE_BYTES
    assert abs(figures["allocs"] - 200000) < 5 * math.sqrt(200000 * SAMPLE_BYTES / 64)
    assert figures["allocs"] > 2 * figures["blocks"]


def test_every_output_says_which_figures_are_estimates(memtop):
    command = [HEAP_JOB, "sizes", 300]
    sampled, whole = (memtop.record(command, mode) for mode in ("--heap", "--heap=all"))
    for recording, is_estimate in ((sampled, True), (whole, False)):
        report, text = recording.report(), recording.text()
        host = device(report, "host")
        assert report["job"]["heap"] == ("sampled" if is_estimate else "all")
        assert host["estimated"] == host["pools"]["heap"]["estimated"] == is_estimate
        assert {stack["estimated"] for stack in report["stacks"]} == {is_estimate}
        check = memtop.output("check", "--max-peak", "1G", recording.path)
        diff = memtop.output("diff", f"{recording.path}@0s", f"{recording.path}@peak")
        for said, mark in (
            (recording.stderr, "heap ~"),
            (recording.stderr, "are estimates"),
            (text, "are estimates"),
            (text, "heap (estimate)"),
            (text, "heap~"),
            (json.dumps(report["notes"]), "are estimates"),
            (check, "an estimated"),
            (diff, "heap~"),
        ):
            assert (mark in said) == is_estimate, said
    assert device(whole.report(), "host")["pools"]["heap"]["peak_used"] > 30 * MiB
