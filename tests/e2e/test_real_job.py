"""examples/infer.py, unmodified: PyTorch and transformers generating text on the CPU."""

import re

import pytest
from harness import ROOT, MiB, device, line_of, needed, stacks

pytestmark = pytest.mark.slow

SCRIPT = ROOT / "examples/infer.py"
DOWNLOAD_PATIENCE = 900


def infer(memtop, *args):
    """The recording, and the bytes of the weights and the cache by the script's own count."""
    command = [needed("MEMTOP_TEST_TORCH_PYTHON"), SCRIPT, "--tokens", 80, *args]
    job = memtop.record(command, timeout=DOWNLOAD_PATIENCE)
    weights, cache = map(int, re.findall(r"^(?:weights|KV cache): (\d+) bytes", job.stdout, re.M))
    assert job.report()["job"]["lost_events"] == 0
    return job, weights, cache


def under(report, text):
    site = {"file": str(SCRIPT), "function": "main", "line": line_of(SCRIPT, text)}
    return [stack for stack in stacks(report, "torch") if stack["site"] == site]


def cache_in(report):
    return sum(
        stack["live"]
        for stack in under(report, "model.generate(")
        if stack["python"][0]["file"].endswith("cache_utils.py")
    )


def test_as_stored_the_weights_are_a_mapped_file(memtop):
    job, weights, cache = infer(memtop)
    report = job.at("peak")
    assert cache_in(report) == cache
    assert sum(stack["live"] for stack in under(report, "model = ")) < MiB
    file = device(report, "host")["mapped_files"][0]
    assert "distilgpt2" in file["path"] and weights <= file["mapped"] < weights * 1.1
    assert "distilbert/distilgpt2 (mapped)" in job.stderr and file["path"] not in job.stderr
    assert "update > aten::cat" in job.text()


def test_in_another_dtype_the_weights_are_under_the_scripts_line(memtop):
    job, weights, _ = infer(memtop, "--dtype", "bfloat16")
    loaded = under(job.at("peak"), "model = ")
    by_workers = [stack for stack in loaded if stack["thread_started_by"]]
    assert sum(stack["live"] for stack in by_workers) == weights
    assert not any(frame["file"] == str(SCRIPT) for s in by_workers for frame in s["python"])
