"""Runs scripts on a real torch_npu over the simulator, and sets memtop against its counters."""

from __future__ import annotations

import functools
import os
import subprocess
import textwrap
from pathlib import Path
from typing import Any, Iterator

import pytest
from books import check_books
from harness import BUILD, EXPANDABLE, PATIENCE, Memtop, needed

VARIABLE = "MEMTOP_TEST_TORCH_NPU"
RELEASES = pytest.mark.parametrize("release", os.environ.get(VARIABLE, "none").split())
ALLOCATORS = pytest.mark.parametrize("allocator", [{}, EXPANDABLE], ids=["default", "expandable"])
INSTALL_PATIENCE = 900

# The simulator's own package comes in late, so that torch_npu loads the libraries as it would
# on a card.
PRELUDE = """\
import json, os, random, threading
import torch, torch_npu

KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30

def tell(value):
    os.write(1, json.dumps(value).encode() + b"\\n")

def empty(nbytes, device=0):
    return torch.empty(nbytes, dtype=torch.uint8, device=f"npu:{device}")

def torch_counters(device=0):
    stats = torch.npu.memory_stats(device)
    return {
        "used": torch.npu.memory_allocated(device),
        "reserved": torch.npu.memory_reserved(device),
        "peak_used": torch.npu.max_memory_allocated(device),
        "peak_reserved": torch.npu.max_memory_reserved(device),
        "allocs": stats["allocation.all.allocated"],
        "frees": stats["allocation.all.freed"],
        "retries": stats["num_alloc_retries"],
        "ooms": stats["num_ooms"],
    }

def counters(devices=1, **more):
    "The driver's books are the simulator's, and the pool's are torch's."
    import simnpu
    torch.npu.synchronize()
    pools = {device: torch_counters(device) for device in range(devices)}
    expandable = [each["is_expandable"] for each in torch.npu.memory_snapshot()]
    return {**simnpu.counters(), "pool": pools, "expandable": expandable, **more}

def checkpoint(devices=1, **more):
    tell(counters(devices, **more))
    os.read(0, 1)

"""


@functools.lru_cache(maxsize=None)
def environment(release: str) -> dict[str, str]:
    """What ./run sets for a command."""
    needed(VARIABLE)
    command = [Path(__file__).with_name("run"), "--release", release, "env", "-0"]
    env = {**os.environ, "MEMTOP_BUILD": str(BUILD), "PYTHONPATH": ""}
    output = subprocess.check_output(command, env=env, text=True, timeout=INSTALL_PATIENCE)
    found = dict(entry.split("=", 1) for entry in output.split("\0") if entry)
    names = ("PATH", "ASCEND_HOME_PATH", "ASCEND_OPP_PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
    # Nothing was compiled when it was installed, and torch is slow to import from source.
    variables = {**{name: found[name] for name in names}, "PYTHONDONTWRITEBYTECODE": ""}
    first_import = ["python", "-c", "import torch_npu"]
    subprocess.run(first_import, env=variables, check=True, timeout=INSTALL_PATIENCE)
    return variables


def job_for(memtop: Memtop, release: str, source: str, **variables: str) -> list[Any]:
    """Writes job.py, gives memtop the release's environment, and returns the command."""
    memtop.env.update(environment(release), **variables)
    path = memtop.directory / "job.py"
    path.write_text(PRELUDE + textwrap.dedent(source))
    return ["python", path]


def checkpoints(
    memtop: Memtop, command: list[Any], count: int, **options: Any
) -> Iterator[tuple[Any, Any]]:
    """At each checkpoint(), the job's counters and a live report that has been found equal."""
    job = memtop.start(command)
    for _ in range(count):
        counters = job.hear()
        report = memtop.report("job.py", "--top", 0)
        check_books(report, counters, **options)
        yield counters, report
        job.resume()
    assert job.finish() == 0, job.stderr


def run_alone(memtop: Memtop, command: list[Any]) -> str:
    """The output of the command, without memtop."""
    return subprocess.check_output(command, env=memtop.env, text=True, timeout=PATIENCE)
