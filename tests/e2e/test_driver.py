"""The driver's calls. Python loads the simulator RTLD_LOCAL, as it does the real stack."""

import re
import subprocess
import sys

import pytest
from books import check_at_each_pause
from harness import HOOK, NATIVE_JOB, ROOT, GiB, MiB, device, stacks


def test_device_space_module_and_pages_are_decoded(memtop):
    script = """
        import ctypes
        assert not hasattr(ctypes.CDLL(None), "halMemGetInfo")
        hal.alloc(4 * GiB, 3, module="HCCL", page=hal.GIANT)
        hal.create(64 * MiB, 5, module="GE")
        hal.alloc(32 * MiB, 3, module="RUNTIME", page=hal.HUGE)
        hal.alloc(16 * MiB, 0, module="DVPP", space=hal.DVPP)
        hal.alloc(1001, 7, module=200)
        pause(counters())
    """
    (report,) = check_at_each_pause(memtop, script, 1)
    fields = ("live", "device", "module", "space", "pages")
    assert [tuple(stack[f] for f in fields) for stack in stacks(report, "driver")] == [
        (4 * GiB, "npu:3", "HCCL", "device", "giant"),
        (64 * MiB, "npu:5", "GE", "device", "huge"),
        (32 * MiB, "npu:3", "RUNTIME", "device", "huge"),
        (16 * MiB, "npu:0", "DVPP", "dvpp", "normal"),
        (1001, "npu:7", "UNKNOWN", "device", "normal"),
    ]


def test_pinned_memory_is_on_the_host(memtop):
    script = """
        kept = pinned(8 * MiB), pinned(4 * MiB, uva=True), hal.create(2 * MiB, 3, host=True)
        pinned(MiB)
        pause(counters())
    """
    (report,) = check_at_each_pause(memtop, script, 1)
    assert [each["id"] for each in report["devices"]] == ["host"]
    assert device(report, "host")["spaces"] == {"host": 10 * MiB, "host_uva": 4 * MiB}


def test_a_handle_lives_until_its_last_reference(memtop):
    script = """
        size = 20 * MiB
        first, second = hal.address_reserve(size), hal.address_reserve(size)
        handle = hal.create(size)
        for step in (
            lambda: hal.map(first, size, handle),
            lambda: hal.map(second, size, handle),
            lambda: hal.release(handle),
            lambda: hal.retain(first),
            lambda: hal.unmap(first),
            lambda: hal.release(handle),
            lambda: hal.unmap(second),
        ):
            step()
            pause(counters())
    """
    reports = check_at_each_pause(memtop, script, 7)
    assert [device(report)["driver"]["live"] for report in reports] == [20 * MiB] * 6 + [0]


MAPPED = "handle, at = hal.create(GiB), hal.address_reserve(GiB); hal.map(at, GiB, handle)"


@pytest.mark.parametrize(
    ("setup", "fault", "call", "rest"),
    [
        ("at = hal.alloc(GiB, module='HCCL')", "free", "hal.free(at)", ""),
        ("at = hal.alloc(MiB, space=hal.HOST)", "free", "hal.free(at)", ""),
        ("handle = hal.create(GiB)", "release", "hal.release(handle)", ""),
        (MAPPED, "release", "hal.release(handle)", "hal.unmap(at)"),
        (MAPPED, "unmap", "hal.unmap(at)", "hal.release(handle)"),
        (MAPPED + "; hal.release(handle)", "unmap", "hal.unmap(at)", ""),
        (MAPPED + "; hal.unmap(at)", "map", "hal.map(at, GiB, handle)", "hal.release(handle)"),
    ],
    ids=["free", "pinned", "release", "release mapped", "unmap", "last unmap", "map"],
)
def test_a_call_that_fails_changes_nothing(memtop, setup, fault, call, rest):
    script = f"""
        {setup}
        pause(counters())
        fail("{fault}")
        try:
            {call}
        except Error:
            pause(counters())
        {call}
        pause(counters())
        {rest}
        pause(counters())
    """
    before, after, *_ = check_at_each_pause(memtop, script, 4)
    held = [[s for s in report["stacks"] if s["live"]] for report in (before, after)]
    assert held[0] == held[1]


def test_a_pools_segment_that_cannot_be_freed_stays_reserved(memtop):
    script = """
        at = empty(GiB).address
        fail("free")
        try:
            hal.free(at)
        except Error:
            pause(counters())
    """
    (report,) = check_at_each_pause(memtop, script, 1)
    assert device(report)["modules"]["APP"]["in_pools"] == GiB + 2 * MiB


def test_a_driver_that_will_not_say_gives_null(memtop):
    script = "fail('get_info', ALWAYS); kept = empty(GiB); pause(counters())"
    (report,) = check_at_each_pause(memtop, script, 1)
    assert [device(report)[name] for name in ("capacity", "free", "unexplained")] == [None] * 3


def test_a_function_that_no_driver_has_is_not_supported(memtop):
    names = re.findall(r"hal\w+", (ROOT / "src/hook/exports.map").read_text())
    script = f"import ctypes\nfor n in {names}: print(getattr(ctypes.CDLL(None), n)(0, 0, 0, 0, 0))"
    assert memtop.record([sys.executable, "-c", script]).told == [0xFFFE] * 14


@pytest.mark.parametrize("collector", ["listening", "gone"])
def test_errno_and_results_are_kept(memtop, collector):
    script = memtop.script("""
        import ctypes
        process = ctypes.CDLL(None, use_errno=True)
        block = ctypes.c_void_p()
        set_device(0)
        def call(function, *args):
            ctypes.set_errno(1234)
            tell([function(*args), ctypes.get_errno()])
        flag = ctypes.c_uint64(hal.flag())
        for size in (MiB, 100 * GiB):
            call(process.halMemAlloc, ctypes.byref(block), ctypes.c_uint64(size), flag)
        call(process.halMemFree, block)
        call(process.halMemFree, block)
    """)
    elsewhere = [f"MEMTOP_SOCKET={memtop.tmpdir}/gone.sock"] if collector == "gone" else []
    job = memtop.record(["env", *elsewhere, sys.executable, script])
    assert [errno for _, errno in job.told] == [1234] * 4
    assert [result for result, _ in job.told][:3] == [0, 6, 0] and job.told[3][0] != 0
    assert bool(job.report()["job"]["events"]) == (collector == "listening")


def test_a_program_that_links_the_driver(memtop):
    report = memtop.record([NATIVE_JOB, "grow", 12345, 0]).at("exit")
    assert device(report)["modules"] == {"HCCL": {"live": 12345, "in_pools": 0}}


def readelf(option):
    return subprocess.check_output(["readelf", "-W", option, HOOK], text=True)


def test_the_hook_links_only_libc():
    libraries = set(re.findall(r"\(NEEDED\).*\[(.*?)\.so", readelf("--dynamic")))
    # Before glibc 2.34, libc came in several files.
    assert {name for name in libraries if not name.startswith("ld-")} - {"libdl", "libpthread"} == {
        "libc"
    }


def test_the_hook_exports_only_its_list():
    listed = re.findall(r"^\t(\w+);", (ROOT / "src/hook/exports.map").read_text(), re.MULTILINE)
    exported = re.findall(r"(?:GLOBAL|WEAK) +DEFAULT +\d+ (\w+)", readelf("--dyn-syms"))
    assert sorted(exported) == sorted(listed)
