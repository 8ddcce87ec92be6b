"""Python jobs that have crashed other profilers, or been shown with wrong stacks."""

import contextlib
import json
import re
import sys

import pytest
from compare import (
    BUSY_MALLOC,
    Terminal,
    functions,
    python_job,
    read_books,
    run_both,
    slow,
    unharmed,
)
from harness import SIM, MiB, device, needed, stacks, wait_for

# take() keeps a tensor that is smaller than the last, and tells traceback's view of its stack.
TAKE = """
    import traceback
    kept = []

    def take():
        kept.append(empty((99 - len(kept)) * 2 * MiB)); frames = traceback.extract_stack()
        tell([[frame.name, frame.lineno] for frame in reversed(frames)])
        return 0
"""


def check_stacks_are_tracebacks(output, report):
    ours = [[[f["function"], f["line"]] for f in stack["python"][1:]] for stack in stacks(report)]
    assert ours == [json.loads(line) for line in output.splitlines()] != []


@pytest.mark.parametrize("method", ["fork", *map(slow, ["spawn", "forkserver", "subprocess"])])
def test_each_worker_appears_once_with_its_own_totals(memtop, method):
    source = f"""
        import multiprocessing, subprocess

        def work(number):
            hal.alloc(number * MiB)
            write_books()

        if sys.argv[1:] and __name__ == "__main__":
            work(int(sys.argv[1]))
        elif __name__ == "__main__":
            work(1)
            for number in (2, 3, 4):
                if "{method}" == "subprocess":
                    tell(subprocess.call([sys.executable, __file__, str(number)]))
                else:
                    context = multiprocessing.get_context("{method}")
                    worker = context.Process(target=work, args=[number])
                    worker.start(), worker.join(), tell(worker.exitcode)
    """
    watched = run_both(memtop, python_job(memtop, source))
    assert watched.told == [0, 0, 0]
    pids = [process["pid"] for process in watched.report()["processes"]]
    held = []
    for pid in set(pids):
        devices = watched.at("exit", "--process", pid)["devices"]
        held += [each["driver"]["live"] for each in devices if each["driver"]]
    assert sorted(filter(None, held)) == [b["driver"]["0"]["live"] for b in read_books(memtop)]
    assert len(pids) == len(set(pids))


@pytest.mark.parametrize("which", ["own", slow("torch")])
def test_greenlets_that_switch_while_the_profile_function_changes(memtop, which):
    source = """
    from greenlet import greenlet

    def left():
        take()
        sorted([1], key=lambda _: second.switch())  # away from under C frames
        sys.setprofile(lambda *event: None)
        take()
        for _ in range(2000):
            empty(1), second.switch()

    def right():
        take()
        first.switch()
        take()
        sys.setprofile(None)
        try:
            while True:
                empty(1), first.switch()
        finally:
            take()

    first, second = greenlet(left), greenlet(right)
    first.switch()
    second.throw()
    take()
    write_books()
    os._exit(0)
    """
    pytest.importorskip("greenlet")
    python = sys.executable if which == "own" else needed("MEMTOP_TEST_TORCH_PYTHON")
    output, report = unharmed(memtop, python_job(memtop, TAKE + source, python))
    check_stacks_are_tracebacks(output, report)
    outermost = [functions(stack, "python")[-1] for stack in stacks(report)]
    assert outermost == ["left", "right", "left", "right", "right", "<module>"]


def test_lines_in_loops_generators_and_calls_of_many_lines(memtop, python):
    source = """
    def produce():
        for i in range(2):
            if i:
                yield take()
            else:
                yield from (take() for _ in [1])

    while len(kept) < 2:
        list(produce())
    max(
        1,
        take(),
        *[
            take()
            for _ in [1]
        ],
    )
    try:
        1 / 0
    except ZeroDivisionError:
        exec("\\n" * 70000 + "take()")
    write_books()
    os._exit(0)
    """
    check_stacks_are_tracebacks(*unharmed(memtop, python_job(memtop, TAKE + source, python)))


def test_python_and_c_frames_are_merged_in_the_order_of_the_calls(memtop, python):
    source = """
        import ctypes
        libc = ctypes.CDLL(None)
        callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)

        def third_python(*_):
            return hal.alloc(GiB) and 0

        def second_python():
            libc.bsearch(None, (ctypes.c_int * 1)(), 1, 4, callback(third_python))

        def first_python():
            second_python()

        first_python()
    """
    watched = run_both(memtop, python_job(memtop, source, python))
    with contextlib.closing(Terminal(memtop, 120, 120)) as terminal:
        terminal.run("replay", watched.path, "--at", "exit")
        terminal.sees("third_python")
        terminal.press("2", "v", "v", "v", "f")
        screen = terminal.sees("Flame graph", "ffi_call", "bsearch", "third_python")
    calls = re.findall(r"^ [▏▸]\w*?(first_python|second_python|third_python|bsearch)", screen, re.M)
    assert calls == ["first_python", "second_python", "bsearch", "third_python"]


def test_daemon_threads_and_finalisers_allocate_through_shutdown(memtop, python):
    source = """
        import atexit, ctypes

        class Last:
            def __del__(self, malloc=ctypes.CDLL(None).malloc, write=os.write):
                for _ in range(200):
                    malloc(1)
                write(1, b"finalised\\n")

        def spin(depth):
            while not depth:
                bytearray(1000), time.sleep(0)
            spin(depth - 1)

        for depth in range(4):
            threading.Thread(target=spin, args=[50 * depth], daemon=True).start()
        atexit.register(lambda: tell(empty(MiB).nbytes))
        last = Last()
        time.sleep(0.02)
        sys.exit(3)
    """
    command = python_job(memtop, source, python)
    watched = run_both(memtop, command, status=3, LD_PRELOAD=BUSY_MALLOC)
    assert watched.stdout.startswith(f"{MiB}\n")
    report = watched.at("exit")
    assert device(report)["pools"]["pta"]["allocs"] == 1
    assert device(report, "host")["pools"]["torch"]["allocs"] > 10


def test_tiny_python_threads_and_a_fork_from_one(memtop):
    source = """
        def work():
            hal.alloc(MiB)
            child = os.fork()
            if child == 0:
                thread = threading.Thread(target=hal.alloc, args=[2 * MiB])
                thread.start(), thread.join()
                write_books()
                os._exit(7)
            tell(os.waitpid(child, 0)[1] >> 8)

        threading.stack_size(32768 if os.uname().machine == "x86_64" else 131072)
        for _ in range(3):
            thread = threading.Thread(target=work)
            thread.start(), thread.join()
        write_books()
    """
    output, report = unharmed(memtop, python_job(memtop, source), PYTHONWARNINGS="ignore")
    assert output == "7\n7\n7\n"
    started = [stack["thread_started_by"] for stack in stacks(report, "driver")]
    assert sorted(frames[1]["function"] for frames in started) == ["<module>", "work"]


def test_a_driver_that_is_closed_and_opened_again(memtop):
    source = f"""if True:
        import _ctypes, ctypes, mmap
        block, in_the_way = ctypes.c_void_p(), []
        for _ in range(3):
            driver = ctypes.CDLL("{SIM}/lib64/libascend_hal.so", ctypes.RTLD_GLOBAL)
            allocate = ctypes.CDLL(None).halMemAlloc
            print(allocate(ctypes.byref(block), ctypes.c_uint64({MiB}), ctypes.c_uint64(1 << 10)))
            _ctypes.dlclose(driver._handle)
            in_the_way += [mmap.mmap(-1, 1 << bits) for bits in range(12, 22)]
    """
    watched = run_both(memtop, [sys.executable, "-c", source])
    assert watched.told == [0, 0, 0]
    assert device(watched.report())["driver"]["allocs"] == 3


def test_a_worker_that_renames_itself_and_names_its_rank_late(memtop):
    source = """
        import ctypes
        hal.alloc(MiB)
        ctypes.CDLL(None).prctl(15, b"ray::Worker")  # PR_SET_NAME
        os.environ["RANK"] = "5"
        hal.alloc(2 * MiB), pause()
    """
    memtop.start(source).hear()
    wait_for(lambda: memtop.report("job.py")["processes"][0]["rank"] == 5, "the rank")
    sites = [stack["site"]["function"] for stack in stacks(memtop.report("job.py"), "driver")]
    assert sites == ["<module>"] * 2
