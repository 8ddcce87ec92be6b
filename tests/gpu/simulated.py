"""Runs jobs over the simulated CUDA stack, with the real PyTorch or with none."""

from __future__ import annotations

import textwrap
from typing import Any

from harness import BUILD, ROOT, Memtop, needed

LIBRARIES = BUILD / "tests/simgpu"

PRELUDE = """\
import ctypes, json, os, random, sys, threading, time
import simgpu

KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30

def tell(value):
    os.write(1, json.dumps(value).encode() + b"\\n")

def pause(value=None):
    tell(value)
    os.read(0, 1)

"""

RUNTIME = """\
cudart = ctypes.CDLL("libcudart.so.13")

def malloc(size):
    "The address, or None if there is no room."
    address = ctypes.c_void_p()
    cudart.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(size))
    return address if address else None

"""

TORCH = """\
import torch

def empty(size, device=0):
    return torch.empty(size, dtype=torch.uint8, device=f"cuda:{device}")

"""


def simulate(memtop: Memtop, **variables: object) -> None:
    """Gives memtop, and so its jobs, the simulated GPUs and no NPU."""
    for name in list(memtop.env):
        if name.startswith(("SIMGPU_", "CUDA_", "NVTX_", "ASCEND_")):
            del memtop.env[name]
    memtop.env.update(
        LD_LIBRARY_PATH=str(LIBRARIES),
        PYTHONPATH=str(ROOT / "sim/cuda/python"),
        **{name: str(value) for name, value in variables.items()},
    )


def write_job(memtop: Memtop, source: str, prelude: str = RUNTIME, name: str = "job.py") -> Any:
    path = memtop.directory / name
    path.write_text(PRELUDE + prelude + textwrap.dedent(source))
    return path


def torch_job(memtop: Memtop, source: str, **variables: object) -> list[Any]:
    """Writes job.py, and returns the command that runs it on the real PyTorch."""
    python = needed("MEMTOP_TEST_TORCH_PYTHON")
    simulate(memtop, **variables)
    return [python, write_job(memtop, source, TORCH)]
