"""Signals and lost terminals, also with memtop as a container's first process."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from console import Console
from harness import GiB, device, is_running, state_of, wait_for

CONTAINER = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]

# Writes down each signal as it is taken, and ends at SIGUSR2. Blocked ones cannot be missed.
LISTENER = """
    wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2}
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    hal.alloc(GiB)
    name = "ready"
    while name != "SIGUSR2":
        with open("heard", "a") as file:
            print(name, file=file)
        name = signal.Signals(signal.sigwaitinfo(wanted).si_signo).name
    hal.alloc(2 * GiB)
    sys.exit(7)
"""


def hears(memtop, *names):
    path = memtop.directory / "heard"
    wait_for(lambda: path.exists() and len(path.read_text().split()) > len(names))
    assert path.read_text().split() == ["ready", *names]


def children_of(pid):
    found = []
    for entry in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(entry.read_bytes().rpartition(b") ")[2].split()[1]) == pid:
                found.append(int(entry.parent.name))
        except OSError:
            continue
    return found


def start(memtop, *before, script=LISTENER, form=("run",)):
    words = (memtop.binary, *form, "-o", "job.memtop", "--", sys.executable, memtop.script(script))
    console = Console(memtop, *before, *words)
    hears(memtop)
    if form:
        wait_for(lambda: memtop.processes("signal-witness"))
    return console


def check_recording(memtop):
    report = memtop.report("job.memtop", "--at", "exit")
    assert report["job"]["complete"] and report["job"]["exit_code"] == 7
    assert device(report)["driver"]["live"] == 3 * GiB
    return report


def the_job(memtop):
    """Its pid as seen from outside any container."""
    (pid,) = (
        pid
        for pid in memtop.processes()
        if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(sys.executable.encode())
    )
    return pid


@pytest.mark.parametrize("proc", [["--mount-proc"], []], ids=["own /proc", "outer /proc"])
def test_as_first_process_it_passes_on_each_signal_once(memtop, proc):
    # unshare itself must not die of the Ctrl-C, and memtop must not inherit that.
    console = start(
        memtop, "env", "--ignore-signal=INT", *CONTAINER, *proc, "env", "--default-signal"
    )
    (first,) = children_of(console.process.pid)
    console.type("\x03")
    hears(memtop, "SIGINT")
    os.kill(first, signal.SIGTERM)
    hears(memtop, "SIGINT", "SIGTERM")
    os.kill(first, signal.SIGUSR2)
    console.shows("exited with 7")
    assert console.finish() == 7
    hears(memtop, "SIGINT", "SIGTERM")
    report = check_recording(memtop)
    assert any("another pid namespace" in note for note in report["notes"]) == (not proc)
    assert len(report["processes"]) == 1


def test_as_first_process_it_reaps_orphans_and_ends_the_recording_despite_survivors(memtop):
    orphans = """
    import subprocess
    subprocess.run("true & sleep 1000 &", shell=True)
    """
    console = start(memtop, *CONTAINER, "--mount-proc", script=orphans + LISTENER)
    (first,) = children_of(console.process.pid)
    wait_for(lambda: "Z" not in map(state_of, children_of(first)))
    os.kill(first, signal.SIGUSR2)
    assert console.finish() == 7
    check_recording(memtop)
    assert not memtop.processes() and not [*memtop.tmpdir.glob("*/*")]


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_as_first_process_it_outstays_its_screen(memtop, ending):
    console = start(memtop, *CONTAINER, "--mount-proc", form=())
    (first,) = children_of(console.process.pid)
    console.shows("npu:0")
    os.kill(first, getattr(signal, ending))
    if ending == "SIGHUP":
        console.shows("stays until the job ends")
        hears(memtop)
        os.kill(first, signal.SIGTERM)
    hears(memtop, "SIGTERM")
    os.kill(first, signal.SIGUSR2)
    assert console.finish() == 7
    check_recording(memtop)


def test_losing_the_screens_terminal_leaves_the_job_and_its_recording_running(memtop):
    console = start(memtop, form=())
    console.shows("npu:0")
    assert console.hang_up() == 128 + signal.SIGHUP
    again = Console(memtop, memtop.binary, "attach", "job.py")
    again.shows("npu:0")
    again.hang_up()
    os.kill(the_job(memtop), signal.SIGUSR2)
    wait_for(lambda: not memtop.processes())
    hears(memtop)
    check_recording(memtop)


def test_losing_the_terminal_of_run_gives_the_job_one_hangup_as_it_would_have_had(memtop):
    console = start(memtop)
    console.lose_link()
    hears(memtop, "SIGHUP")
    console.process.send_signal(signal.SIGUSR2)
    assert console.finish() == 7
    hears(memtop, "SIGHUP")
    check_recording(memtop)


@pytest.mark.slow
def test_a_stalled_stderr_does_not_hold_up_a_signal(memtop):
    script = memtop.script("""
        try:
            os.set_blocking(2, False)
            while True:
                os.write(2, b"x" * 4096)
        except BlockingIOError:
            os.set_blocking(2, True)
        try:
            hal.alloc(99 * GiB)
        except OutOfMemoryError:
            pause(os.getpid())
    """)
    job = memtop.start([sys.executable, script], stderr=subprocess.PIPE)
    pid = job.hear()
    wait_for(lambda: memtop.report("job.py")["job"]["failed_ooms"])
    # The collector sends its text at its next tick.
    at = memtop.report("job.py")["at_s"]
    wait_for(lambda: memtop.report("job.py")["at_s"] > at + 0.3)
    job.process.terminate()
    wait_for(lambda: not is_running(pid))
    assert b"OUT OF MEMORY" in job.process.stderr.read()
    job.process.stderr.close()
    assert job.finish() == 128 + signal.SIGTERM


def test_the_status_is_the_jobs_though_nobody_reads_stderr_any_more(memtop):
    job = memtop.start("pause(); sys.exit(5)", stderr=subprocess.PIPE)
    job.hear()
    job.process.stderr.close()
    assert job.finish() == 5
