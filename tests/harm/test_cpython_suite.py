"""CPython's own tests give the same results under memtop, with stacks taken all through them."""

import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from compare import BUSY_MALLOC, run_plain
from harness import device

PYTHON = "/usr/bin/python3"
PATIENCE = 900
RETRIES = 3
# The slowest first, each with the least number of its tests that must pass. None uses the network.
MODULES = {
    "test_signal": 40,
    "test_subprocess": 250,
    "test_threading": 150,
    "test_faulthandler": 30,
    "test_fork1": 1,
    "test_wait4": 1,
    "test_threadsignals": 5,
    "test_thread": 15,
    "test_threading_local": 15,
    "test_atexit": 3,
    "test_pty": 3,
    "test_ctypes": 350,
}
BUSY = {"LD_PRELOAD": BUSY_MALLOC}


def outcomes(path):
    kinds = {"error", "failure", "skipped"}
    return {
        case.get("name"): "+".join(sorted({child.tag for child in case} & kinds)) or "passed"
        for case in ElementTree.parse(path).iter("testcase")
    }


def module_of(test):
    """Before Python 3.12, the tests of ctypes are a package of their own."""
    return "test_ctypes" if test.startswith("ctypes.") else test.partition(".")[2].split(".")[0]


def run_twice(memtop, *arguments):
    """Side by side, since these tests mostly sleep. Returns both outcomes, and memtop's report."""
    plain, watched = memtop.directory / "plain.xml", memtop.directory / "watched.xml"
    command = [PYTHON, "-m", "test", "-j3", *arguments, "--junit-xml"]
    with ThreadPoolExecutor() as pool:
        pool.submit(run_plain, memtop, [*command, plain], BUSY, timeout=PATIENCE)
        memtop.run("run", "-o", "suite.memtop", "--", *command, watched, env=BUSY, timeout=PATIENCE)
    return outcomes(plain), outcomes(watched), memtop.report("suite.memtop", "--at", "exit")


@pytest.mark.slow
def test_threads_fork_subprocess_signals_and_ctypes(memtop):
    if subprocess.run([PYTHON, "-c", "import test.test_fork1"], check=False).returncode:
        pytest.skip(f"{PYTHON} lacks its test suite; scripts/test installs it")
    plain, watched, report = run_twice(memtop, *MODULES)
    assert plain.keys() == watched.keys()
    passed = Counter(module_of(test) for test in watched if watched[test] == "passed")
    assert not {name: passed[name] for name, least in MODULES.items() if passed[name] < least}
    tensors = device(report, "host")["pools"]["torch"]["allocs"]
    traced = [process for process in report["processes"] if process["python_stacks"]]
    assert tensors > 10_000 and len(traced) > 100
    print(Counter(watched.values()), tensors, "tensors in", len(traced), "processes")

    # Some of them time things, and fail now and then on a busy machine, with or without memtop.
    for _ in range(RETRIES):
        differing = [test for test in plain if plain[test] != watched[test]]
        if differing:
            print("again:", differing)
            matches = [f"--match={test}" for test in differing]
            again = run_twice(memtop, *MODULES, *matches)
            plain.update(again[0])
            watched.update(again[1])
    assert watched == plain
