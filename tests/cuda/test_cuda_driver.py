"""The CUDA driver's layer, against the simulated driver's own books."""

import json
import shutil
import subprocess
import sys

import pytest
from gpu.simulated import simulate, write_job
from harness import BUILD, GiB, MiB, device, stacks, wait_for

PROGRAMS = BUILD / "tests/cuda"

DRIVER = """\
import memtop
from ctypes import byref, c_size_t, c_uint64, c_void_p

driver = simgpu.driver

def call(name, *arguments):
    error = getattr(driver, name)(*arguments)
    assert error == 0, (name, error)

def use(ordinal):
    context = c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), ordinal)
    call("cuCtxSetCurrent", context)

def alloc(size, name="cuMemAlloc_v2", *more):
    "The address, or None if there is no room."
    address = c_uint64()
    getattr(driver, name)(byref(address), c_size_t(size), *more)
    return address if address else None

def properties(ordinal=0, shared_as=0):
    return (ctypes.c_int * 8)(1, shared_as, 1, ordinal)

def mapped(handle, size):
    address = c_uint64()
    call("cuMemAddressReserve", byref(address), c_size_t(size), None, None, None)
    call("cuMemMap", address, c_size_t(size), None, handle, None)
    return address

def child(*arguments, **variables):
    "Runs this script again."
    import subprocess
    command = [sys.executable, __file__, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env={**os.environ, **variables}, **pipes)

"""


def job(memtop, source, **variables):
    simulate(memtop, **variables)
    return [sys.executable, write_job(memtop, source, DRIVER)]


def held(report):
    """What the job holds of each card."""
    cards = (each for each in report["devices"] if each["id"] != "host")
    return {each["id"]: each["driver"]["live"] for each in cards if each["driver"]["live"]}


def pool(report, name, where="cuda:0"):
    found = [each["pools"] for each in report["devices"] if each["id"] == where]
    return (found[0] if found else {}).get(name, {"used": 0, "reserved": 0})


@pytest.mark.parametrize(
    "route",
    ["linked", "dlsym", "per_thread"]
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("default", "first", "second")],
)
def test_every_kind_of_memory_by_every_route(memtop, route):
    simulate(memtop)
    tour = memtop.record([PROGRAMS / "tour", route])
    assert len(tour.told) == 16
    for name, expected in tour.told:
        report = tour.at(f"mark:{name}")
        seen = {
            "driver": device(report, "cuda:0")["driver"]["live"],
            "used": pool(report, "async")["used"],
            "reserved": pool(report, "async")["reserved"],
            "pinned": pool(report, "pinned", "host")["used"],
            "managed": sum(each["live"] for each in stacks(report, "managed")),
        }
        assert (name, seen) == (name, expected)
        assert {each["module"] for each in stacks(report, "pinned")} <= {"APP"}
    assert (report["ooms"], report["job"]["lost_events"]) == ([], 0)


def test_the_tour_is_the_same_with_no_memtop_and_with_no_stacks(memtop):
    simulate(memtop)
    bare = memtop.run_bare([PROGRAMS / "tour", "second"])
    tour = memtop.record([PROGRAMS / "tour", "second"], "--stacks", "none", "--heap")
    assert (bare.returncode, bare.stdout.split("threads")[0]) == (
        0,
        tour.stdout.split("threads")[0],
    )
    assert list(device(tour.at("mark:arrays"), "cuda:0")["modules"]) == ["APP"]


def test_a_cache_of_the_drivers_is_no_part_of_the_peak(memtop):
    source = """
        use(0)
        call("cuMemFreeAsync", alloc(GiB + 1, "cuMemAllocAsync", None), None)
        alloc(MiB)
        tell(simgpu.counters()["pool_reserved"])
    """
    recording = memtop.record(job(memtop, source))
    at_peak = pool(recording.at("peak"), "async")
    assert (at_peak["used"], at_peak["reserved"]) == (GiB + 1, recording.told[0])


def test_memory_is_filed_under_the_library_that_asked(memtop):
    paths = {
        "libnccl.so.2": "NCCL",
        "libcublasLt.so.13": "cuBLAS",
        "cupy_backends/cuda/api/runtime.so": "CuPy",
        "libcudnn_and_more/libmine.so": "APP",
    }
    for path in paths:
        (memtop.directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROGRAMS / "libasker.so", memtop.directory / path)
    source = f"""
        for number, path in enumerate({list(paths)}, 1):
            assert ctypes.CDLL("./" + path).take(c_size_t(number * MiB)) == 0
    """
    for options in [], ["--paused"]:
        card = device(memtop.record(job(memtop, source), *options).report(), "cuda:0")
        seen = {name: module["live"] for name, module in card["modules"].items()}
        assert seen == {name: number * MiB for number, name in enumerate(paths.values(), 1)}
    assert card["owners"]["communication"] == MiB


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"CUDA_VISIBLE_DEVICES": "3,1"}, ["cuda:3", "cuda:1"]),
        ({"CUDA_VISIBLE_DEVICES": "0,1", "SIMGPU_FASTEST": 2}, ["cuda:2", "cuda:0"]),
        ({"SIMGPU_FASTEST": 2, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, ["cuda:0", "cuda:1"]),
        ({"CUDA_VISIBLE_DEVICES": "3,1", "SIMGPU_NVML_INIT_ERROR": 9}, ["cuda:3", "cuda:1"]),
        ({"CUDA_VISIBLE_DEVICES": "3,1", "SIMGPU_MIG": 1}, ["cuda:0.3", "cuda:0.1"]),
    ],
)
def test_cards_have_nvmls_numbers(memtop, variables, names):
    source = """
        use(0)
        alloc(MiB)
        alloc(4 * MiB, "cuMemCreate", properties(1), None)
    """
    command = job(memtop, source, **variables)
    assert held(memtop.record(command).at("exit")) == {names[0]: MiB, names[1]: 4 * MiB}
    chosen = memtop.record(command, "--devices", names[1].replace("cuda", "GPU"))
    assert held(chosen.at("exit")) == {names[1]: 4 * MiB}


@pytest.mark.parametrize("way", ["uuid", "uuid with no NVML", "confined"])
def test_ranks_agree_on_which_card_is_which(memtop, way):
    source = f"""
        if sys.argv[1:]:
            use(0)
            alloc(int(sys.argv[1]) * MiB)
            sys.exit(pause())
        ranks = []
        for size, card in (1, 0), (2, 1), (4, 1):
            if {way!r} == "confined":
                ranks.append(child(size, SIMGPU_CONFINED=str(card)))
            else:
                ranks.append(child(size, CUDA_VISIBLE_DEVICES=simgpu.uuid(card)[:20]))
            ranks[-1].stdout.readline()
        memtop.snapshot("all")
        for rank in ranks:
            rank.communicate()
    """
    command = job(memtop, source, SIMGPU_NVML_INIT_ERROR=9 * ("NVML" in way))
    assert held(memtop.record(command).at("mark:all")) == {"cuda:0": MiB, "cuda:1": 6 * MiB}


def test_no_context_is_made_to_ask_about_a_card(memtop):
    source = """
        call("cuInit", 0)
        alloc(2 * MiB, "cuMemCreate", properties(1), None)
        memtop.snapshot("with no context")
        use(0)
        assert not alloc(900 * GiB, "cuMemCreate", properties(1), None)
        memtop.snapshot("with another card's")
        tell(simgpu.counters(1)["context"])
    """
    recording = memtop.record(job(memtop, source, SIMGPU_NVML_INIT_ERROR=9))
    card = device(recording.report(), "cuda:1")
    assert (recording.told, card["driver"]["live"], card["capacity"]) == ([0], 2 * MiB, None)


@pytest.mark.parametrize("way", ["ipc", "fabric", "descriptor"])
def test_shared_memory_counts_once(memtop, way):
    source = f"""
        class Share(ctypes.Structure):
            _fields_ = [("words", c_uint64 * 8)]
        way, kind, size = {way!r}, {8 if way == "fabric" else 1}, 64 * MiB
        use(0)
        if sys.argv[1:]:
            share, handle = Share.from_buffer_copy(bytes.fromhex(sys.argv[1])), c_uint64()
            if way == "ipc":
                call("cuIpcOpenMemHandle_v2", byref(handle), share, 1)
            else:
                if way == "descriptor":
                    number = os.open(f"/proc/{{os.getppid()}}/fd/{{share.words[0]}}", os.O_RDWR)
                given = byref(share) if way == "fabric" else c_void_p(number)
                call("cuMemImportFromShareableHandle", byref(handle), given, kind)
                address = mapped(handle, size)
            memtop.snapshot("shared")
            if way != "ipc":
                call("cuMemUnmap", address, c_size_t(size))
            call("cuIpcCloseMemHandle" if way == "ipc" else "cuMemRelease", handle)
            sys.exit(memtop.snapshot("closed"))
        share = Share()
        if way == "ipc":
            call("cuIpcGetMemHandle", byref(share), alloc(size))
        else:
            handle = alloc(size, "cuMemCreate", properties(0, kind), None)
            call("cuMemExportToShareableHandle", byref(share), handle, kind, None)
        assert child(bytes(share).hex()).wait() == 0
    """
    recording = memtop.record(job(memtop, source, SIMGPU_STATE=memtop.directory / "cards"))
    for name, imported in ("shared", [64 * MiB]), ("closed", []):
        report = recording.at(f"mark:{name}")
        assert held(report) == {"cuda:0": 64 * MiB}
        assert [each["live"] for each in stacks(report, "imported")] == imported


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ('"cuMemAlloc_v2"', "cuMemAlloc"),
        ('"cuMemAllocAsync", None', "cuMemAllocAsync"),
        ('"cuMemCreate", properties(), None', "cuMemCreate"),
    ],
)
def test_a_refusal_is_one_incident_with_the_calls_name(memtop, arguments, name):
    source = f"""
        use(0)
        alloc(50 * GiB, {arguments})
        for attempt in range(3):
            assert not alloc(40 * GiB, {arguments})
        tell(simgpu.counters()["free"])
    """
    recording = memtop.record(job(memtop, source))
    report = recording.report()
    (oom,) = report["ooms"]
    assert (oom["requested"], oom["failures"], oom["recovered"]) == (40 * GiB, 3, False)
    assert oom["native"][0]["function"] == name
    assert device(report, "cuda:0")["free"] == recording.told[0]
    assert f"CUDA_ERROR_OUT_OF_MEMORY from {name}." in recording.text()


def test_what_is_left_at_exit_outlasts_the_runtimes_tidying(memtop):
    source = """
        libc = ctypes.CDLL(None)
        use(0)
        libc.__cxa_atexit(driver.cuDevicePrimaryCtxReset_v2, None, None)
        alloc(MiB)
    """
    assert held(memtop.record(job(memtop, source)).at("exit")) == {"cuda:0": MiB}


@pytest.mark.parametrize("options", [["--ops"], []])
def test_launches_are_told_with_name_and_stream_under_ops(memtop, options):
    source = """
        use(1)
        module, function, kernel, stream, graph = (c_void_p() for _ in range(5))
        call("cuModuleLoadData", byref(module), b"image")
        call("cuModuleGetFunction", byref(function), module, b"add")
        call("cuLibraryGetKernel", byref(kernel), module, b"scale")
        call("cuStreamCreate", byref(stream), 0)
        shape = (1, 1, 1, 1, 1, 1, 0)
        call("cuLaunchKernel", function, *shape, stream, None, None)
        call("cuLaunchKernel_ptsz", kernel, *shape, None, None, None)
        call("cuLaunchCooperativeKernel", function, *shape, None, None)
        one = 1 << 32 | 1
        call("cuLaunchKernelEx", (c_uint64 * 7)(one, one, one, 0, stream.value), kernel, None, None)
        call("cuStreamBeginCapture_v2", stream, 0)
        call("cuLaunchKernel", function, *shape, stream, None, None)
        call("cuStreamEndCapture", stream, byref(graph))
        call("cuGraphLaunch", graph, stream)
        alloc(MiB)
        tell(stream.value)
    """
    recording = memtop.record(job(memtop, source), *options)
    with recording.path.open("rb") as file:
        lines = subprocess.check_output([BUILD / "tests/ops/records"], stdin=file).splitlines()
    launches = [each for each in map(json.loads, lines) if each["type"] == "launch"]
    (stream,) = recording.told
    expected = [("add", stream), ("scale", 2), ("add", 0), ("scale", stream), ("(graph)", stream)]
    assert [(each["text"], each["addr"]) for each in launches] == (expected if options else [])


@pytest.mark.parametrize(
    ("devices", "expected"), [("1-2", [1, 2]), ("cuda:0,gpu 3", [0, 3]), ("npu:1", [])]
)
def test_cards_are_chosen_as_people_type_them(memtop, devices, expected):
    source = """
        for ordinal in range(4):
            use(ordinal)
            alloc(MiB)
            alloc(MiB, "cuMemAllocAsync", None)
    """
    recording = memtop.record(job(memtop, source), "--devices", devices)
    assert list(held(recording.at("exit"))) == [f"cuda:{index}" for index in expected]
    assert ("nvidia-smi's numbers" in recording.stderr) == (not expected)


def test_a_late_viewer_sees_a_pool_that_is_destroyed_with_a_block_in_it(memtop):
    source = """
        use(0)
        pool, asked = c_void_p(), (ctypes.c_int * 22)(1, 0, 1, 0)
        call("cuMemPoolCreate", byref(pool), asked)
        block = alloc(100 * MiB, "cuMemAllocFromPoolAsync", pool, None)
        reserved = simgpu.counters()["pool_reserved"]
        call("cuMemPoolDestroy", pool)
        pause(reserved)
        call("cuMemFreeAsync", block, None)
        pause(0)
    """
    running = memtop.start(job(memtop, source), "--name", "late")
    for used in 100 * MiB, 0:
        reserved = running.hear()

        def agrees(expected=(used, reserved, reserved)):
            report = memtop.report("late")
            seen = pool(report, "async")
            return (seen["used"], seen["reserved"], sum(held(report).values())) == expected

        wait_for(agrees)
        running.resume()


def test_a_refusal_of_pinned_memory_is_in_cudas_words(memtop):
    source = """
        use(0)
        assert not alloc(1 << 48, "cuMemHostAlloc", 0)
    """
    recording = memtop.record(job(memtop, source))
    assert "CUDA_ERROR_OUT_OF_MEMORY from cuMemHostAlloc" in recording.text()
    assert [each["device"] for each in recording.report()["ooms"]] == ["host"]


def test_a_bare_number_names_a_gpu_in_an_instant_and_in_a_limit(memtop):
    script = """
        use(0)
        call("cuMemFree_v2", alloc(8 * MiB))
        use(1)
        alloc(2 * MiB)
    """
    run = memtop.record(job(memtop, script))
    assert held(run.at("peak:1")) == {"cuda:1": 2 * MiB}
    assert memtop.run("check", "--max-peak", "1=4M", run.path).returncode == 0
    over = memtop.run("check", "--max-peak", "0=4M", run.path)
    assert over.returncode == 1 and "cuda:0 peaked at 8.0 MiB" in over.stdout
