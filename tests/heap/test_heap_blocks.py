"""--heap=all has every block, once, on top of any allocator."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import MiB, device
from heap_tools import (
    ALLOCATORS,
    HEAP_JOB,
    LIBC,
    MODES,
    SONAMES,
    beneath,
    check_stacks,
    preloaded,
    slow,
)

SIZE = 1 << 17  # of each block in operators.cc
# tcmalloc's remarks have addresses in them.
QUIET = {"TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": 1 << 62}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Links operators.cc with those options."""
    folder, source = tmp_path_factory.mktemp("operators"), Path(__file__).with_name("operators.cc")
    compiler = ["c++", "-std=c++17", "-fPIC", "-fno-builtin"]
    for name, options in (("plain.o", []), ("private.o", ["-DPRIVATE"])):
        subprocess.run([*compiler, *options, "-c", source, "-o", folder / name], check=True)

    def link(name, *options):
        subprocess.run(["c++", "-Wl,--no-as-needed", *options, "-o", name], cwd=folder, check=True)
        return folder / name

    return link


def pools(report):
    return device(report, "host")["pools"]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_threads_that_free_each_others_blocks(memtop, allocator):
    command = [HEAP_JOB, "family_in_threads", 5000]
    recording = memtop.record(command, "--heap=all", env=preloaded(allocator))
    report = recording.at("exit")
    figures = beneath(report, "allocate")
    assert [figures["allocs"], figures["frees"], figures["live"]] == recording.told[0]
    assert (report["job"]["lost_events"], report["job"]["heap"], report["notes"]) == (0, "all", [])
    assert "mmap" not in pools(report), "the allocator's own mappings would count its blocks twice"
    assert not pools(report)["heap"]["estimated"]
    check_stacks(report)


@pytest.mark.slow
@pytest.mark.parametrize("program", ["C", "C++"])
def test_the_totals_are_valgrinds(memtop, build, program):
    if not shutil.which("valgrind"):
        pytest.skip("valgrind is not installed; scripts/test installs it")
    command = (
        [HEAP_JOB, "family", 20000] if program == "C" else [build("alone", "plain.o"), "short"]
    )
    options = ["--run-libc-freeres=no", "--run-cxx-freeres=no", "--undef-value-errors=no"]
    said = memtop.run_bare(["valgrind", *options, *command]).stderr.replace(",", "")
    live, blocks = map(int, re.search(r"at exit: (\d+) bytes in (\d+) blocks", said).groups())
    allocs, frees = map(int, re.search(r"usage: (\d+) allocs (\d+) frees", said).groups())
    heap = pools(memtop.record(command, "--heap=all").at("exit"))["heap"]
    assert (heap["allocs"], heap["frees"], heap["used"]) == (allocs, frees, live)
    assert allocs - frees == blocks > 0


@pytest.mark.slow
def test_the_job_waits_for_the_collector_as_long_as_it_takes(memtop):
    recording = memtop.record([HEAP_JOB, "family_in_threads", 1_000_000], "--heap=all", "-q")
    report = recording.at("exit")
    assert report["job"]["lost_events"] == 0
    assert beneath(report, "allocate")["live"] == recording.told[0][2]


@pytest.mark.parametrize("mode", MODES)
def test_calls_that_fail_change_nothing(memtop, mode):
    report = memtop.record([HEAP_JOB, "failures"], mode).at("exit")
    assert (
        beneath(report, "failures")["live"] == beneath(report, "allocate_survivor")["live"] == MiB
    )
    assert pools(report)["heap"]["peak_used"] == 3 * MiB


def test_a_child_of_vfork_does_not_take_its_parents_place(memtop):
    recording = memtop.record([HEAP_JOB, "vfork_first"], "--heap")
    report = recording.at("exit", "--process", recording.told[0])
    assert beneath(report, "allocate_survivor")["live"] == MiB


@pytest.mark.parametrize("allocator", ["glibc", slow("tcmalloc")])
@pytest.mark.parametrize("rounds", [40, 300, 5000])
def test_mappings_that_are_cut_moved_and_opened_are_the_kernels(memtop, rounds, allocator):
    recording = memtop.record([HEAP_JOB, "mappings", rounds], "--heap", env=preloaded(allocator))
    report = recording.at("exit")
    assert report["job"]["lost_events"] == 0
    assert beneath(report, "change_mappings", "mmap")["live"] == recording.told[0] > 0
    assert pools(report)["mmap"]["used"] == recording.told[0]


def test_what_is_left_of_a_mapping_keeps_its_stack(memtop):
    source = """
    def make():
        return mmap.mmap(-1, 8 * MiB, mmap.MAP_PRIVATE)

    whole = make()
    start = ctypes.addressof(ctypes.c_char.from_buffer(whole))
    libc.munmap(ctypes.c_void_p(start + MiB), 2 * MiB)
    os._exit(0)
    """
    figures = beneath(memtop.record(LIBC + source, "--heap").at("exit"), "make", "mmap")
    assert (figures["live"], figures["blocks"]) == (6 * MiB, 2)


def check_operators(memtop, command, mode, **env):
    plain = memtop.run_bare(command, env={**QUIET, **env})
    recording = memtop.record(command, mode, env={**QUIET, **env})
    assert (plain.returncode, plain.stdout) == (0, recording.stdout)
    report = recording.at("exit")
    forms = beneath(report, "use_every_form")
    assert (forms["allocs"], forms["frees"], forms["live"]) == (20, 12, 8 * SIZE)
    return plain.stdout, report


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("allocator", "how"),
    [("glibc", "linked"), *((name, how) for name in SONAMES for how in ("linked", "preloaded"))],
)
def test_every_new_and_delete_with_a_handler_and_an_exception(memtop, build, allocator, how, mode):
    library = preloaded(allocator)
    program = build(f"{allocator}-{how}", "plain.o", *(library.values() if how == "linked" else ()))
    env = library if how == "preloaded" else {}
    if allocator == "mimalloc":  # Debian's is built as C, and aborts where others throw
        check_operators(memtop, [program, "short"], mode, **env)
        return
    output, report = check_operators(memtop, [program], mode, **env)
    assert beneath(report, "allocate_afterwards")["live"] == SIZE
    assert "no block\nthe handler ran\nbad_alloc\n" in output
    assert beneath(report, "save_for_rainy_day")["frees"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("place", ["program", "plug-in"])
def test_operators_of_the_jobs_own_are_still_called(memtop, build, place):
    if place == "program":
        command = [build("private", "private.o")]
    else:
        plugin = build("private.so", "-shared", "private.o")
        command = [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{plugin}').use_operators()"]
    output, _ = check_operators(memtop, command, "--heap=all")
    assert int(output.splitlines()[-1].split()[0]) >= 16


def test_an_allocator_that_comes_before_the_hook_is_named(memtop):
    library = preloaded("jemalloc")["LD_PRELOAD"]
    script = f'LD_PRELOAD="{library}:$LD_PRELOAD" exec "$0" family 100'
    report = memtop.record(["sh", "-c", script, HEAP_JOB], "--heap=all").at("exit")
    assert any(f"not seen where {library} provides malloc" in note for note in report["notes"])
    assert not beneath(report, "allocate") and not pools(report).get("mmap", {}).get("used")


def test_without_the_option_or_the_host_there_is_no_heap(memtop):
    for options in ([], ["--heap=all", "--devices", "npu:0"]):
        report = memtop.record("hal.alloc(MiB); kept = bytearray(MiB)", *options).at("exit")
        assert {stack["source"] for stack in report["stacks"]} == {"driver"}
