"""`memtop run` in front of a command: the job must not be able to tell, whatever befalls memtop."""

import fcntl
import os
import resource
import shlex
import signal
import subprocess
import sys
import termios

import pytest
from harness import NATIVE_JOB, PATIENCE, GiB, device, is_running, wait_for

# Tells each signal as it is taken. They stay blocked, so only two that are sent at once can merge.
LISTENER = """
    wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1}
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    tell(os.getpid())
    while True:
        tell(signal.sigwaitinfo(wanted).si_signo)
"""


def collector_of(memtop):
    (pid,) = wait_for(lambda: memtop.processes("memtop-collector"))
    return pid


@pytest.mark.parametrize(
    ("command", "status", "summary"),
    [
        ("exit 0", 0, "exited with 0"),
        ("exit 42", 42, "exited with 42"),
        ("kill -TERM $$", 143, "killed by SIGTERM"),
        ("kill -KILL $$", 137, "killed by SIGKILL"),
    ],
)
@pytest.mark.parametrize("form", [["run", "--"], ["--"], ["run"]], ids=" ".join)
def test_the_exit_status_is_the_jobs(memtop, form, command, status, summary):
    result = memtop.run(*form, "sh", "-c", command)
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith(f"memtop: sh {summary} after ")


def test_the_job_keeps_its_stdio_and_its_arguments(memtop):
    command = ["sh", "-c", 'cat; echo "$@" >&2', "sh", "--help", "-o", "a  b"]
    result = memtop.run("run", "-q", "--", *command, input="in\n" * 100_000)
    assert (result.stdout, result.stderr) == ("in\n" * 100_000, "--help -o a  b\n")


def test_the_job_inherits_what_it_would_have(memtop):
    script = memtop.script("""
        hal.alloc(MiB)
        with open("/proc/self/status") as status:
            tell([line for line in status if line.startswith(("SigBlk", "SigIgn", "Umask"))])
        tell([os.listdir("/proc/self/fd"), os.getcwd(), os.environ.get("PYTHONUNBUFFERED")])
        try:
            os.wait()
        except ChildProcessError:
            tell("no child")
    """)

    def unusual():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    command = [sys.executable, script]
    with script.open() as extra:
        options = {"preexec_fn": unusual, "pass_fds": [extra.fileno()], "cwd": memtop.directory}
        alone = subprocess.check_output(command, env=memtop.env, text=True, **options)
        assert memtop.record(command, **options).stdout == alone


def test_a_closed_stdout_stays_closed(memtop):
    job = memtop.record(["sh", "-c", "test ! -e /proc/$$/fd/1"], preexec_fn=lambda: os.close(1))
    assert job.report()["job"]["exit_code"] == 0


def test_a_job_built_with_address_sanitizer_still_starts(memtop):
    command = ["cc", "-fsanitize=address", "-xc", "-", "-o", memtop.directory / "checked"]
    if subprocess.run(command, input=b"int main(void) { return 5; }", check=False).returncode:
        pytest.skip("the compiler has no AddressSanitizer")
    assert memtop.run("run", "./checked", env={"ASAN_OPTIONS": "detect_leaks=0"}).returncode == 5


def test_a_file_size_limit_does_not_kill_the_job(memtop):
    def run(limit):
        script = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, ({limit},) * 2)\n"
        return memtop.record(script + "hal.alloc(GiB)").at("exit")

    assert device(run(100_000))["driver"]["live"] == GiB
    assert "ulimit -f" in run(1000)["notes"][0]


@pytest.mark.parametrize("route", ["memtop", "group", "terminal"])
def test_a_signal_reaches_the_job_once(memtop, route):
    keyboard, terminal = os.openpty()
    job = memtop.start(LISTENER, preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0))
    job.hear()
    wait_for(lambda: memtop.processes("signal-witness"))
    send = {
        "memtop": lambda number: os.kill(job.process.pid, number),
        "group": lambda number: os.killpg(job.process.pid, number),
        "terminal": lambda _: os.write(keyboard, b"\x03"),
    }[route]
    others = [] if route == "terminal" else [signal.SIGHUP, signal.SIGUSR1]
    for number in [signal.SIGINT, signal.SIGINT, *others]:
        send(number)
        assert job.hear() == number
        # memtop handles the lowest number first, so a second copy would come before this.
        os.kill(job.process.pid, signal.SIGTERM)
        assert job.hear() == signal.SIGTERM
    os.close(terminal)
    os.close(keyboard)


def test_the_witness_has_the_jobs_name_and_not_memtops(memtop):
    memtop.start(["cat", "-"])
    (witness,) = wait_for(lambda: memtop.processes("signal-witness"))
    with open(f"/proc/{witness}/cmdline") as file:
        assert file.read().rstrip("\0") == "witness cat -"


def test_a_signal_that_ends_the_job_still_leaves_the_summary(memtop):
    job = memtop.start("hal.alloc(GiB); pause()")
    job.hear()
    os.killpg(job.process.pid, signal.SIGTERM)
    assert job.process.wait(PATIENCE) == 143
    assert "killed by SIGTERM" in job.stderr and "driver 1.0 GiB" in job.stderr


def test_a_survivor_is_named_and_stays_watched(memtop):
    script = memtop.script("hal.alloc(GiB); signal.pause()")
    daemon = f"{shlex.quote(sys.executable)} {script.name} >/dev/null 2>&1 & echo $!"
    # Reading to the end of stdout and stderr would hang if the collector held either.
    job = memtop.record(["sh", "-c", daemon], "--name", "server")
    pid = int(job.stdout)
    assert f"still running, and still watched (memtop attach {pid})" in job.stderr
    wait_for(lambda: memtop.report(pid)["job"]["events"])
    assert device(memtop.report("server"))["driver"]["live"] == GiB
    assert job.report()["job"]["exit_code"] == 0

    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not memtop.processes())
    assert job.report()["job"]["complete"] and not memtop.jobs()


def test_a_survivor_in_the_middle_of_its_exec_is_not_missed(memtop):
    # Many arguments make the exec slow, and the parent leaves as soon as it has begun.
    script = """
        pid = os.posix_spawn("/bin/sleep", ["sleep", "1000"] + ["0"] * 100_000, os.environ,
                             file_actions=[(os.POSIX_SPAWN_CLOSE, 1), (os.POSIX_SPAWN_CLOSE, 2)])
        tell(pid)
        os._exit(0)
    """
    job = memtop.record(script)
    assert f"memtop attach {job.told[0]}" in job.stderr


def test_the_job_outlives_a_killed_launcher(memtop):
    job = memtop.start("hal.alloc(GiB); pause(); hal.alloc(GiB); pause()", "-o", "job.memtop")
    job.hear()
    job.process.kill()
    job.resume()
    job.hear()
    assert device(memtop.report("job.py"))["driver"]["live"] == 2 * GiB
    job.finish()
    wait_for(lambda: not memtop.processes())
    outcome = memtop.report("job.memtop")["job"]
    assert outcome["complete"] and outcome["exit_code"] is None


def burst(job, times=1):
    """Two of native_job's bursts are more than a ring holds."""
    for _ in range(times):
        job.resume()
        counters = job.hear()
    return counters


@pytest.mark.parametrize("bursts_before", [0, 1])
def test_the_job_outlives_a_killed_collector(memtop, bursts_before):
    job = memtop.start([NATIVE_JOB, "churn"])
    if bursts_before:
        burst(job)
    collector = collector_of(memtop)
    os.kill(collector, signal.SIGKILL)
    wait_for(lambda: not is_running(collector))
    assert burst(job, 2)["pool"]["0"]["allocs"] == 100_000 * (2 + bursts_before)
    assert job.finish() == 0
    assert job.stderr.startswith("memtop: the collector ended before the job did")
    assert not memtop.jobs()


def test_a_stopped_collector_loses_events_and_says_so_but_keeps_the_oom(memtop):
    script = """
        block = hal.alloc(MiB)
        pause()
        for _ in range(50_000):  # six slots each
            hal.free(hal.alloc(MiB))
        try:
            hal.alloc(99 * GiB)
        except OutOfMemoryError:
            pause(counters())
    """
    job = memtop.start(script, "-o", "job.memtop")
    job.hear()
    os.kill(collector_of(memtop), signal.SIGSTOP)
    job.resume()
    books = job.hear()["driver"]["0"]
    os.kill(collector_of(memtop), signal.SIGCONT)
    assert job.finish() == 0
    report = memtop.report("job.memtop")
    seen = device(report)["driver"]
    missed = books["allocs"] + books["frees"] - seen["allocs"] - seen["frees"]
    assert 0 < missed <= report["job"]["lost_events"] == report["processes"][0]["lost_events"]
    (note,) = report["notes"]
    assert "approximate" in note
    assert note in job.stderr and note in memtop.output("report", "job.memtop")
    assert report["ooms"][0]["site"]["file"].endswith("job.py")


def test_the_wait_for_a_stopped_collector_can_be_interrupted(memtop):
    job = memtop.start("pause(os.getpid()); sys.exit(3)")
    pid = job.hear()
    os.kill(collector_of(memtop), signal.SIGSTOP)
    job.resume()
    wait_for(lambda: not is_running(pid))
    wait_for(lambda: job.process.send_signal(signal.SIGINT) or job.process.poll() is not None)
    assert job.process.returncode == 3
    assert job.stderr == "memtop: the collector does not answer, so there is no summary.\n"


def test_a_full_disk_ends_the_recording_and_not_the_job(memtop):
    result = memtop.run("run", "-q", "-o", "/dev/full", "--", *memtop.command("tell(1)"))
    assert (result.returncode, result.stdout) == (0, "1\n")
    assert result.stderr.count("\n") == 1 and "the recording stops short" in result.stderr


def test_nothing_is_left_behind(memtop):
    assert memtop.run("run", "--", *memtop.command("empty(GiB)")).returncode == 0
    wait_for(lambda: not memtop.processes())
    assert not [*memtop.tmpdir.glob("*/*"), *memtop.kept.glob("*")]
