"""The hook stands in for dlsym, which must mean what it did."""

import shutil
import subprocess
import sys

import pytest
from gpu.simulated import LIBRARIES, simulate, write_job
from harness import BUILD, HOOK, device

PROGRAMS = BUILD / "tests/cuda"
PLAIN, LINKED = PROGRAMS / "libplain.so", PROGRAMS / "liblinked.so"


@pytest.mark.parametrize(
    ("preloads", "opens"),
    [
        (0, []),
        (2, [PLAIN]),
        (0, [LINKED, PLAIN]),
        (1, [f"+{LINKED}", PLAIN]),
        (0, [LIBRARIES / "libcuda.so.1", PLAIN]),
    ],
    ids=["alone", "preloads", "local", "global", "driver"],
)
def test_every_scope_finds_what_it_finds_with_no_memtop(memtop, preloads, opens):
    simulate(memtop)
    copies = [shutil.copy(PLAIN, memtop.directory / f"lib{i}.so") for i in range(preloads)]
    preload = ":".join(map(str, copies))
    command = [PROGRAMS / "lookups", *opens, *copies]
    bare = memtop.run_bare(command, env={"LD_PRELOAD": preload})
    assert bare.returncode == 0
    assert "program default cuMemFree_v2: nothing, undefined symbol: cuMemFree_v2" in bare.stdout
    for options in [], ["--heap"]:
        assert memtop.record(command, *options, env={"LD_PRELOAD": preload}).stdout == bare.stdout
    assert memtop.run_bare(command, env={"LD_PRELOAD": f"{HOOK}:{preload}"}).stdout == bare.stdout


def test_python_finds_no_driver_where_there_is_none(memtop):
    source = "import ctypes\ntell([hasattr(ctypes.CDLL(None), n) for n in ('cuMemCreate', 'open')])"
    assert memtop.record(source).told == [[False, True]]


def test_another_tool_that_stands_in_for_dlsym_keeps_its_say(memtop):
    simulate(memtop)
    source = """
        cudart.cudaSetDevice(0)
        address = ctypes.c_void_p()
        tell([simgpu.driver.cuMemAlloc_v2(ctypes.byref(address), size) for size in (1000, GiB)])
    """
    # In the job alone: a memtop that is built with a sanitizer cannot start under it.
    wrapper = ["sh", "-c", 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"', PROGRAMS / "librival.so"]
    recording = memtop.record([*wrapper, sys.executable, write_job(memtop, source)])
    assert recording.told == [[0, 2]]
    card = device(recording.at("exit"), "cuda:0")
    assert (card["driver"]["live"], card["driver"]["allocs"]) == (1000, 1)


def test_a_variable_with_a_functions_name_stays_a_variable(memtop):
    library = memtop.directory / "libloader.so"
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=b"long cuMemMap = 42;", check=True)
    source = (
        f"import ctypes\ntell(ctypes.c_long.in_dll(ctypes.CDLL('{library}'), 'cuMemMap').value)"
    )
    assert memtop.record(source).told == [42]


LOADER = b"""
    #include <dlfcn.h>
    int (*cuInit)(unsigned), (*cuMemHostAlloc)(void **, long, unsigned), (*cuMemFreeHost)(void *);
    void *const listed[] = { &cuMemFreeHost };

    int load_and_use(void) {
        void *driver = dlopen("libcuda.so.1", RTLD_NOW), *kept, *freed;

        cuInit = dlsym(driver, "cuInit");
        cuMemHostAlloc = dlsym(driver, "cuMemHostAlloc");
        *(void *volatile *)((void *const volatile *)listed)[0] = dlsym(driver, "cuMemFreeHost");
        return cuInit(0) || cuMemHostAlloc(&kept, 4096, 0) || cuMemHostAlloc(&freed, 8192, 0) ||
            cuMemFreeHost(freed);
    }
"""


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-Wl,-z,relro,-z,now"]])
def test_a_library_may_keep_each_function_in_a_variable_of_its_name(memtop, flags):
    simulate(memtop)
    library = memtop.directory / "libloader.so"
    command = ["cc", *flags, "-shared", "-fPIC", "-x", "c", "-", "-o", library, "-ldl"]
    subprocess.run(command, input=LOADER, check=True)
    source = f"cudart.cudaFree(None)\ntell(ctypes.CDLL('{library}').load_and_use())"
    recording = memtop.record([sys.executable, write_job(memtop, source)])
    assert recording.told == [0]
    assert device(recording.at("exit"), "host")["pools"]["pinned"]["used"] == 4096


def test_a_newer_runtime_is_watched_where_the_function_is_the_same(memtop):
    simulate(memtop, SIMGPU_VERSION=15000)
    source = """
        cudart.cudaSetDevice(0)
        found, address = ctypes.c_void_p(), ctypes.c_void_p()
        simgpu.driver.cuGetProcAddress_v2(b"cuMemAlloc", ctypes.byref(found), 15000, None, None)
        kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t)
        assert kind(found.value)(ctypes.byref(address), 1000) == 0
    """
    report = memtop.record([sys.executable, write_job(memtop, source)]).at("exit")
    assert device(report, "cuda:0")["driver"]["live"] == 1000


def test_another_tool_keeps_nvtx(memtop):
    simulate(memtop)
    source = "malloc(MiB)\ntell(os.environ['NVTX_INJECTION64_PATH'])"
    command = [sys.executable, write_job(memtop, source)]
    recording = memtop.record(command, env={"NVTX_INJECTION64_PATH": "/opt/profiler.so"})
    assert recording.told == ["/opt/profiler.so"]
    assert "Another tool owns NVTX_INJECTION64_PATH" in recording.stderr
    alone = memtop.record(command)
    assert (alone.told, "Another tool" in alone.stderr) == ([str(HOOK)], False)
