"""`memtop doctor`, on the simulator as it is and with each thing broken in turn."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from harness import BUILD, HOOK, SIM, Memtop, MiB, device, needed, wait_for

LIB64 = SIM / "lib64"
SPY = BUILD / "tests/sim_spy_libascend_kernel_hook.so"
TENSOR_JOB = "kept = empty(MiB), empty(MiB); pause(os.getpid())"


@pytest.fixture(autouse=True)
def shared_card(memtop: Memtop) -> None:
    memtop.env["SIMNPU_STATE"] = str(memtop.directory / "state")
    memtop.env["PATH"] = f"{Path(sys.executable).parent}:{memtop.env['PATH']}"


def doctor(memtop: Memtop, *args: object, **env: object) -> dict[str, Any]:
    """The checks by the last part of their ids. The exit status must say whether there is a gap."""
    result = memtop.run("doctor", "--json", *args, env=env)
    answer = json.loads(result.stdout)
    checks = {check["id"].split(".")[-1]: check for check in answer["checks"]}
    assert answer["gaps"] == len(gaps(checks))
    assert (result.returncode, result.stderr) == (min(answer["gaps"], 1), "")
    assert all(checks[name]["fix"] for name in gaps(checks))
    return checks


def gaps(checks: dict[str, Any]) -> list[str]:
    return [name for name, check in checks.items() if check["status"] == "gap"]


def test_a_sound_machine_has_no_gap_and_its_totals_agree(memtop: Memtop) -> None:
    checks = doctor(memtop)
    assert gaps(checks) == []
    assert checks["hook"]["finding"] == str(HOOK)
    assert checks["driver"]["finding"] == str(LIB64 / "libascend_hal.so")
    assert len(checks["dcmi"]["details"]["devices"]) == 8
    assert checks["totals"]["status"] == "ok"
    assert checks["totals"]["details"]["modules"] == [
        {"module": "APP", "memtop": 4 * MiB, "driver": 4 * MiB},
        {"module": "HCCL", "memtop": 2 * MiB, "driver": 2 * MiB},
    ]
    assert memtop.jobs() == [] and not list(memtop.kept.iterdir())


def test_the_text_says_what_was_opened_and_gives_each_gap_a_fix(memtop: Memtop) -> None:
    result = memtop.run("doctor", "--device", "NPU:5", env={"MSTX_INJECTION_PATH": SPY})
    rows = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert any(row.startswith("ok Totals A test job opened npu:5.") for row in rows)
    assert any(row.startswith("GAP mstx MSTX_INJECTION_PATH") for row in rows)
    assert any(row.startswith("Fix: Unset MSTX_INJECTION_PATH") for row in rows)
    assert "HCCL 2,097,152 2,097,152" in rows
    assert (rows[-1], result.returncode) == ("1 gap.", 1)


def test_totals_fail_when_the_driver_books_more_than_memtop_saw(memtop: Memtop) -> None:
    checks = doctor(memtop, SIMNPU_PADDING=1)
    assert gaps(checks) == ["totals"]
    assert "memtop saw 2,097,152, and the driver 4,194,304" in checks["totals"]["finding"]


def copy_of_memtop(memtop: Memtop) -> Path:
    """Makes the harness run a copy that has no hook, and returns where that would be."""
    hook = memtop.directory / "copy" / HOOK.relative_to(BUILD)
    hook.parent.mkdir(parents=True)
    memtop.binary = Path(shutil.copy(memtop.binary, memtop.directory / "copy"))
    return hook


def test_totals_fail_when_the_hook_reports_nothing(memtop: Memtop) -> None:
    shutil.copy(SPY, copy_of_memtop(memtop))
    checks = doctor(memtop)
    assert gaps(checks) == ["totals"]
    assert checks["totals"]["details"]["modules"] == [
        {"module": "APP", "memtop": 0, "driver": 2 * MiB}
    ]


def test_a_missing_hook_is_named(memtop: Memtop) -> None:
    copy_of_memtop(memtop)
    checks = doctor(memtop)
    assert gaps(checks) == ["hook", "totals"]
    assert f"{HOOK.name} is missing" in checks["hook"]["finding"]
    assert checks["hook"]["fix"].startswith("Install memtop again")


def test_the_test_goes_to_the_emptiest_visible_device_and_spares_a_full_one(memtop: Memtop) -> None:
    script = "for d, n in enumerate((1, 63, 30, 20)): hal.alloc(n * GiB, d)\npause()"
    memtop.start(script).hear()
    totals = doctor(memtop, ASCEND_RT_VISIBLE_DEVICES="1,2,3")["totals"]
    assert (totals["status"], totals["details"]["device"]) == ("ok", "npu:3")
    totals = doctor(memtop, "--device", 1)["totals"]
    assert (totals["status"], totals["details"]) == ("note", {})
    assert "npu:1 has only 1.0 GiB free" in totals["finding"]


def test_a_device_that_there_is_not_is_called_so(memtop: Memtop) -> None:
    totals = doctor(memtop, "--device", 9)["totals"]
    assert totals["status"] == "gap" and "there is no such device" in totals["finding"]


def test_without_dcmi_a_device_is_opened_only_when_named(memtop: Memtop) -> None:
    checks = doctor(memtop, SIMNPU_STATE="")
    assert (gaps(checks), checks["totals"]["status"]) == (["dcmi"], "note")
    assert "-8012" in checks["dcmi"]["finding"]
    assert doctor(memtop, "--device", 2, SIMNPU_STATE="")["totals"]["status"] == "ok"
    totals = doctor(memtop, "--device", 2, SIMNPU_STATE="", SIMNPU_CAPACITY=3 * MiB)["totals"]
    assert (totals["status"], "rtMalloc failed with error 207001" in totals["finding"]) == (
        "gap",
        True,
    )


@pytest.mark.parametrize(
    ("env", "name", "status", "words"),
    [
        ({"SIMNPU_DCMI": "container"}, "dcmi", "gap", "-8013"),
        ({"SIMNPU_DEVICES": "many"}, "dcmi", "gap", "A library ended the check, with status 2"),
        ({"LD_PRELOAD": LIB64 / "old/libascend_hal.so"}, "driver", "note", "halGetMemUsageInfo"),
        ({"LD_PRELOAD": LIB64 / "oldest/libascend_hal.so"}, "driver", "note", "expandable"),
        ({"ASCEND_HOME_PATH": "/nowhere"}, "runtime", "gap", "libascendcl.so"),
        ({"ASCEND_HOME_PATH": "", "LD_LIBRARY_PATH": LIB64}, "mstx", "gap", "is not set"),
        ({"ASCEND_HOME_PATH": "/", "LD_LIBRARY_PATH": LIB64}, "mstx", "gap", "is missing"),
        ({"MSTX_INJECTION_PATH": "/nowhere/tool.so"}, "mstx", "ok", "libms_tools_ext.so"),
        ({"MEMTOP_DIR": "/dev/null/kept"}, "recordings", "gap", "Not a directory"),
        ({"PATH": "/nowhere"}, "python", "note", "No python3"),
        ({"ATB_HOME_PATH": SIM}, "atb", "note", "not followed"),
        ({}, "totals", "note", "--no-test"),
    ],
)
def test_each_fault_of_the_machine_is_found(
    memtop: Memtop, env: dict[str, object], name: str, status: str, words: str
) -> None:
    check = doctor(memtop, "--no-test", **env)[name]
    assert check["status"] == status
    assert words in check["finding"]


def test_a_machine_with_no_ascend_has_no_gap(memtop: Memtop) -> None:
    del memtop.env["ASCEND_HOME_PATH"]
    checks = doctor(memtop)
    assert list(checks) == ["hook", "sockets", "recordings", "python", "runtime"]
    assert (gaps(checks), checks["runtime"]["status"]) == ([], "note")


@pytest.mark.slow
def test_a_library_that_hangs_costs_only_its_own_check(memtop: Memtop) -> None:
    (memtop.directory / "state.dcmi").write_text("stall")
    checks = doctor(memtop)
    assert (gaps(checks), checks["totals"]["status"]) == (["dcmi"], "note")
    assert "hung" in checks["dcmi"]["finding"]


@pytest.mark.parametrize(
    ("strings", "status", "words"),
    [
        ("", "gap", "no pool events"),
        ("msleaks libascend_kernel_hook.so", "ok", "workspaces among its blocks"),
        ("ptaWorkspace libascend_kernel_hook.so", "ok", "caching and workspace pools"),
    ],
)
def test_torch_npu_is_judged_by_its_library_and_is_not_imported(
    memtop: Memtop, strings: str, status: str, words: str
) -> None:
    site = memtop.directory / "site"
    for folder in "torch_npu/lib", "torch_npu-2.4.0.post2.dist-info":
        (site / folder).mkdir(parents=True)
    (site / "torch_npu/__init__.py").write_text("raise SystemExit(1)")
    (site / "torch_npu/lib/libtorch_npu.so").write_text(f"\0{strings}\0")
    check = doctor(memtop, "--no-test", PYTHONPATH=site)["torch_npu"]
    assert (check["status"], check["details"]["version"]) == (status, "2.4.0.post2")
    assert words in check["finding"]


def test_the_verdict_on_a_python_is_the_one_that_the_hook_reaches(
    memtop: Memtop, python: str
) -> None:
    ask = [python, "-c", "import platform; print(platform.python_version())"]
    version = subprocess.check_output(ask, text=True).strip()
    memtop.start([python, memtop.script(TENSOR_JOB)], "--name", "job").hear()
    here = doctor(memtop, "--no-test", PATH=Path(python).parent)["python"]
    in_job = doctor(memtop, "job")["python"]
    assert here["status"] == in_job["status"] == "ok"
    assert here["details"]["version"] == in_job["details"]["version"]
    assert here["details"]["version"].rstrip("t") == version


@pytest.mark.slow
def test_a_python_that_is_too_new_is_a_gap_here_and_in_a_job(memtop: Memtop) -> None:
    python = Path(needed("MEMTOP_TEST_UNKNOWN_PYTHON"))
    memtop.start([python, memtop.script(TENSOR_JOB)], "--name", "job").hear()
    assert gaps(doctor(memtop, "--no-test", PATH=python.parent)) == ["python"]
    assert gaps(doctor(memtop, "job")) == ["python"]


@pytest.mark.parametrize(
    "answer", ['"CPython", "3.7.9", 3, 7, "final"', '"CPython", "3.14.0b1", 3, 14, "beta"']
)
def test_a_python_that_cannot_be_read_is_a_gap(memtop: Memtop, answer: str) -> None:
    program = memtop.directory / "python3"
    program.write_text(f"#!/bin/sh\necho '[{answer}, false, \"python3\", []]'\n")
    program.chmod(0o755)
    assert gaps(doctor(memtop, "--no-test", PATH=memtop.directory)) == ["python"]


def test_dcmi_is_no_gap_in_a_job_that_it_answers_for(memtop: Memtop) -> None:
    stranger = memtop.start(TENSOR_JOB, "--name", "stranger")
    stranger.hear()
    answered = memtop.start(TENSOR_JOB).hear()
    wait_for(lambda: device(memtop.report(answered))["other_processes"])
    assert gaps(doctor(memtop, answered, SIMNPU_STATE="")) == []
    unanswered = memtop.start(TENSOR_JOB, env={"SIMNPU_STATE": ""}).hear()
    assert gaps(doctor(memtop, unanswered, SIMNPU_STATE="")) == ["dcmi"]


def test_a_sound_job_shows_each_of_its_pools(memtop: Memtop) -> None:
    script = """
        kept = empty(MiB), empty(MiB)
        pools.Workspace().malloc(1), pools.MindSpore().malloc(1), atb.execute(kept[0], [[(0, 1)]])
        pause(os.getpid())
    """
    checks = doctor(memtop, memtop.start(script, "--atb").hear())
    assert gaps(checks) == [] and "totals" not in checks
    assert checks["hook"]["finding"] == "In 1 process."
    assert [checks[name]["finding"] for name in ("torch_npu", "mindspore", "atb")] == [
        "2 blocks seen in the pool pta. 1 block seen in the pool pta_workspace.",
        "1 block seen in the pool mindspore.",
        "1 block seen in the pool atb.",
    ]


@pytest.mark.parametrize(
    ("wrapper", "name", "words"),
    [
        ("LD_PRELOAD=libm.so.6", "hook", "replaced LD_PRELOAD with libm.so.6"),
        ('LD_PRELOAD="$LD_PRELOAD libm.so.6"', "mstx", "do not find the hook"),
        ("ASCEND_HOME_PATH=", "mstx", "ASCEND_HOME_PATH is not set"),
        (f"MSTX_INJECTION_PATH={SPY}", "mstx", f"marks to {SPY}"),
    ],
)
def test_what_a_jobs_wrapper_script_broke_is_found(
    memtop: Memtop, wrapper: str, name: str, words: str
) -> None:
    ready = memtop.directory / "ready"

    script = memtop.script(f"kept = empty(MiB); open({str(ready)!r}, 'w').close(); os.read(0, 1)")
    command = ["sh", "-c", f'export {wrapper}; exec "$@" >/dev/null', "sh", sys.executable, script]
    memtop.start(command, "--name", "job")
    wait_for(ready.exists)
    checks = doctor(memtop, "job")
    assert gaps(checks) == [name]
    assert words in checks[name]["finding"]


def test_pools_that_were_switched_off_are_no_gap(memtop: Memtop) -> None:
    checks = doctor(memtop, memtop.start(TENSOR_JOB, "--no-pools").hear())
    assert (gaps(checks), checks["mstx"]["status"]) == ([], "note")
    assert "--no-pools" in checks["mstx"]["finding"]


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["nobody"], 1, "nobody"),
        (["a", "b"], 2, "one job"),
        (["--device", "host"], 2, "npu:3"),
        (["--device", "0", "job"], 2, "a JOB"),
    ],
)
def test_bad_arguments_are_refused(
    memtop: Memtop, args: list[str], status: int, words: str
) -> None:
    result = memtop.run("doctor", *args)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


@pytest.mark.parametrize("options", [["--heap"], ["--ops"], ["--heap", "--ops"]], ids=" ".join)
def test_each_build_of_the_hook_is_known_for_one(memtop: Memtop, options: list[str]) -> None:
    memtop.start(TENSOR_JOB, "--name", "job", *options).hear()
    checks = doctor(memtop, "job")
    assert "hook" in checks and "hook" not in gaps(checks)
