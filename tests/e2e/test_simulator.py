"""The simulator on its own, watched by a small tool (tests/unit/sim_spy.c) instead of memtop."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("MEMTOP_BUILD", Path(__file__).parents[2] / "build")).resolve()
SIM = BUILD / "lib/memtop/sim"
SPY = BUILD / "tests/sim_spy_libascend_kernel_hook.so"
MiB = 1 << 20
GiB = 1 << 30
EXPANDABLE = "expandable_segments:True"
PRELUDE = "import os, simnpu\nfrom simnpu import *\n"


def run(*command: object, **variables: object) -> subprocess.CompletedProcess[str]:
    settings = {"ASCEND_HOME_PATH": SIM, "PYTHONPATH": SIM / "site-packages", **variables}
    return subprocess.run(
        [str(word) for word in command],
        env={name: str(value) for name, value in settings.items()},
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


def python(script: str, **variables: object) -> subprocess.CompletedProcess[str]:
    return run(sys.executable, "-Buc", PRELUDE + textwrap.dedent(script), **variables)


def lines(script: str, **variables: object) -> list[str]:
    job = python(script, **variables)
    assert job.returncode == 0, job.stderr
    return job.stdout.splitlines()


def test_the_runtime_sends_the_flags_recorded_from_the_real_one() -> None:
    script = """
        fail("huge_pages")
        acl.malloc(2 * MiB - 32, 0)
        pinned(100), pinned(100, uva=True)
    """
    assert lines(script, LD_PRELOAD=SPY, ASCEND_RT_VISIBLE_DEVICES="3") == [
        f"alloc {2 * MiB} 0x2100000000924403 = 6",
        f"alloc {2 * MiB} 0x2100000000904403 = 0",
        "alloc 100 0x2100000000900800 = 0",
        "alloc 100 0x2100000000901800 = 0",
    ]


def test_python_keeps_the_stack_out_of_the_global_scope() -> None:
    assert lines("import ctypes; print(hasattr(ctypes.CDLL(None), 'halMemAlloc'))") == ["False"]


@pytest.mark.parametrize(
    ("visible", "logical"),
    [
        ("4,5", "4 5"),
        ("1,x,3", "1"),
        ("1,2x", "1"),
        ("2,8,3", "2"),
        ("5,4", "none"),
        ("4,4", "none"),
        ("", "none"),
    ],
)
def test_visible_devices_are_parsed_at_first_use(visible: str, logical: str) -> None:
    script = f"""
        os.environ["ASCEND_RT_VISIBLE_DEVICES"] = {visible!r}
        try:
            kept = [empty(1, device) for device in range(device_count())]
            print(*[name for name, books in counters()["driver"].items() if books["live"]])
        except Error:
            print("none")
    """
    assert lines(script) == [logical]


def test_pool_events_carry_the_user_id_and_the_running_total() -> None:
    script = "a = empty(1, 1); b = empty(MiB, 1); del b; empty_cache(); print('emptied'); del a"
    seen = lines(script, LD_PRELOAD=SPY, ASCEND_RT_VISIBLE_DEVICES="4,5")
    assert seen == [
        f"alloc {2 * MiB} 0x2100000000924405 = 0",
        "init 5 6 6",
        *["domain ptaCaching", f"heap {2 * MiB} on 1", "region 512 on 1"],
        f"alloc {20 * MiB} 0x2100000000924405 = 0",
        *["domain ptaCaching", f"heap {22 * MiB} on 1", f"region {MiB + 512} on 1"],
        *["domain ptaCaching", f"heap {22 * MiB} on 1", "unregister pointer"],
        "emptied",
        *["domain ptaCaching", f"heap {2 * MiB} on 1", "unregister pointer"],
    ]


@pytest.mark.parametrize(
    ("preload", "opens"),
    [
        ("{dir}/libascend_kernel_hook.so", True),
        (":libm.so.6:{dir}/libascend_kernel_hook.so", True),
        ("{dir}/link_to_hook.so", True),
        ("{dir}/other.so", False),
        ("{dir}/link_to_other_libascend_kernel_hook.so", False),
        ("libascend_kernel_hook.so", False),
        ("{dir}/libascend_kernel_hook.so libm.so.6", False),
    ],
)
def test_the_name_of_the_preloaded_file_gates_pool_events(
    tmp_path: Path, preload: str, opens: bool
) -> None:
    shutil.copy(SPY, tmp_path / "libascend_kernel_hook.so")
    shutil.copy(SPY, tmp_path / "other.so")
    (tmp_path / "link_to_hook.so").symlink_to("libascend_kernel_hook.so")
    (tmp_path / "link_to_other_libascend_kernel_hook.so").symlink_to("other.so")
    seen = lines("empty(1)", LD_PRELOAD=preload.format(dir=tmp_path), LD_LIBRARY_PATH=tmp_path)
    assert seen[0].startswith("alloc")
    assert ("region 512 on 0" in seen) == opens


def test_pool_events_need_the_client_in_the_home(tmp_path: Path) -> None:
    seen = lines("empty(1)", LD_PRELOAD=SPY, ASCEND_HOME_PATH=tmp_path)
    assert [line.split()[0] for line in seen] == ["alloc"]


def test_writing_a_pool_regions_handle_crashes() -> None:
    script = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); empty(1)"
    assert python(script, LD_PRELOAD=SPY, SPY="careless").returncode == -signal.SIGSEGV


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"MSTX_INJECTION_PATH": SPY}, ["init 5 6 6", "mark a"]),
        ({"LD_PRELOAD": SPY, "SIMNPU_MSTX": "8.1"}, ["init 4 6 5", "mark a"]),
        ({"LD_PRELOAD": SPY, "MSTX_INJECTION_PATH": "/missing.so"}, ["init 5 6 6", "mark a"]),
        ({"LD_PRELOAD": SPY, "MSTX_INJECTION_PATH": "libm.so.6"}, []),
        ({"LD_PRELOAD": SPY, "SPY": "fail"}, ["init 5 6 6"]),
    ],
)
def test_the_handshake_finds_the_tool(variables: dict[str, object], expected: list[str]) -> None:
    assert lines("mstx.mark('a'); assert mstx.range_start('b') == 0", **variables) == expected


def test_atb_shakes_hands_itself_and_unregisters_by_handle() -> None:
    script = """
        mstx.mark("first client")
        with atb.Operation(empty(8192, 2)) as op, op.kernel([(0, 100), (512, 1024), (512, 1024)]):
            books = counters()["atb"]["2"]
            print(books["used"], books["heap"], books["regions"], books["allocs"])
        print(counters()["atb"]["2"]["used"])
    """
    assert lines(script, MSTX_INJECTION_PATH=SPY) == [
        *["init 5 6 6", "mark first client"],
        *["init 5 6 6", "domain atb", "heap 8192 on 2"],
        *["region 512 on 2", "region 1024 on 2", "region 1024 on 2"],
        "1536 8192 3 2",
        *["unregister handle 1", "unregister handle 2", "unregister handle 3", "heap end"],
        "0",
    ]


ON_A_NEW_THREAD = """
    import threading
    workspace = empty(4096)
    def operate():
        with atb.Operation(workspace, set_device=False) as op, op.kernel([(0, 512)]):
            pass
    thread = threading.Thread(target=operate)
"""


def test_atb_without_a_context_sends_a_heap_but_no_regions() -> None:
    seen = lines(ON_A_NEW_THREAD + "    thread.start(); thread.join()", MSTX_INJECTION_PATH=SPY)
    assert seen[2:] == [f"heap 4096 on {0xFFFFFFFF}", "heap end"]


def test_a_refused_heap_silences_atb_on_that_thread_only() -> None:
    script = ON_A_NEW_THREAD + "    operate(); operate(); thread.start(); thread.join()"
    seen = lines(script, MSTX_INJECTION_PATH=SPY, SPY="refuse")
    assert seen[2:] == ["heap 4096 on 0", f"heap 4096 on {0xFFFFFFFF}"]


def driver_calls(script: str, **variables: object) -> list[str]:
    return lines(script, LD_PRELOAD=SPY, ASCEND_HOME_PATH="/missing", **variables)


def test_expandable_pieces_are_all_created_before_any_is_mapped() -> None:
    seen = driver_calls("empty(30 * MiB); empty_cache()", PYTORCH_NPU_ALLOC_CONF=EXPANDABLE)
    unmap_and_release = ["unmap {", "retain", "release", "}", "release"]
    assert seen == 2 * [f"create {20 * MiB} on 0 = 0"] + 2 * ["map"] + 2 * unmap_and_release


@pytest.mark.parametrize("request_mib", [60, 600])
def test_expandable_pieces_are_rolled_back_on_failure(request_mib: int) -> None:
    script = f"""
        try:
            empty({request_mib} * MiB)
        except OutOfMemoryError:
            print(counters()["driver"]["0"]["live"], counters()["pool"]["0"]["reserved"])
    """
    seen = driver_calls(script, PYTORCH_NPU_ALLOC_CONF=EXPANDABLE, SIMNPU_CAPACITY="50M")
    attempt = [f"create {20 * MiB} on 0 = {result}" for result in (0, 0, 6)] + 2 * ["release"]
    assert seen == 2 * attempt + ["0 0"]


def test_an_expandable_segment_gives_up_the_pieces_between_live_blocks() -> None:
    script = """
        reserved = lambda: counters()["pool"]["0"]["reserved"] // MiB
        a, b, c = empty(10 * MiB), empty(80 * MiB), empty(20 * MiB)
        hole = b.address
        print(reserved()); del b; empty_cache(); print(reserved())
        print(empty(80 * MiB).address == hole, reserved())
    """
    assert lines(script, PYTORCH_NPU_ALLOC_CONF=EXPANDABLE) == ["120", "60", "True 120"]


def test_a_split_limit_adds_a_third_attempt() -> None:
    script = """
        kept, cached = empty(60 * GiB), [empty(GiB), empty(GiB)]
        del cached
        fail("alloc", 4)
        empty(512 * MiB)
        print(counters()["driver"]["0"]["failures"], counters()["pool"]["0"]["retries"])
    """
    assert lines(script, PYTORCH_NPU_ALLOC_CONF="max_split_size_mb:128") == ["4 1"]


def test_modules_are_counted_apart() -> None:
    script = """
        group = hccl.Group([0, 1])
        acl.malloc_as("GE", 1000, 1)
        print(counters()["driver"]["1"]["modules"])
        group.destroy()
        print(counters()["driver"]["1"]["modules"])
    """
    assert lines(script) == [str({"HCCL": 400 * MiB, "GE": 1000}), str({"GE": 1000})]


def test_processes_share_a_card_until_one_is_killed(tmp_path: Path) -> None:
    script = """
        import signal
        books = lambda: counters()["driver"]["0"]
        hal.alloc(10 * GiB)
        if not (child := os.fork()):
            hal.alloc(40 * GiB)
            print(books()["live"] // GiB, books()["others"] // GiB)
            os.kill(os.getpid(), signal.SIGSTOP)
        os.waitpid(child, os.WUNTRACED)
        try:
            hal.alloc(20 * GiB)
        except OutOfMemoryError:
            print("full", hal.get_info(0)[0] // GiB)
        finally:
            os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        hal.alloc(20 * GiB)
        print(books()["others"])
    """
    seen = lines(script, SIMNPU_STATE=tmp_path / "card", SIMNPU_HIDDEN="1G")
    assert seen == ["40 11", "full 12", "0"]


def test_a_child_forked_from_busy_threads_starts_empty_and_works() -> None:
    script = """
        import threading
        def churn():
            while not done:
                empty(MiB), hal.free(hal.alloc(MiB)), empty_cache()
        done, inherited = False, empty(GiB)
        threads = [threading.Thread(target=churn) for _ in range(3)]
        for thread in threads:
            thread.start()
        statuses = set()
        for _ in range(30):
            if not (child := os.fork()):
                own = empty(1)
                del inherited
                os._exit(counters()["driver"]["0"]["live"] != 2 * MiB)
            statuses.add(os.waitpid(child, 0)[1])
        done = True
        print(statuses)
    """
    assert lines(script) == ["{0}"]


def test_a_bad_setting_is_named() -> None:
    job = python("empty(1)", SIMNPU_CAPACITY="64GB")
    assert job.returncode == 2
    assert "SIMNPU_CAPACITY=64GB" in job.stderr


@pytest.mark.parametrize("conf", ["", EXPANDABLE, "max_split_size_mb:20"])
def test_the_books_balance_after_the_stress_program(conf: str) -> None:
    job = run(BUILD / "tests/sim_stress", 7, 5000, PYTORCH_NPU_ALLOC_CONF=conf)
    assert job.returncode == 0, job.stderr
    books = json.loads(job.stdout)
    assert sorted(books["pool"]) == ["0", "1"]
    for device, pool in books["pool"].items():
        driver = books["driver"][device]
        assert 0 < pool["used"] <= pool["reserved"] <= driver["modules"]["APP"]
        assert 0 < pool["allocs"] - pool["frees"] < 512 < pool["frees"]
        assert sum(driver["modules"].values()) == driver["live"] <= driver["charged"]


def test_the_demo_survives_one_failure_and_dies_of_the_next_after_a_move(tmp_path: Path) -> None:
    moved = tmp_path / "else where"
    for part in ("sim", "examples"):
        shutil.copytree(SIM.parent / part, moved / part)
    script = f"""
        import atexit, runpy, sys
        atexit.register(lambda: print(*map(counters()["pool"]["0"].get, ("retries", "ooms"))))
        libraries = [line for line in open("/proc/self/maps") if "sim/lib64" in line]
        print(*{{{str(moved)!r} in line for line in libraries}})
        sys.argv[1:] = ["--seconds", "0"]
        runpy.run_path({str(moved / "examples/llm_server.py")!r}, run_name="__main__")
    """
    job = python(script, ASCEND_HOME_PATH=moved / "sim", PYTHONPATH=moved / "sim/site-packages")
    assert job.returncode == 1
    assert "simnpu.OutOfMemoryError: NPU out of memory: npu:0" in job.stderr
    first, *_, last = job.stdout.splitlines()
    assert (first, last) == ("True", "2 1")


@pytest.mark.parametrize("export", ["export_handle", "export_handle_v2"])
def test_exported_memory_lives_until_its_last_importer_lets_go(export: str) -> None:
    script = f"""
        def show():
            first, second = (counters()["driver"][name] for name in "01")
            print(first["live"], first["others"], second["live"], second["imported"])
        made = hal.create(4 * MiB)
        share = hal.{export}(made)
        handle = hal.import_handle(share, 1)
        assert handle != made and hal.import_handle(share, 1) == handle
        show(), hal.release(made), show(), hal.release(handle), show(), hal.release(handle), show()
        try:
            hal.import_handle(share, 1)
        except Error as error:
            print(error.code)
    """
    orphaned = f"0 {4 * MiB} 0 {4 * MiB}"
    assert lines(script) == [f"{4 * MiB} 0 0 {4 * MiB}", orphaned, orphaned, "0 0 0 0", "4"]


def test_exported_memory_outlives_an_exporter_that_is_killed(tmp_path: Path) -> None:
    script = """
        import signal
        read_end, write_end = os.pipe()
        child = os.fork()
        if not child:
            hal.alloc(GiB)
            os.write(write_end, hal.export_handle_v2(hal.create(4 * MiB)))
            signal.pause()
        handle = hal.import_handle(os.read(read_end, 128))
        print(counters()["driver"]["0"]["others"])
        os.kill(child, signal.SIGKILL), os.wait()
        print(counters()["driver"]["0"]["others"])
        hal.release(handle)
        print(counters()["driver"]["0"]["others"])
    """
    assert lines(script, SIMNPU_STATE=tmp_path / "state") == [str(GiB + 4 * MiB), str(4 * MiB), "0"]


def test_managed_and_registered_memory_take_nothing_from_a_device_or_the_host() -> None:
    script = """
        hal.alloc(MiB, space=hal.SVM), hal.alloc(MiB, space=hal.UVM)
        acl.host_register(0x10000, 8192), hal.host_register(0x20000, 4096)
        books = counters()
        print(books["managed"]["live"], books["driver"]["0"]["live"], books["host"]["live"])
        print(books["host"]["registered"], hal.usage())
        acl.host_unregister(0x10000), hal.host_unregister(0x20000)
        print(counters()["host"]["registered"])
    """
    assert lines(script) == [f"{2 * MiB} 0 0", "12288 {}", "0"]


@pytest.mark.parametrize(
    ("driver", "works"), [("", "alloc create usage"), ("old", "alloc create"), ("oldest", "alloc")]
)
def test_older_drivers_lack_functions(driver: str, works: str) -> None:
    script = """
        for call, argument in (hal.alloc, 1), (hal.create, 2 * MiB), (hal.usage, 0):
            try:
                call(argument)
                print(call.__name__)
            except Error as error:
                assert error.code == 0xFFFE
    """
    assert lines(script, SIMNPU_DRIVER=driver) == works.split()


@pytest.mark.parametrize(
    ("script", "events"),
    [
        (
            "p = pools.Workspace(); p.malloc(1); p.free(); p.malloc(3 * MiB); p.empty_cache()",
            "heap 2, region 2, unregister, heap 0, heap 4, region 4, heap 0",
        ),
        (
            "p = pools.Workspace(legacy=True); p.malloc(1); p.free(); p.malloc(3 * MiB)",
            "region 2, unregister, region 4",
        ),
        (
            "p = pools.LegacyCaching(); p.free(p.malloc(MiB - 32))",
            "heap 20, region 1, heap 20, unregister",
        ),
        (
            "p = pools.MindSpore(); p.free(p.malloc(MiB))",
            "region 1, heap 1024, unregister, heap 1024",
        ),
    ],
)
def test_other_pools_send_their_events_in_their_own_order(script: str, events: str) -> None:
    seen = [line.split() for line in lines(script, LD_PRELOAD=SPY)]
    assert events.split(", ") == [
        kind if kind == "unregister" else f"{kind} {int(size) // MiB}"
        for kind, size, *_ in seen
        if kind in ("heap", "region", "unregister")
    ]


def test_sleep_gives_back_the_pages_and_not_the_tensors() -> None:
    script = """
        def show():
            books = counters()
            print(pool.used >> 20, books["driver"]["0"]["live"] >> 20, books["host"]["live"] >> 20)
        pool = vllm.Sleeper()
        weights, cache = pool.malloc(4 * MiB), pool.malloc(8 * MiB)
        show(), pool.sleep(offload=(weights,)), show(), pool.wake_up(), show()
    """
    assert lines(script) == ["12 12 0", "12 0 4", "12 12 0"]
