"""How the screen begins and ends, and what becomes of the job and the terminal."""

import os
import re
import signal
import sys

import pytest
from harness import is_running, wait_for

JOB = """
    weights = simnpu.empty(3 * GiB - 32)
    print("stdin is", repr(sys.stdin.read()))
    step("end")
    print("finished")
    sys.exit(7)
"""


def started(terminal, *args):
    """The pid of the job, once the screen shows its memory."""
    terminal.watch(JOB, *args)
    return int(re.findall(r"pid (\d+)", terminal.sees("3.0 GiB", "pid "))[0])


def screen_pid(memtop):
    (pid,) = memtop.processes("memtop")
    return pid


def test_the_demo_ends_in_its_oom_panel(open_terminal):
    terminal = open_terminal(80, 24)
    terminal.run("demo", "--", "--seconds", 2)
    terminal.sees("OUT OF MEMORY", "simulated", "exited with 1", "llm_server.py", "grow_ca")
    terminal.press("q")
    terminal.sees("status=1", "memtop replay")
    terminal.assert_restored()


def test_an_ended_job_rests_on_its_peak_and_gives_its_status_and_output(terminal):
    started(terminal)
    terminal.allow("end")
    terminal.sees("exited with 7", "at the peak of npu:0", "3.0 GiB")
    terminal.press("q")
    terminal.sees("stdin is ''", "finished", "the job's output is in", "status=7")
    terminal.assert_restored()


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_quitting_asks_and_detaching_leaves_the_job_running(terminal, key):
    pid = started(terminal)
    terminal.press(key)
    terminal.sees("The job is still running")
    terminal.press("Escape")
    terminal.loses("The job is still running")
    terminal.press(key)
    terminal.sees("The job is still running")
    terminal.press("Enter")
    terminal.sees(f"memtop attach {pid}", "status=0")
    terminal.assert_restored()
    assert is_running(pid)
    terminal.run()
    terminal.sees("3.0 GiB", f"pid {pid}")
    terminal.allow("end")
    terminal.sees("exited with 7")


def test_stopping_sends_sigterm_and_then_offers_sigkill(terminal):
    terminal.watch("""
        signal.signal(signal.SIGTERM, lambda *_: print("not yet"))
        weights = simnpu.empty(3 * GiB - 32)
        step("end")
    """)
    terminal.sees("3.0 GiB")
    terminal.press("8", "q", "s")
    terminal.sees("Send it SIGTERM?")
    terminal.press("y")
    assert terminal.sees("not yet").count("not yet") == 1
    terminal.press("q")
    terminal.sees("SIGKILL")
    terminal.press("k", "y")
    terminal.sees("killed by SIGKILL", "status=137")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT"])
def test_a_signal_restores_the_terminal_and_spares_the_job(terminal, memtop, name):
    terminal.type("ulimit -c 0\n")
    pid = started(terminal)
    os.kill(screen_pid(memtop), getattr(signal, name))
    terminal.sees(f"status={128 + getattr(signal, name)}")
    terminal.assert_restored()
    assert is_running(pid)


@pytest.mark.parametrize("ignores_hangup", [False, True])
def test_losing_the_terminal_ends_the_screen_alone(terminal, memtop, ignores_hangup):
    terminal.type("trap '' HUP\n" * ignores_hangup)
    pid = started(terminal)
    screen = screen_pid(memtop)
    terminal.close()
    wait_for(lambda: not is_running(screen), "the screen to end")
    assert memtop.report(pid)["devices"][0]["pools"]["pta"]["used"] == 3 << 30


def test_it_suspends_and_comes_back_up_to_date(terminal):
    started(terminal)
    terminal.press("C-z")
    terminal.sees("Stopped")
    terminal.assert_restored()
    terminal.allow("end")
    terminal.type("fg\n")
    terminal.sees("exited with 7", "Where it is")
    terminal.press("Down", "2")
    terminal.sees("Sites  npu:0")


def test_it_follows_the_windows_size(terminal):
    started(terminal)
    for columns, rows in ((1, 1), (7, 3), (300, 90), (33, 9), (2, 60), (150, 40)):
        terminal.tmux("resize-window", "-x", columns, "-y", rows)
    terminal.until(lambda text: len(text.splitlines()[-1]) == 149, "the footer at the new size")
    assert terminal.sees("Where it is").splitlines()[39].endswith("q quit")


def test_several_jobs_bring_up_the_picker(terminal, memtop):
    for gibibytes in (3, 5):
        job = f"held = simnpu.empty({gibibytes} * GiB - 32); pause()"
        memtop.start([sys.executable, memtop.script(job, f"job{gibibytes}.py")]).hear()
    terminal.run("attach")
    terminal.sees("2 jobs are running", "▸job3.py")
    terminal.press("Down", "Enter")
    terminal.sees("job5.py", "5.0 GiB")
    terminal.press("8")
    terminal.sees("output went to the terminal that started it")


def test_a_late_viewer_gets_the_panel_with_names_after_an_abort(terminal, memtop):
    recording = memtop.record(
        """
        def allocate():
            try:
                simnpu.hal.alloc(99 * GiB)
            finally:
                os.kill(os.getpid(), signal.SIGKILL)
        allocate()
        """,
        status=137,
    )
    terminal.run("replay", recording.path)
    terminal.sees("OUT OF MEMORY", "killed by SIGKILL", " allocate", "halMemAlloc")
    terminal.press("q")
    terminal.sees("status=0")


@pytest.mark.parametrize("which", ["failed", "any"])
def test_a_cured_failure_raises_the_panel_only_when_asked(terminal, which):
    job = """
        simnpu.fail("huge_pages")
        weights = simnpu.empty(3 * GiB - 32)
        step("end")
    """
    terminal.watch(job, "--oom", which)
    terminal.sees("1 retried OOM")
    if which == "any":
        terminal.sees("OUT OF MEMORY, RETRIED")
    terminal.press("6")
    terminal.sees("recovered", "0 failed, 1 cured")


def test_a_lost_collector_is_said_and_the_job_goes_on(terminal, memtop):
    pid = started(terminal)
    os.kill(memtop.processes("memtop-collector")[0], signal.SIGKILL)
    terminal.sees("collector lost", "The collector is gone", "3.0 GiB")
    terminal.press("q")
    assert "memtop attach" not in terminal.sees("status=")
    assert is_running(pid)


def test_a_job_that_fails_at_once_opens_on_its_error(terminal):
    terminal.run("--", sys.executable, "-c", "import nonesuch")
    terminal.sees("exited with 1", "No module named 'nonesuch'")


def test_an_unusable_terminal_is_refused_before_the_job_starts(terminal, memtop):
    terminal.run("--", "touch", "ran", before="TERM=nonesuch")
    terminal.sees("TERM=nonesuch", "status=1")
    assert not (memtop.directory / "ran").exists()
    terminal.run("--", "no-such-program")
    terminal.sees("command not found", "status=127")
    terminal.assert_restored()


def test_the_screen_needs_a_terminal(memtop):
    memtop.start("pause()").hear()
    result = memtop.run("attach")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "memtop report" in result.stderr
