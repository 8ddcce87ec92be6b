"""scripts/gpu-check, which is meant for a real GPU, over the simulated one."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from books import pick
from harness import BUILD, ROOT, Memtop, needed
from simulated import simulate

SCRIPT = ROOT / "scripts/gpu-check"


def gpu_check(memtop: Memtop, python: object, *args: object, **variables: object) -> Any:
    simulate(memtop, SIMGPU_STATE=memtop.directory / "state", SIMGPU_DEVICES=2)
    command = [python, SCRIPT, "--quick", "--memtop", memtop.binary, "-o", "results", *args]
    return memtop.run_bare(command, env=variables, timeout=900)


def outcomes(result: subprocess.CompletedProcess[str]) -> dict[str, str]:
    return {line.split()[1]: line.split()[0] for line in result.stdout.splitlines()[1:-1]}


def check_saved(memtop: Memtop, recording: Path) -> None:
    """A recording that the script has saved, against what PyTorch counted at its last OOM."""
    pool = json.loads(recording.with_suffix(".expected.json").read_text())["pool"]
    report = memtop.report(recording)
    assert [oom["cause"] for oom in report["ooms"]] == ["limit", "does_not_fit"]
    assert pick(report["ooms"][1]["figures"]["pools"]["torch"], *pool) == pool


@pytest.mark.slow
@pytest.mark.parametrize(
    "checks",
    [
        "doctor default expandable async",
        "transformers oom fragmentation",
        "tools nccl",
        "overhead",
    ],
)
def test_its_checks_pass(memtop: Memtop, checks: str) -> None:
    result = gpu_check(memtop, needed("MEMTOP_TEST_TORCH_PYTHON"), *checks.split())
    assert outcomes(result) == dict.fromkeys(checks.split(), "ok"), result.stdout + result.stderr
    assert result.returncode == 0
    if "oom" in checks:
        kept = (ROOT / "tests/recordings/gpu").glob("*.memtop")
        for recording in [memtop.directory / "results/oom.memtop", *kept]:
            check_saved(memtop, recording)


@pytest.mark.slow
def test_it_fails_a_memtop_that_misses_the_pool(memtop: Memtop) -> None:
    memtop.binary = memtop.directory / "memtop"
    memtop.binary.write_text(
        f'#!/bin/sh\n[ "$1" != run ] || {{ shift; set -- run --no-pools "$@"; }}\n'
        f'exec "{BUILD}/memtop" "$@"\n'
    )
    memtop.binary.chmod(0o755)
    result = gpu_check(memtop, needed("MEMTOP_TEST_TORCH_PYTHON"), "fragmentation")
    assert (outcomes(result), result.returncode) == ({"fragmentation": "FAILED"}, 1)
    assert "the pool after fragmented: got {'used': None" in result.stdout


def test_it_says_which_package_is_missing(memtop: Memtop) -> None:
    result = gpu_check(memtop, sys.executable, "cupy", "jax", "default")
    assert set(outcomes(result).values()) == {"skipped"} and result.returncode == 1
    for package in "cupy", "jax", "torch":
        assert f"{package} is not installed for {sys.executable}" in result.stdout
    assert (memtop.directory / "results/summary.txt").read_text().endswith("3 skipped\n")


def test_it_says_why_it_cannot_begin(memtop: Memtop) -> None:
    result = gpu_check(memtop, sys.executable, CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 1 and "cannot begin: the driver's error 100" in result.stderr
    result = gpu_check(memtop, sys.executable, "speed")
    assert result.returncode == 2 and "there is no check 'speed'" in result.stderr
