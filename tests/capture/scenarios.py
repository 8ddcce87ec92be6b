"""`python scenarios.py NAME` runs one scenario in the interpreter under test."""

# This file also runs on Python 3.8, and exec is one of the things that it tests.
# ruff: noqa: S102, UP036

import ctypes
import gc
import os
import signal
import struct
import sys
import sysconfig
import threading
import traceback

from probe import GAP, MAX_TEXT_BYTES, check, collector, compare, grab, lib


def scenario(function):
    """Marks a function that test_python_stacks.py runs on every interpreter."""
    return function


def call(function, *args):
    return function(*args)


def run_threads(count, target):
    finished = []
    threads = [
        threading.Thread(target=lambda i=i: finished.append(target(i))) for i in range(count)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(finished) == count
    return finished


def renamed(function, **names):
    return type(function)(function.__code__.replace(**names), function.__globals__)


def status_of_this_interpreter(supported):
    free_threaded = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
    return (supported, *sys.version_info[:3], free_threaded)


@scenario
def status_is_sent_once():
    lib.probe_drop(0, 1)
    for _ in range(3):
        check()
    assert collector.statuses == [status_of_this_interpreter(True)]


@scenario
def a_stack_keeps_its_id():
    numbers = set()
    for _ in range(200):
        numbers.add(lib.probe_python())
    assert len(numbers) == 1 and 0 not in numbers
    assert lib.probe_python() not in numbers


@scenario
def threads_without_python_have_no_stack():
    assert lib.probe_runs_python()
    assert lib.probe_python_on_new_thread() == 0


@scenario
def generators_and_coroutines():
    import asyncio

    def inner():
        try:
            yield check()
            yield check()
        except KeyError:
            yield check()

    def outer():
        yield from inner()

    async def numbers():
        yield check()

    async def leaf():
        await asyncio.sleep(0)
        return [check() async for _ in numbers()]

    async def root():
        return await asyncio.gather(leaf(), leaf())

    for _ in range(100):  # enough for the interpreter to specialise the calls
        assert len(list(outer())) == 2
        assert all(check() for _ in outer())
    generator = outer()
    next(generator)
    assert generator.throw(KeyError())
    assert len(asyncio.run(root())) == 2


@scenario
def special_methods():
    stacks = []

    class Thing:
        def __init__(self):
            stacks.append(check())

        def __del__(self):
            stacks.append(check())

        def __getitem__(self, index):
            stacks.append(check())

        @property
        def value(self):
            stacks.append(check())
            return 0

    for _ in range(100):
        thing = Thing()
        thing[thing.value]
        del thing
    gc.collect()
    assert len(stacks) == 400


@scenario
def tracing_and_profiling():
    events = []

    def tracer(frame, event, arg):
        if frame.f_code is traced.__code__:
            events.append(check())
            return tracer

    def traced():
        total = 0
        for i in range(3):
            total += i
        return check()

    for install in (sys.settrace, sys.setprofile):
        events.clear()
        install(tracer)
        traced()
        install(None)
        assert len(events) >= 2


@scenario
def lines_far_apart_and_out_of_order():
    source = (
        "def f():\n"
        "    for i in range(2):\n"
        "        call(\n            lambda *args: check(),\n"
        + "\n" * 300
        + "            check(),\n"
        + "            [i, i + 1, i + 2],\n" * 100
        + "\n" * 70000
        + "            check(),\n        )\n"
        "        try:\n            raise KeyError\n"
        "        except KeyError:\n            check()\n"
        "        finally:\n            check()\n"
        "    return check()\n"
    )
    names = {"call": call, "check": check}
    exec(compile(source, "spread.py", "exec"), names)
    assert names["f"]()[1].line == source.count("\n")


@scenario
def dead_code_lends_no_name():
    addresses = set()
    for i in range(500):
        names = {"check": check}
        exec(compile(f"def f{i}(): return check()", f"file{i}.py", "exec"), names)
        assert names[f"f{i}"]()[1].name == b"f%d" % i
        addresses.add(id(names[f"f{i}"].__code__))
        names.clear()
        if i % 50 == 0:
            gc.collect()
    assert len(addresses) < 500, "no address was reused, so this proves nothing"


@scenario
def competing_threads():
    def descend(depth):
        return descend(depth - 1) if depth else check()

    def work(number):
        for i in range(60):
            names = {"descend": descend}
            exec(f"def t{number}_{i}(): descend({i % 7})\nt{number}_{i}()", names)

    sys.setswitchinterval(1e-5)
    run_threads(24, work)


@scenario
def names_that_are_not_ascii():
    class Text(str):
        pass

    def function():
        return grab()[0]

    cases = [(text, text.encode()) for text in ("plain", "café", "模型", "a😀")]
    cases += [(Text(text), encoded) for text, encoded in cases]
    cases += [("x\udcff\udc80", b"x\xff\x80"), ("x\ud800", "x\ufffd".encode()), ("", b"")]
    for text, encoded in cases:
        assert renamed(function, co_filename=text)().file == encoded
        assert renamed(function, co_name=text)().name == encoded


@scenario
def long_names_are_cut_between_characters():
    def function():
        return grab()[0]

    for text in ("x" * 100_000, "模" * 100_000, "a" + "😀" * 100_000):
        fields = ["co_filename", "co_name"] + ["co_qualname"] * (sys.version_info >= (3, 11))
        frame = renamed(function, **dict.fromkeys(fields, text))()
        expected = text.encode()[:MAX_TEXT_BYTES].decode(errors="ignore").encode()
        assert list(frame[: len(fields)]) == [expected] * len(fields)


@scenario
def deep_stacks_keep_both_ends():
    def descend(depth):
        if depth % 2:
            return descend(depth - 1)
        if depth:
            return descend(depth - 1)
        return lib.probe_python(), traceback.extract_stack()

    sys.setrecursionlimit(10_000)
    for limit in (4, 33, 1024):
        collector.reset(limit)
        number, expected = descend(5000)
        stack = collector.drain().python[number]
        assert len(stack) == limit and stack.count(GAP) == 1 and stack[limit // 2] is GAP
        del stack[limit // 2]
        compare(number, expected[: limit - limit // 2 - 1] + expected[-(limit // 2) :])


@scenario
def dropped_definitions_are_sent_again():
    for dropped in range(1, 5):  # three code objects and the stack, after the status
        collector.reset()
        lib.probe_drop(dropped, 1)
        results = []
        for _ in range(2):
            results.append(call(lambda: (lib.probe_python(), traceback.extract_stack())))
        assert results[0][0] == 0
        compare(*results[1])


@scenario
def a_forked_child_starts_afresh():
    check()
    child = os.fork()
    if child == 0:
        collector.reset(forked=True)
        dead_code_lends_no_name()
        assert collector.statuses == [status_of_this_interpreter(True)]
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def count_interpreter_frames(addresses):
    class Info(ctypes.Structure):
        _fields_ = [(name, ctypes.c_void_p) for name in ("file", "base", "name", "start")]

    start = ctypes.cast(ctypes.pythonapi._PyEval_EvalFrameDefault, ctypes.c_void_p).value
    symbol = ctypes.c_void_p()
    dladdr1 = ctypes.CDLL(None).dladdr1
    assert dladdr1(ctypes.c_void_p(start), ctypes.byref(Info()), ctypes.byref(symbol), 1)
    (size,) = struct.unpack("16xQ", ctypes.string_at(symbol, 24))
    return sum(start <= address < start + size for address in addresses)


@scenario
def entry_marks_match_native_frames():
    def leaf(_=None):
        both = lib.probe_both()
        native, python = collector.drain().native[both >> 32], collector.python[both & 0xFFFFFFFF]
        assert 0 not in native
        assert sum(frame.entry for frame in python) == count_interpreter_frames(native)
        assert python[-1].entry
        return [frame.name for frame in python if frame.entry]

    def from_c(_):
        return leaf()

    def generator():
        yield leaf()

    leaf()
    next(generator())
    (entries,) = map(from_c, [0])
    if sys.version_info >= (3, 11):
        assert entries == [b"from_c", b"<module>"]
    run_threads(1, leaf)


@scenario
def the_hook_is_in_no_native_stack():
    stacks = []

    @ctypes.CFUNCTYPE(ctypes.c_uint)
    def callback():
        stacks.append(lib.probe_both() >> 32)
        return 0

    lib.probe_call(callback)
    stack = collector.drain().native[stacks[0]]
    assert count_interpreter_frames(stack) >= 2 and 0 not in stack
    paths = [path for _, _, path in collector.modules]
    assert all(map(os.path.isfile, paths)) and all(map(os.path.isabs, paths))
    assert not any(os.path.samefile(path, os.environ["MEMTOP_PROBE"]) for path in paths)
    assert all(any(start <= a < end for start, end, _ in collector.modules) for a in stack)


@scenario
def daemon_threads_capture_through_exit():
    class Last:
        def __del__(self, capture=lib.probe_python, leave=os._exit):
            if capture():
                leave(1)

    def descend(depth, started):
        if depth:
            descend(depth - 1, started)
        started.set()
        lib.probe_spin()

    for _ in range(3):
        started = threading.Event()
        threading.Thread(target=descend, args=(200, started), daemon=True).start()
        started.wait()
    check()
    sys.last = Last()


@scenario
def a_subinterpreter_shows_no_wrong_frame():
    """Before 3.12 a thread's state is that of the first interpreter that it ran in."""
    if sys.version_info >= (3, 13):
        import _interpreters as interpreters
    else:
        import _xxsubinterpreters as interpreters

    # ctypes does not load in every subinterpreter, so the probe is called by a signal's handler.
    check()
    ctypes.CDLL(None).signal(signal.SIGUSR1, lib.probe_python)
    known = set(collector.python)
    source = "import signal\ndef inside(): signal.raise_signal(signal.SIGUSR1)\ninside()"
    interpreter = interpreters.create()
    interpreters.run_string(interpreter, source)
    interpreters.destroy(interpreter)
    (number,) = set(collector.drain().python) - known
    names = [frame.name for frame in collector.python[number]]
    if sys.version_info >= (3, 12):
        assert names == [b"inside", b"<module>"]
    else:
        assert names == [b"a_subinterpreter_shows_no_wrong_frame", b"<module>"]


def unsupported():
    for _ in range(2):
        both = lib.probe_both()
        assert both >> 32 in collector.drain().native and both & 0xFFFFFFFF == 0
    assert not lib.probe_runs_python()
    assert collector.statuses == [status_of_this_interpreter(False)]


def embedded():
    """The host has captured already, before it loaded this interpreter."""
    import _ctypes

    assert lib.probe_both() & 0xFFFFFFFF
    check()
    _ctypes.dlclose(_ctypes.dlopen("libm.so.6"))
    check()
    assert collector.statuses == [status_of_this_interpreter(True)]


if __name__ == "__main__":
    collector.reset()
    globals()[sys.argv[1]]()
