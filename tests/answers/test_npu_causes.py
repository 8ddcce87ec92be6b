"""Verdicts on the real torch_npu, against its own counters, and its own cure."""

import sys
from pathlib import Path

import pytest
from harness import EXPANDABLE, GiB, MiB, line_of

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("e2e", "torch_npu")]

from real_npu import ALLOCATORS, RELEASES, job_for  # noqa: E402

pytestmark = [pytest.mark.slow, RELEASES]

ATTEMPT = """
    def attempt(nbytes):
        try:
            empty(nbytes)
            tell(None)
        except RuntimeError:
            blocks = [block for each in torch.npu.memory_snapshot() for block in each["blocks"]]
            gaps = [block["size"] for block in blocks if block["state"] == "inactive"]
            tell({**torch_counters(), "gap": max(gaps, default=0)})
"""

PINNED = """
    kept, fillers = [], []
    for _ in range(24):
        empty(300 * MiB - 512)
        kept.append(empty(2 * MiB - 512))
        fillers.append(empty(298 * MiB - 512))
    del fillers
    attempt(2 * GiB)
"""


def run(memtop, release, script, **variables):
    command = job_for(memtop, release, ATTEMPT + script, SIMNPU_CAPACITY="8G", **variables)
    job = memtop.record(command)
    return job.told, [oom for oom in job.report()["ooms"] if not oom["recovered"]]


def test_fragmentation_is_found_and_its_advice_cures_it(memtop, release):
    (torch,), (oom,) = run(memtop, release, PINNED)
    assert (oom["cause"], oom["certain"], oom["framework"]) == ("fragmentation", True, "torch_npu")
    assert (oom["cached"], oom["largest_gap"]) == (torch["reserved"] - torch["used"], torch["gap"])
    line = line_of(memtop.directory / "job.py", "return torch.empty")
    assert oom["pinned_by"] == [
        {
            "where": f"job.py:{line} empty",
            "live": 48 * MiB,
            "blocks": 24,
            "segments": 24,
            "pinned": 24 * 298 * MiB,
        }
    ]
    variable, value = oom["advice"].splitlines()[0].split("=")
    assert run(memtop, release, PINNED, **{variable: value}) == ([None], [])


@ALLOCATORS
def test_a_memory_fraction_is_a_limit(memtop, release, allocator):
    script = """
    torch.npu.set_per_process_memory_fraction(0.5)
    weights = empty(3 * GiB)
    attempt(2 * GiB)
    torch.npu.set_per_process_memory_fraction(0.9)
    raised = empty(2 * GiB)
    """
    _, (oom,) = run(memtop, release, script, **allocator)
    assert (oom["cause"], oom["limit"], oom["failures"]) == ("limit", 4 * GiB, 0)
    assert oom["requested"] == pytest.approx(2 * GiB, abs=GiB / 100)
    assert "set_per_process_memory_fraction" in oom["advice"]


def test_a_request_in_pieces_has_its_full_size(memtop, release):
    script = """
    weights = empty(3 * GiB), empty(3 * GiB)
    attempt(5 * GiB)
    attempt(3 * GiB)
    """
    _, ooms = run(memtop, release, script, **EXPANDABLE)
    assert [(oom["cause"], oom["certain"], round(oom["requested"] / GiB, 1)) for oom in ooms] == [
        ("huge_request", True, 5),
        ("does_not_fit", True, 3),
    ]


def test_a_gap_on_another_stream_is_unusable(memtop, release):
    script = """
    weights = empty(3 * GiB)
    with torch.npu.stream(torch.npu.Stream()):
        empty(4 * GiB)
        result = empty(2 * MiB)
    attempt(2 * GiB)
    """
    (torch,), (oom,) = run(memtop, release, script)
    assert (oom["cause"], oom["largest_gap"]) == ("cached_unusable", torch["gap"])
