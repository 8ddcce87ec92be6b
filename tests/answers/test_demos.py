"""Each demo gets the verdict that its story calls for, and the advice cures it."""

import os
import re
import sys

import pytest
from harness import ROOT, line_of

# The cause, a part of the advice, and the line that the explanation must name.
SICK = {
    "loss-history": ("growth", "compute_loss", "288 * MiB"),
    "sleep-wake": ("growth", "build_workspace", "acl.malloc("),
    "ragged-batches": ("fragmentation", "expandable_segments:True", "statistics = simnpu"),
    "big-batch": ("does_not_fit", "a smaller batch", "activations.append("),
    "long-prompt": ("huge_request", "in chunks", None),
    "expert-groups": ("outside_pool", "HCCL_BUFFSIZE", "hccl.Group([0])"),
    "weight-sync": ("idle_cache", "empty_cache()", None),
    "shared-card": ("other_process", "npu-smi", None),
    "uneven-ranks": ("growth", "gather_outputs", "simnpu.empty(GiB, device)"),
}
HEALTHY = ("healthy-training", "healthy-server")
# At the slower pace, loading and a forward pass are steady rises too.
PACES = pytest.mark.parametrize("seconds", [0, pytest.param(2.5, marks=pytest.mark.slow)])


def demo(memtop, name, *args, **options):
    result = memtop.run("demo", "-o", "demo.memtop", name, "--", "--seconds", *args, **options)
    return result, memtop.report("demo.memtop")


def failures(report):
    return [oom for oom in report["ooms"] if not oom["recovered"]]


def test_every_demo_is_tested(memtop):
    names = [line.split()[0] for line in memtop.output("demo", "--list").splitlines()]
    assert sorted(names) == sorted(["llm-server", *SICK, *HEALTHY])


@PACES
@pytest.mark.parametrize("name", SICK)
def test_the_verdict_is_the_same_in_every_output(memtop, name, seconds):
    cause, advice, code = SICK[name]
    result, report = demo(memtop, name, seconds)
    (oom,) = failures(report)
    assert (result.returncode, oom["cause"]) == (1, cause), oom["explanation"]
    assert advice in oom["advice"]
    assert bool(report["leaks"]) == (cause == "growth")
    assert ("expandable" in oom["advice"]) == ("fragmentation" in (cause, oom["second_factor"]))
    if code:
        script = ROOT / "examples" / (name.replace("-", "_") + ".py")
        assert f"{script.name}:{line_of(script, code)} " in oom["explanation"]
    verdict = oom["explanation"].partition(". ")[2]
    assert len(verdict) > 40
    for text in (result.stderr, memtop.output("report", "demo.memtop")):
        flowing = " ".join(text.split())
        assert verdict in flowing
        assert all(f"Try: {tip}" in flowing for tip in oom["advice"].splitlines())
        assert not re.search(r"cached +-", text)
        assert "The largest live blocks:" in text and "The newest:" in text


@pytest.mark.slow
def test_the_neighbour_is_named(memtop):
    python = memtop.directory / ".pyenv/python3"  # its name has ".py" too
    python.parent.mkdir()
    python.symlink_to(os.path.realpath(sys.executable))
    path = f"{python.parent}:{os.environ['PATH']}"
    result, report = demo(memtop, "shared-card", 4, env={"PATH": path})
    (oom,) = failures(report)
    assert re.search(r"pid \d+ shared_card.py +36.0 GiB", result.stderr)
    assert "shared_card.py --serve) holds 36.0 GiB" in oom["explanation"] and oom["certain"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["llm-server", *SICK])
def test_doing_as_advised_cures_it(memtop, name):
    result, report = demo(memtop, name, 0, "--fix")
    assert (result.returncode, failures(report)) == (0, []), result.stderr


def test_figures_that_round_alike_are_told_apart(memtop):
    (oom,) = failures(demo(memtop, "uneven-ranks", 0)[1])
    told = r"5.0 GiB with 5.0 GiB free of 64.0 GiB, which is [\d.]+ MiB too little\."
    assert re.search(told, oom["explanation"])
    assert "caches 4.0 GiB, in one gap that is too small" in oom["explanation"]


@pytest.mark.parametrize(
    "words", ["big_batch --fix --seconds 0", "--seconds=0 --fix -q big_batch.py"]
)
def test_a_demo_takes_what_people_type(memtop, words):
    assert memtop.run("demo", *words.split()).returncode == 0


def test_the_setting_can_be_copied_from_the_advice(memtop):
    (oom,) = failures(demo(memtop, "ragged-batches", 0)[1])
    variable, value = oom["advice"].splitlines()[0].split("=")
    assert demo(memtop, "ragged-batches", 0, env={variable: value})[0].returncode == 0


@PACES
@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_job_raises_no_alarm(memtop, name, seconds):
    result, report = demo(memtop, name, seconds)
    assert (result.returncode, report["ooms"], report["leaks"]) == (0, [], [])
    assert "OUT OF MEMORY" not in result.stderr


def test_a_pools_peak_says_when_it_has_sleeping_tensors_in_it(memtop):
    asleep, awake = (
        memtop.run("demo", name, "--seconds", 0).stderr for name in ("sleep-wake", "big-batch")
    )
    assert "reserved (some of it asleep)" in asleep
    assert "reserved" in awake and "asleep" not in awake
