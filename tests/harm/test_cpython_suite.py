"""CPython's own tests give the same results under memtop, with stacks taken all through them."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from compare import BUSY_MALLOC, run_plain
from harness import device

PYTHON = "/usr/bin/python3"
PATIENCE = 900
RETRIES = 3
# Each with the least number of tests that must pass. None of them uses the network.
SLICES = {
    "threads": (["test_thread", "test_threading", "test_threading_local", "test_atexit"], 200),
    "fork": (["test_fork1", "test_wait3", "test_wait4", "test_pty"], 10),
    "subprocess": (["test_subprocess"], 250),
    "signals": (["test_signal", "test_threadsignals", "test_faulthandler"], 80),
    "ctypes": (["test_ctypes"], 350),
}
BUSY = {"LD_PRELOAD": BUSY_MALLOC}


def outcomes(path):
    kinds = {"error", "failure", "skipped"}
    return {
        case.get("name"): "+".join(sorted({child.tag for child in case} & kinds)) or "passed"
        for case in ElementTree.parse(path).iter("testcase")
    }


def run_twice(memtop, arguments):
    """Side by side, since these tests mostly sleep. Returns both outcomes, and memtop's report."""
    plain, watched = memtop.directory / "plain.xml", memtop.directory / "watched.xml"
    command = [PYTHON, "-m", "test", *arguments, "--junit-xml"]
    with ThreadPoolExecutor() as pool:
        pool.submit(run_plain, memtop, [*command, plain], BUSY, timeout=PATIENCE)
        memtop.run("run", "-o", "suite.memtop", "--", *command, watched, env=BUSY, timeout=PATIENCE)
    return outcomes(plain), outcomes(watched), memtop.report("suite.memtop", "--at", "exit")


@pytest.mark.slow
@pytest.mark.parametrize("name", SLICES)
def test_the_results_are_the_same(memtop, name):
    if subprocess.run([PYTHON, "-c", "import test.test_fork1"], check=False).returncode:
        pytest.skip(f"{PYTHON} lacks its test suite; scripts/test installs it")
    modules, least = SLICES[name]
    plain, watched, report = run_twice(memtop, modules)
    assert plain.keys() == watched.keys()
    assert list(watched.values()).count("passed") >= least
    assert device(report, "host")["pools"]["torch"]["allocs"] > 100
    assert any(process["python_stacks"] for process in report["processes"])

    # Some of them time things, and fail now and then on a busy machine, with or without memtop.
    for _ in range(RETRIES):
        differing = [test for test in plain if plain[test] != watched[test]]
        if differing:
            again = run_twice(memtop, [*modules, *(f"--match={test}" for test in differing)])
            plain.update(again[0])
            watched.update(again[1])
    assert watched == plain
