"""`memtop doctor` on simulated GPUs, as they are and with each thing broken in turn."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import pytest
from harness import BUILD, HOOK, Memtop, MiB, needed, wait_for
from simulated import LIBRARIES, simulate, write_job


@pytest.fixture(autouse=True)
def shared_cards(memtop: Memtop) -> None:
    simulate(memtop, SIMGPU_STATE=memtop.directory / "state")


def doctor(memtop: Memtop, *args: object, **env: object) -> dict[str, Any]:
    result = memtop.run("doctor", "--json", *args, env=env)
    checks = {check["id"]: check for check in json.loads(result.stdout)["checks"]}
    assert (result.returncode, result.stderr) == (bool(gaps(checks)), "")
    assert all(checks[name]["fix"] for name in gaps(checks))
    return checks


def gaps(checks: dict[str, Any]) -> list[str]:
    return [name for name, check in checks.items() if check["status"] == "gap"]


def start(memtop: Memtop, source: str, *args: object, **env: object) -> Any:
    command = [sys.executable, write_job(memtop, source)]
    return memtop.start(command, "--name", "job", *args, env=env).hear()


def test_a_sound_machine_has_no_gap_and_no_word_of_ascend(memtop: Memtop) -> None:
    checks = doctor(memtop, CUDA_VISIBLE_DEVICES="3,1")
    assert gaps(checks) == [] and not [name for name in checks if name.startswith("ascend.")]
    assert checks["cuda.driver"]["finding"] == (
        f"{LIBRARIES}/libcuda.so.1, for CUDA 13.2, with 2 visible devices."
    )
    assert len(checks["cuda.nvml"]["details"]["devices"]) == 4
    assert "on all 6 of its" in checks["cuda.totals"]["finding"]
    assert checks["cuda.totals"]["details"]["modules"] == [
        {"module": "APP", "memtop": 4 * MiB, "driver": 4 * MiB},
        {"module": "context", "memtop": 0, "driver": 300 * MiB},
    ]


def test_totals_fail_when_the_hook_reports_nothing(memtop: Memtop) -> None:
    hook = memtop.directory / "copy" / HOOK.relative_to(BUILD)
    hook.parent.mkdir(parents=True)
    shutil.copy(LIBRARIES / "libcupti_idle.so", hook)
    memtop.binary = Path(shutil.copy(memtop.binary, memtop.directory / "copy"))
    checks = doctor(memtop)
    assert gaps(checks) == ["cuda.totals"]
    assert "memtop saw 0, and the driver 2,097,152" in checks["cuda.totals"]["finding"]


@pytest.mark.slow
def test_the_test_goes_to_the_emptiest_visible_gpu_and_spares_a_full_one(memtop: Memtop) -> None:
    start(
        memtop,
        """
        for card, count in enumerate((1, 79, 30, 20)):
            cudart.cudaSetDevice(card), malloc(count * GiB)
        pause()
        """,
    )
    # The fastest comes first, so these are NVML's 1, 2 and 3.
    totals = doctor(memtop, CUDA_VISIBLE_DEVICES="2,3,0", SIMGPU_FASTEST=3)["cuda.totals"]
    assert (totals["status"], totals["details"]["device"]) == ("ok", "cuda:3")
    for name in "1", "GPU:1":
        totals = doctor(memtop, "--device", name)["cuda.totals"]
        assert totals["status"] == "note" and "cuda:1 has only 724 MiB free" in totals["finding"]
    assert "no such device" in doctor(memtop, "--device", "cuda:9")["cuda.totals"]["finding"]
    assert "cuda.totals" not in doctor(memtop, "--device", "npu:0")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "name"),
    [
        ({"SIMGPU_MIG": 1, "CUDA_VISIBLE_DEVICES": 2}, "cuda:0.2"),
        ({"SIMGPU_HOST_PID_OFFSET": 1 << 23}, "cuda:0"),
    ],
)
def test_totals_are_checked_under_mig_and_in_a_container(
    memtop: Memtop, env: Any, name: str
) -> None:
    totals = doctor(memtop, **env)["cuda.totals"]
    assert (totals["status"], totals["details"]["device"]) == ("ok", name)


@pytest.mark.parametrize(
    ("env", "name", "words"),
    [
        ({"CUDA_VISIBLE_DEVICES": "GPU-0000"}, "cuda.driver", "CUDA_VISIBLE_DEVICES is 'GPU-0000'"),
        ({"NVTX_INJECTION64_PATH": "/opt/tool.so"}, "cuda.nvtx", "ranges to /opt/tool.so"),
        ({"SIMGPU_NVML_INIT_ERROR": 18}, "cuda.nvml", "Driver/library version mismatch"),
        ({"SIMGPU_NVML_LIST_ERROR": 4}, "cuda.nvml", "--pid=host"),
    ],
)
def test_each_gap_is_named(memtop: Memtop, env: Any, name: str, words: str) -> None:
    checks = doctor(memtop, "--no-test", **env)
    assert gaps(checks) == [name]
    assert words in checks[name]["finding"] + checks[name]["fix"]


@pytest.mark.slow
def test_pytorch_is_judged_by_its_library_and_its_settings(memtop: Memtop) -> None:
    python = Path(needed("MEMTOP_TEST_TORCH_PYTHON"))
    memtop.env["PATH"] = f"{python.parent}:{memtop.env['PATH']}"
    check = doctor(memtop, "--no-test")["cuda.torch"]
    assert check["status"] == "ok" and check["finding"].endswith(": reports its pool.")
    check = doctor(memtop, "--no-test", PYTORCH_ALLOC_CONF="backend:cudaMallocAsync")["cuda.torch"]
    assert check["status"] == "note" and "gaps cannot be seen" in check["finding"]

    old = memtop.directory / "site/torch"
    (old / "lib").mkdir(parents=True)
    (old / "__init__.py").touch()
    check = doctor(memtop, "--no-test", PYTHONPATH=old.parent)["cuda.torch"]
    assert check["finding"].endswith("this build is not for CUDA.")
    (old / "lib/libc10_cuda.so").write_text("an allocator that tells nobody")
    assert gaps(doctor(memtop, "--no-test", PYTHONPATH=old.parent)) == ["cuda.torch"]


def test_a_job_is_told_of_a_pool_that_keeps_silent(memtop: Memtop) -> None:
    plugin = shutil.copy(LIBRARIES / "libcublas_idle.so", memtop.directory / "xla_cuda_plugin.so")
    start(
        memtop,
        f"""
        malloc(MiB), ctypes.CDLL("{plugin}").cublasCreate_v2(ctypes.byref(ctypes.c_uint64()))
        pause()
        """,
    )
    checks = doctor(memtop, "job")
    assert gaps(checks) == []
    assert checks["cuda.driver"]["finding"].endswith("Allocations seen: 2.")
    assert checks["cuda.pools"]["details"] == {"XLA": 8 * MiB}


@pytest.mark.parametrize("stacks", ["both", "python"])
def test_a_job_is_told_how_its_native_stacks_were_found(memtop: Memtop, stacks: str) -> None:
    start(memtop, "for _ in range(1000): malloc(MiB)\npause()", "--stacks", stacks)
    if stacks == "python":
        assert "stacks" not in doctor(memtop, "job")
        return

    def counted() -> Any:
        check = doctor(memtop, "job").get("stacks")
        return check and check["finding"].startswith("Of 1,000 native stacks") and check

    check = wait_for(counted)
    found = check["details"]
    assert found["memo"] + found["walked"] + found["libunwind"] == 1000
    assert found["hit_rate"] == found["memo"] / 1000 > 0.9
    assert found["fallback_rate"] == found["libunwind"] / 1000
    assert f"{found['hit_rate']:.1%} came from the memo" in check["finding"]
