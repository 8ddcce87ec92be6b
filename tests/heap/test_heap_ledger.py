"""The host's ledger explains RSS, and counts nothing twice."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import EXPANDABLE, ROOT, MiB, device, needed
from heap_tools import ALLOCATORS, LIBC, Terminal, beneath, preloaded, slow, surveyed

SLACK = 12 * MiB  # for the interpreter's own


def kernels(pid, field):
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return int(re.search(rf"^{field}: +(\d+) kB", text, re.M)[1]) * 1024


def about(size, slack=SLACK):
    return pytest.approx(size + slack / 2, abs=slack / 2)


@pytest.mark.parametrize("mode", [slow("--heap=all"), "--heap=sampled"])
def test_each_kind_of_page_is_in_its_own_row(memtop, mode):
    source = """
    import platform
    block, untouched = written(40 * MiB), libc.malloc(500 * MiB)
    mapping = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE)
    mapping.write(b"x" * (24 * MiB))
    sum(mapping[at] for at in range(512 * MiB, 600 * MiB, 4096))  # the kernel's zero page
    call = {"x86_64": 9, "aarch64": 222}[platform.machine()]
    raw = libc.syscall(*map(ctypes.c_long, (call, 0, 64 * MiB, 3, 0x22, -1, 0)))
    ctypes.memset(raw, 1, 64 * MiB)
    buffer = ctypes.memset(acl.malloc_host(16 * MiB), 1, 16 * MiB)
    shared = os.memfd_create("data")
    os.ftruncate(shared, 32 * MiB)
    shared = mmap.mmap(shared, 0)
    shared.write(b"x" * (32 * MiB))
    libc.malloc_trim(0)
    pause(os.getpid())
    """
    pid = memtop.start(LIBC + source, mode).hear()
    host = surveyed(
        memtop, lambda parts: parts["shared_memory"] >= 32 * MiB > parts["held_by_malloc"]
    )
    parts, pools = host["resident"], host["pools"]
    assert sum(parts.values()) == host["rss"] == pytest.approx(kernels(pid, "Rss"), abs=2 * MiB)
    assert (parts["heap"], pools["heap"]["used"]) == (about(40 * MiB), about(540 * MiB))
    assert (parts["mmap"], pools["mmap"]["used"]) == (about(24 * MiB), about(1024 * MiB))
    assert parts["pinned"] == pools["pinned"]["used"] == 16 * MiB
    assert (parts["unexplained"], parts["shared_memory"]) == (about(64 * MiB), about(32 * MiB))
    of_files = kernels(pid, "Rss") - kernels(pid, "Anonymous") - 32 * MiB
    assert parts["files"] + parts["memtop"] == pytest.approx(of_files, abs=4 * MiB)


FRAGMENTS = """
    def fragment():
        blocks = [written(8000) for _ in range(12000)]
        for block in blocks:
            if block != blocks[-1]:
                libc.free(block)
"""
KEEPS_PAGES = {"MALLOC_CONF": "dirty_decay_ms:-1", "MIMALLOC_DECOMMIT_DELAY": 10**7}


@pytest.mark.parametrize("heap", ["glibc", *map(slow, ["a thread's in glibc", *ALLOCATORS[1:]])])
def test_what_was_freed_and_not_given_back_is_held_by_malloc(memtop, heap):
    source = f"""
    thread = threading.Thread(target=fragment)
    (thread.start(), thread.join()) if {"thread" in heap} else fragment()
    pause()
    libc.malloc_trim(0)
    pause()
    """
    env = {**preloaded(heap), **KEEPS_PAGES}
    job = memtop.start(LIBC + FRAGMENTS + source, "--heap=all", env=env)
    job.hear()
    parts = surveyed(memtop, lambda parts: parts["held_by_malloc"] > 80 * MiB)["resident"]
    assert max(parts["heap"], parts["mmap"], parts["unexplained"]) < SLACK
    job.resume()
    if "glibc" in heap:
        surveyed(memtop, lambda parts: parts["held_by_malloc"] < SLACK)


@pytest.mark.slow
def test_pages_that_processes_share_count_once(memtop):
    source = """
    block, shared = written(64 * MiB), mmap.mmap(-1, 32 * MiB)
    shared.write(b"x" * (32 * MiB))
    Path = __import__("pathlib").Path
    Path("data").write_bytes(b"x" * (48 * MiB))
    data = mmap.mmap(os.open("data", os.O_RDONLY), 0, prot=mmap.PROT_READ)
    libc.malloc_trim(0)
    pids, (done, say_done) = [os.getpid()], os.pipe()
    for number in range(2):
        pids.append(os.fork())
        data.find(b"y", 0), shared.find(b"y", 0)
        if not pids[-1]:
            ctypes.memset(block, 2, 16 * MiB * number)
            own = written(20 * MiB)
            os.write(say_done, b".")
            signal.pause()
        os.read(done, 1)
    pause(pids)
    """
    pids = memtop.start(LIBC + source, "--heap=all").hear()
    host = surveyed(
        memtop, lambda parts: parts["heap"] >= 104 * MiB and parts["inherited"] >= 16 * MiB
    )
    parts = host["resident"]
    assert host["pools"]["heap"]["used"] == about(104 * MiB)
    assert (parts["mmap"], parts["inherited"]) == (about(32 * MiB), about(16 * MiB))
    assert parts["files"] == about(48 * MiB, 24 * MiB) and parts["shared_memory"] < SLACK
    # PSS is less by what the tests' own Python shares with the job.
    assert host["rss"] - parts["repeated"] == about(sum(kernels(p, "Pss") for p in pids), 16 * MiB)


@pytest.mark.parametrize("holder", ["written(SIZE)", "mapped(SIZE)"])
def test_memory_that_is_pinned_later_counts_once_in_the_peak(memtop, holder):
    source = f"""
    def mapped(size):
        global mapping
        mapping = mmap.mmap(-1, size)
        return ctypes.addressof(ctypes.c_char.from_buffer(mapping))

    SIZE = 64 * MiB
    acl.set_device(0)
    acl.host_register(({holder} + 4095) & -4096, SIZE - 4096)
    os._exit(0)
    """
    recording = memtop.record(LIBC + source, "--heap")
    assert (
        device(recording.report("--at", "exit"), "host")["pools"]["pinned"]["used"]
        == 64 * MiB - 4096
    )
    assert memtop.run("check", "--max-peak", "host=90M", recording.path).returncode == 0


@pytest.mark.slow
def test_a_tensor_is_no_heap_and_a_failed_one_hides_nothing(memtop, tmp_path):
    library = tmp_path / "libc10.so"
    compiler = ["c++", "-shared", "-fPIC", "-pthread", ROOT / "tests/harm/throwing.cc"]
    subprocess.run([*compiler, "-o", library], check=True)
    source = f"""
    def afterwards():
        return libc.malloc(MiB)

    import memtop
    library = ctypes.CDLL("{library}")
    memtop.resume()
    library.throw_through_the_allocator()
    afterwards()
    memtop.pause()
    """
    report = memtop.record(LIBC + source, "--heap=all", "--paused").at("exit")
    assert beneath(report, "throw_through_the_allocator", "torch")["allocs"] == 2
    assert (
        not beneath(report, "Tensor::Tensor(int&)") and beneath(report, "afterwards")["live"] >= MiB
    )


@pytest.mark.slow
def test_real_tensors_are_not_the_heaps_too(memtop):
    source = """
    import torch

    def make():
        return torch.ones(64 * MiB, dtype=torch.uint8), torch.empty(256 * MiB, dtype=torch.uint8)

    def make_small():
        return [torch.ones(2048) for _ in range(4096)]

    torch.ones(1)
    large, small = make(), make_small()
    pause()
    """
    memtop.start([needed("MEMTOP_TEST_TORCH_PYTHON"), memtop.script(source)], "--heap").hear()
    host = surveyed(memtop, lambda parts: parts["tensors"] == about(96 * MiB, MiB))
    assert host["pools"]["torch"]["used"] == 352 * MiB
    report = memtop.report("job.py", "--top", 0)
    assert beneath(report, "make")["live"] + beneath(report, "make_small")["live"] < SLACK
    assert host["resident"]["unexplained"] < host["rss"] / 20


@pytest.mark.parametrize("env", [{}, slow(EXPANDABLE)], ids=["segments", "expandable"])
def test_a_devices_figures_and_its_oom_are_the_same_with_the_heap(memtop, env):
    source = """
    kept = [empty(size * GiB) for size in (1, 20, 3, 30)]
    del kept[1]
    kept.append(empty(25 * GiB))
    empty(40 * GiB)
    """
    told = []
    for options in ([], ["--heap=all"]):
        recording = memtop.record(source, *options, status=1, env=env)
        report, peak = recording.report(), recording.report("--at", "peak:npu:0")
        (oom,) = (each for each in report["ooms"] if not each["recovered"])
        told.append(
            [oom[field] for field in ("requested", "failures", "cause")]
            + [device(each)[field] for each in (report, peak) for field in ("driver", "pools")]
        )
    assert told[0] == told[1]


def test_the_screen_shows_the_parts_of_rss_and_the_stacks_behind_them(memtop):
    terminal = Terminal(memtop, 110, 36)
    try:
        terminal.watch(LIBC + '\n    kept = written(200 * MiB)\n    step("end")\n', "--heap")
        terminal.sees("used~", "heap~", "written")
        terminal.press("3")
        terminal.sees_line(r"├ heap \(estimate\) +20\d MiB")
        terminal.sees("held by malloc", "unexplained")
        terminal.press("Enter")
        terminal.sees_line(r"200 MiB.*written")
    finally:
        terminal.close()
