"""Every native stack of a real PyTorch run, as the memo, the rules and libunwind each have it."""

import json
import subprocess

import pytest
from harness import BUILD, needed

JOB = """
import ctypes
oracle = ctypes.CDLL(None)
oracle.oracle_start()
import torch
from concurrent.futures import ThreadPoolExecutor

torch.set_num_threads(2)
model = torch.nn.Transformer(32, 4, 2, 2, 64, batch_first=True)
optimizer = torch.optim.AdamW(model.parameters())

def step(_):
    optimizer.zero_grad()
    model(torch.randn(4, 16, 32), torch.randn(4, 16, 32)).sum().backward()
    optimizer.step()

with ThreadPoolExecutor(1) as worker:
    for count in (3, 10):
        oracle.oracle_print()
        list(map(step, range(count)))
        list(worker.map(step, range(count)))
oracle.oracle_print()
"""


@pytest.mark.slow
def test_each_capture_of_a_training_run_is_libunwinds():
    result = subprocess.run(
        [needed("MEMTOP_TEST_TORCH_PYTHON"), "-c", JOB],
        env={"LD_PRELOAD": str(BUILD / "tests/memo/oracle.so")},
        capture_output=True,
        check=True,
        timeout=900,
    )
    start_up, warm_up, steady = map(json.loads, result.stdout.splitlines())
    assert [each["differences"] for each in (start_up, warm_up, steady)] == [0, 0, 0]
    assert start_up["walk"] > 100_000 and start_up["memo"] > 100_000
    assert steady["deepest"] > 60 and steady["gaps"] < steady["memo"] / 100
    assert steady["memo"] > 50 * (steady["walk"] + steady["libunwind"])
