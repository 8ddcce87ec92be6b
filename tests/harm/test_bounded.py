"""However long a job makes new things, the hook's memory is flat and its stacks are right."""

import os
import re
import resource
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from compare import JOB, check_totals, functions, python_job, read_books
from harness import BUILD, ROOT, KiB, MiB, device, stacks, wait_for

WIRE = (ROOT / "src/ipc/wire.h").read_text()
SLOTS = {name: 1 << int(bits) for name, bits in re.findall(r"WIRE_(\w+)_SLOTS \(1u << (\d+)", WIRE)}
SLACK = 256 * KiB


def private_bytes(pid):
    """The ring is shared memory of a fixed size, and is not among these."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+)", status)[1]) * KiB


def run_batches(memtop, command, batches, top=100):
    """Returns the report at the exit, and the growth of the job after its first two batches."""
    job = memtop.start(
        command, "--name", "endless", "-o", "job.memtop", env={"HARM_BOOKS": "books"}
    )
    sizes = []
    job.hear()
    for _ in range(batches):
        job.resume()
        job.hear()
        # A report waits for the collector to catch up, so no batch meets a full ring.
        sizes.append(private_bytes(memtop.report("endless")["job"]["pid"]))
    assert job.finish() == 0, job.stderr
    report = memtop.report("job.memtop", "--at", "exit", "--top", top)
    # The heap has more stacks than are listed, so they would not add up.
    report["stacks"] = [each for each in report["stacks"] if each["source"] not in ("heap", "mmap")]
    for figures in report["devices"]:
        figures["pools"] = {k: v for k, v in figures["pools"].items() if k not in ("heap", "mmap")}
    check_totals(report, read_books(memtop))
    return report, sizes[-1] - sizes[1]


@pytest.mark.slow
def test_endless_native_stacks(memtop):
    batches = 2 * SLOTS["STACK"] // 20_000 + 1
    report, growth = run_batches(memtop, [JOB, "endless_stacks"], batches)
    assert growth < SLACK
    kept = Counter()
    for stack in stacks(report):
        kept[functions(stack)[functions(stack).index("job_tensor") + 1]] += stack["blocks"]
    assert kept == {"every_batch": batches, "first_and_last": 2}
    assert "run_out" in functions(report["ooms"][0])


@pytest.mark.slow
def test_an_endless_exec_loop(memtop):
    source = """
        def sleeper():
            woken.wait()
            kept.append(empty(3 * MiB))

        def start_sleeper():
            thread = threading.Thread(target=sleeper)
            thread.start()
            return thread

        def every_batch():
            kept.append(empty(2 * MiB))

        kept, woken, number = [], threading.Event(), 0
        thread = start_sleeper()
        while tell(0) or os.read(0, 1):
            every_batch()
            for number in range(number + 1, number + 10_001):
                exec(compile("empty(1)", f"made{number}", "exec"))
        woken.set(), thread.join()
        try:
            exec(compile("\\nempty(99 * GiB)", "the last", "exec"))
        except OutOfMemoryError:
            write_books(), os._exit(0)
    """
    batches = SLOTS["STACK"] // 10_000 + 2
    report, growth = run_batches(memtop, python_job(memtop, source), batches)
    assert growth < SLACK
    regular, late = stacks(report)
    assert (regular["site"]["function"], regular["blocks"]) == ("every_batch", batches)
    assert [frame["function"] for frame in late["thread_started_by"][1:2]] == ["start_sleeper"]
    assert [report["ooms"][0]["python"][1][key] for key in ("file", "line")] == ["the last", 2]


@pytest.mark.slow
def test_endless_threads_each_have_their_own_origin(memtop):
    source = """
        import ctypes
        from concurrent.futures import ThreadPoolExecutor
        libc, kept = ctypes.CDLL(None), []

        def on_thread(size):
            thread = threading.Thread(target=lambda: kept.append(empty(size).nbytes))
            thread.start(), thread.join()
            kept.clear()

        def odd(): on_thread(1)
        def even(): on_thread(1)
        def last(): on_thread(1)

        def leave_by_pthread_exit():
            thread = ctypes.c_ulong()
            assert libc.pthread_create(ctypes.byref(thread), None, libc.pthread_exit, None) == 0
            libc.pthread_join(thread, None)

        def start_pool():
            pool = ThreadPoolExecutor(1)
            pool.submit(int).result()
            return pool

        pool = start_pool()
        while tell(0) or os.read(0, 1):
            for _ in range(2000):
                odd(), even(), leave_by_pthread_exit(), leave_by_pthread_exit()
        last(), pool.submit(lambda: empty(1).nbytes).result()
        write_books(), os._exit(0)
    """
    batches = SLOTS["ORIGIN"] // 4000 + 1
    report, growth = run_batches(memtop, python_job(memtop, source), batches, top=0)
    assert growth < SLACK
    allocs = {
        stack["thread_started_by"][-2]["function"]: stack["allocs"]
        for stack in report["stacks"]
        if stack["source"] == "pta"
    }
    assert allocs == {"odd": 2000 * batches, "even": 2000 * batches, "last": 1, "start_pool": 1}


@pytest.mark.slow
def test_an_endless_dlopen_loop(memtop):
    report, growth = run_batches(memtop, [JOB, "endless_plugins"], 10)
    # The simulator's record of each of the 8,000 blocks that stay is part of it.
    assert growth < SLACK + 8000 * 200
    held = {name: stack["live"] for stack in stacks(report) for name in functions(stack)}
    assert (held["outer_allocate"], held["inner_allocate"]) == (5000 * 1024, 5000 * 512)


def test_an_id_that_was_held_for_a_whole_lap_names_no_other_stack(memtop):
    report = memtop.record([BUILD / "tests/harm/stalled_hook"]).at("exit")
    held = Counter()
    for stack in stacks(report, "torch"):
        held["".join(functions(stack, "python"))] += stack["live"]
    assert held == {"old": 1, "": 2 + 16, "new": 4 + 8, "newest": 32}


def peak_bytes_of_report(memtop, path):
    command = [memtop.binary, "report", "--json", path]
    reader = subprocess.Popen(command, env=memtop.env, stdout=subprocess.DEVNULL)
    _, reader.returncode, usage = os.wait4(reader.pid, 0)
    assert reader.returncode == 0
    return usage.ru_maxrss * KiB


@pytest.mark.slow
def test_a_reader_needs_no_more_memory_for_a_longer_recording(memtop):
    peaks = []
    for batches in (4, 32):
        report, _ = run_batches(memtop, [JOB, "endless_events"], batches)
        assert report["job"]["events"] >= batches * 199_000
        peaks.append(peak_bytes_of_report(memtop, memtop.directory / "job.memtop"))
        (memtop.directory / "books").unlink()
    assert peaks[1] < peaks[0] + 4 * MiB


def test_a_recording_that_can_grow_no_more(memtop):
    job = memtop.start([JOB, "endless_events"], "--name", "endless", "-o", "job.memtop")
    job.hear()
    (collector,) = wait_for(lambda: memtop.processes("memtop-collector"))
    resource.prlimit(collector, resource.RLIMIT_FSIZE, (64 * KiB, 64 * KiB))
    for batch in (1, 2):
        job.resume()
        assert job.hear() == batch
        assert device(memtop.report("endless"))["pools"]["pta"]["allocs"] == batch * 100_000
    wait_for(lambda: memtop.report("endless")["notes"])
    assert job.finish() == 0
    assert "job.memtop: File too large" in job.stderr
    assert not memtop.report("job.memtop")["job"]["complete"]
