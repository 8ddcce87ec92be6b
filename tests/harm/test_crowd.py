"""Every thread of the collector at work at once. scripts/tsan runs this under ThreadSanitizer."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from compare import Terminal, check_totals, python_job, read_books
from harness import wait_for

JOB = """
    import mmap

    def work(number):
        for turn in range(250):
            exec(compile("kept[number] = empty(turn + 1)", f"new{turn % 50}", "exec"))
            hal.free(hal.alloc(MiB, number % 2))

    with open("weights", "wb+") as file:
        file.truncate(2 * MiB)
        weights = mmap.mmap(file.fileno(), 0)
    kept = {}
    while tell(0) or os.read(0, 1):
        threads = [threading.Thread(target=work, args=[number]) for number in range(16)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    try:
        hal.alloc(99 * GiB)
    except OutOfMemoryError:
        write_books(), os._exit(0)
"""


@pytest.mark.slow
@pytest.mark.parametrize("recording", [["-o", "job.memtop"], ["--keep", "1M"]], ids=["all", "keep"])
def test_sixteen_threads_with_viewers_and_a_recording(memtop, recording):
    job = memtop.start(python_job(memtop, JOB), *recording, env={"HARM_BOOKS": "books"})
    job.hear()
    with contextlib.closing(Terminal(memtop, 100, 30)) as terminal, ThreadPoolExecutor(3) as pool:
        terminal.run("attach", "job.py")
        terminal.sees("Overview")
        for _ in range(3):
            job.resume()
            list(pool.map(memtop.report, ["job.py"] * 6))
            job.hear()
        terminal.sees("npu:0", "npu:1")
        assert job.finish() == 0, job.stderr
    wait_for(lambda: not memtop.processes("memtop-collector"))
    (path,) = [*memtop.directory.glob("job.memtop"), *memtop.kept.glob("*.memtop")]
    report = memtop.report(path, "--at", "exit", "--top", 0)
    check_totals(report, read_books(memtop))
    assert report["job"]["failed_ooms"] == 1
