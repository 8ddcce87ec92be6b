"""What has broken other preloaded profilers leaves a job's output, status and totals alone."""

import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from compare import JOB, functions, python_job, read_books, run_both, slow, system_library, unharmed
from harness import BUILD, MiB, device, stacks

ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"]


@pytest.fixture(scope="module")
def cxx_plugin(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "libc10.so"
    source = Path(__file__).with_name("throwing.cc")
    subprocess.run(["c++", "-shared", "-fPIC", "-pthread", source, "-o", path], check=True)
    return path


@pytest.mark.parametrize("forks", [50, slow(2000)])
def test_fork_among_busy_threads(memtop, forks):
    output, _ = unharmed(memtop, [JOB, "fork_among_busy_threads", forks])
    assert output == f"{forks} children, and wait() finds no other\n"
    assert len(read_books(memtop)) == forks + 1


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize("soname", ALLOCATORS)
@pytest.mark.parametrize(
    "scenario", ["plugin_tls", slow("early_blocks"), slow("fork_among_busy_threads")]
)
def test_another_allocator_is_preloaded(memtop, scenario, soname, order):
    library = system_library(soname)
    preload = f"{library}:$LD_PRELOAD" if order == "before" else f"$LD_PRELOAD:{library}"
    command = f'LD_PRELOAD="{preload}" HARM_EARLY=1 exec {shlex.quote(str(JOB))} {scenario} 20'
    # jemalloc's own threads are started from inside malloc.
    output, _ = unharmed(memtop, ["sh", "-c", command], MALLOC_CONF="background_thread:true")
    assert scenario != "plugin_tls" or output == f"{library}\n"


def test_dlopen_dl_iterate_phdr_and_exceptions_at_once(memtop, cxx_plugin):
    output, report = unharmed(memtop, [JOB, "busy_loader", cxx_plugin])
    assert output == "no deadlock\n"
    assert device(report, "host")["pools"]["torch"]["allocs"] == 4000
    # The two plug-ins take turns at one address, and neither gets the other's blocks.
    held = Counter()
    for stack in stacks(report):
        held.update({f: stack["live"] for f in functions(stack) if f and f.endswith("_allocate")})
    assert held == {"outer_allocate": 500 * 1024, "inner_allocate": 500 * 512}


def test_runpath_and_rtld_next_are_the_callers(memtop):
    output, _ = unharmed(memtop, [JOB, "run_path"])
    assert output == "inner\nlibascend_hal.so\n"


def test_blocks_from_before_the_hook_starts_and_after_it_ends(memtop):
    output, report = unharmed(memtop, [JOB, "early_blocks"], HARM_EARLY=1)
    assert output == "from the constructor\n"
    assert [functions(stack).count("unload") for stack in stacks(report)] == [1]


def test_a_constructor_that_waits_for_a_thread_that_allocates(memtop):
    assert unharmed(memtop, [JOB, "constructor_waits_for_thread"])[0] == "no deadlock\n"


def test_a_pending_dlerror_stays(memtop):
    assert unharmed(memtop, [JOB, "pending_dlerror"])[0].startswith("libharm_missing.so: ")


def test_programs_that_only_inherit_the_hook(memtop):
    (memtop.directory / "hello.c").write_text('#include <stdio.h>\nint main(){puts("hello");}\n')
    script = """
        ldd "$0" | grep -c libascend_hal
        bash -c 'echo $((6 * 7)) | tr 4 5'
        env -i /usr/bin/env
        "$1"; echo "static: $?"
        cc hello.c -o hello && ./hello
        exec "$0" pending_cancel
    """
    output, _ = unharmed(memtop, ["sh", "-c", script, JOB, BUILD / "tests/e2e/static_job"])
    assert output.splitlines()[:2] == ["1", "52"] and "\nhello\n" in output


def test_closed_and_reused_descriptors(memtop):
    output, _ = unharmed(memtop, [JOB, "reused_descriptors"])
    assert [line.split()[-1] for line in output.splitlines()] == ["3", "103", "103"]


@pytest.mark.parametrize("free", [0, 1])
def test_with_no_descriptor_left_the_loss_is_said_and_recording_begins_later(memtop, free):
    report = run_both(memtop, [JOB, "no_descriptor_left", free]).at("exit")
    assert device(report)["driver"]["live"] == 2 * MiB
    assert report["job"]["lost_events"] > 0 and "approximate" in report["notes"][0]


def test_a_timer_that_interrupts_every_call(memtop):
    assert unharmed(memtop, [JOB, "timer_signals"])[0] == "errno was kept\n"


@pytest.mark.parametrize("fatal", [signal.SIGSEGV, signal.SIGPIPE, signal.SIGKILL])
def test_handlers_that_allocate_and_a_signal_that_kills(memtop, fatal):
    _, report = unharmed(memtop, [JOB, "signal_handlers", int(fatal)], status=128 + fatal)
    for stack in stacks(report, "driver"):
        assert {"allocate_in_handler", "signal_handlers", "main"} <= set(functions(stack))


def test_exceptions_and_pthread_exit_run_destructors(memtop, cxx_plugin):
    output, report = unharmed(memtop, [JOB, "exceptions", cxx_plugin])
    assert output == "2\n2\n"
    tensors = device(report, "host")["pools"]["torch"]
    assert (tensors["allocs"], tensors["frees"], tensors["peak_used"]) == (4, 4, 128)


def test_the_same_in_a_python_extension(memtop, cxx_plugin):
    source = f"""
        import ctypes
        plugin, block = ctypes.CDLL("{cxx_plugin}"), hal.alloc(MiB)
        tell([plugin.throw_through_the_allocator(), plugin.exit_thread_through_destructors()])
        write_books()
    """
    output, report = unharmed(memtop, python_job(memtop, source))
    assert output == "[2, 2]\n"
    tensors = [stack for stack in report["stacks"] if stack["source"] == "torch"]
    assert sum(stack["allocs"] for stack in tensors if stack["thread_started_by"]) == 2


def test_a_pending_cancellation_waits_for_a_cancellation_point(memtop):
    assert unharmed(memtop, [JOB, "pending_cancel"])[0] == "cancelled after the allocations\n"


@pytest.mark.parametrize("state", ["connected", slow("unconnected")])
def test_the_main_thread_ends_first(memtop, state):
    _, report = unharmed(memtop, [JOB, "main_thread_ends_first", state])
    assert sum(stack["blocks"] for stack in stacks(report) if "outlive" in functions(stack)) == 10


def test_the_smallest_thread_stack_with_a_quarter_in_use(memtop):
    _, report = unharmed(memtop, [JOB, "tiny_stacks", 4096])
    for stack in stacks(report, "driver") + report["ooms"]:
        assert "allocate_and_fail" in functions(stack) and not stack["truncated"]
    assert len(report["ooms"]) == 20


@pytest.mark.parametrize("depth", [256, slow(1024)])
def test_a_name_of_100_kb_at_a_depth_of_5000(memtop, depth):
    _, report = unharmed(memtop, [JOB, "long_name_and_deep_stack"], "--depth", depth)
    (stack,) = stacks(report)
    assert stack["truncated"] and "main" in functions(stack)
    assert sum("abcdefghij" * 5 in (name or "") for name in functions(stack)) > depth - 30
