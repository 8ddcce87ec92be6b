"""Viewers come late, in crowds, and go away; and those who may not come are told why."""

import os
import signal
import socket
import struct
import subprocess

import pytest
from console import Console
from harness import NATIVE_JOB, PATIENCE, GiB, device, is_running, line_of, stacks, wait_for

HELLO_OF_A_VIEWER = struct.pack("=QI", 0x6F6C6C6548746D, 2).ljust(2048, b"\0")
NOBODY = 65534


def connect(path):
    viewer = socket.socket(socket.AF_UNIX)
    viewer.settimeout(PATIENCE)
    viewer.connect(str(path))
    viewer.sendall(HELLO_OF_A_VIEWER)
    return viewer


def watch(memtop):
    """A viewer that has been let in."""
    viewer = connect(memtop.jobs()[0]["socket"])
    assert viewer.recv(1, socket.MSG_PEEK)
    return viewer


def read_to_end(viewer):
    with viewer, viewer.makefile("rb") as file:
        return file.read()


def report_of(memtop, stream, *args):
    """What a viewer has received is also a recording."""
    (memtop.directory / "seen.memtop").write_bytes(stream)
    return memtop.report("seen.memtop", "--top", 0, *args)


def kill_collector(memtop):
    (collector,) = memtop.processes("memtop-collector")
    os.kill(collector, signal.SIGKILL)
    wait_for(lambda: not is_running(collector))


@pytest.mark.slow
def test_a_late_viewer_has_exact_totals_every_stack_and_the_early_peak(memtop):
    script = """
        hal.free(hal.alloc(40 * GiB))
        small = [empty(512) for _ in range(60_000)]  # SMALL
        large = [empty(2048) for _ in range(40_000)]  # LARGE
        pause([os.getpid(), counters()])
    """
    job = memtop.start(script, "--keep", "none")
    pid, books = job.hear()
    wait_for(lambda: device(memtop.report("job.py"))["pools"]["pta"]["allocs"] == 100_000)
    viewer = watch(memtop)
    os.kill(pid, signal.SIGKILL)
    report = report_of(memtop, read_to_end(viewer), "--at", "exit")
    path = memtop.directory / "job.py"
    assert device(report)["driver"]["peak"] == 40 * GiB
    assert device(report)["driver"]["live"] == books["driver"]["0"]["live"]
    assert device(report)["pools"]["pta"]["used"] == books["pool"]["0"]["used"]
    assert {each["site"]["line"]: each["blocks"] for each in stacks(report)} == {
        line_of(path, "# SMALL"): 60_000,
        line_of(path, "# LARGE"): 40_000,
    }


def test_any_number_can_watch(memtop):
    job = memtop.start("hal.alloc(GiB); pause(); hal.alloc(2 * GiB)")
    job.hear()
    path = memtop.jobs()[0]["socket"]
    viewers = [connect(path) for _ in range(300)]
    assert all(viewer.recv(1, socket.MSG_PEEK) for viewer in viewers)
    assert job.finish() == 0
    streams = [read_to_end(viewer) for viewer in viewers]
    assert len({stream[-64:] for stream in streams}) == 1
    for stream in (streams[0], streams[-1]):
        report = report_of(memtop, stream, "--at", "exit")
        assert report["job"]["exit_code"] == 0 and device(report)["driver"]["live"] == 3 * GiB


@pytest.mark.slow
def test_a_stopped_viewer_holds_nobody_up_and_catches_up_even_after_the_end(memtop):
    job = memtop.start([NATIVE_JOB, "churn"], "--keep", "none")
    wait_for(memtop.jobs)
    stopped = watch(memtop)
    screen = Console(memtop, memtop.binary, "attach")
    screen.shows("native_job")
    screen.process.send_signal(signal.SIGSTOP)

    def allocs_seen():
        pools = [each["pools"].get("pta") for each in memtop.report("native_job")["devices"]]
        return sum(pool["allocs"] for pool in pools if pool)

    for _ in range(12):  # half a MiB each, and a viewer may be 4 MiB behind
        job.resume()
        books = job.hear()["pool"]["0"]
        wait_for(lambda wanted=books["allocs"]: allocs_seen() == wanted)
    assert job.finish() == 0
    assert not memtop.jobs()

    report = report_of(memtop, read_to_end(stopped), "--at", "exit")
    assert (report["job"]["exit_code"], report["job"]["lost_events"]) == (0, 0)
    assert device(report)["pools"]["pta"]["allocs"] == books["allocs"]
    screen.process.send_signal(signal.SIGCONT)
    screen.shows("exited")
    screen.hang_up()


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_killed_collectors_socket_goes_and_its_recording_is_listed(memtop, elsewhere):
    options = ["--socket", memtop.tmpdir / "own.sock"] * elsewhere
    job = memtop.start("hal.alloc(GiB); pause(os.getpid())", "--paused", *options)
    pid = job.hear()
    (kept,) = memtop.kept.iterdir()
    wait_for(lambda: '"npu:0"' in memtop.run("report", "--json", kept).stdout)
    kill_collector(memtop)
    assert [*memtop.tmpdir.rglob("*.sock")]
    listing = memtop.output("ls")
    assert "No job is running" in listing and str(kept) in listing
    assert not [*memtop.tmpdir.rglob("*.sock*")]
    assert "its collector is gone" in memtop.run("attach", pid).stderr
    assert job.finish() == 0 and str(kept) in job.stderr


def test_a_job_is_found_by_the_pid_of_its_launcher_or_of_its_newest_process(memtop):
    job = memtop.start("""
        import subprocess
        pause(subprocess.Popen(["sleep", "1000"]).pid)
    """)
    for pid in (job.hear(), job.process.pid):
        assert memtop.report(pid)["job"]["name"] == "job.py"


@pytest.mark.parametrize("command", [["attach"], ["report"], ["ctl"]], ids=str)
def test_a_process_that_memtop_did_not_start_gets_the_way_to_start_it(memtop, command):
    with subprocess.Popen(["cat", "-u"], stdin=subprocess.PIPE, env=memtop.env) as stranger:
        result = memtop.run(*command, stranger.pid, *["pause"] * (command == ["ctl"]))
    assert result.returncode == 1
    assert result.stderr.endswith("Start it with: memtop run -- cat -u\n")


def read_as(user, path):
    """What a viewer of that user receives, or the name of its error."""
    answer, child_end = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.setuid(user)
            os.write(child_end, connect(path).recv(4))
        except OSError as error:
            os.write(child_end, type(error).__name__.encode())
        finally:
            os._exit(0)
    os.close(child_end)
    os.waitpid(pid, 0)
    with open(answer, "rb") as file:
        return file.read()


def test_another_user_is_refused(memtop):
    memtop.start("hal.alloc(MiB); pause()").hear()
    path = memtop.jobs()[0]["socket"]
    private = [os.path.dirname(path), path, *memtop.kept.iterdir()]
    assert [os.stat(each).st_mode & 0o77 for each in private] == [0, 0, 0]
    with watch(memtop) as viewer:
        assert read_as(os.getuid(), path) == viewer.recv(4)
    if os.getuid() != 0:
        return  # only root can become somebody else
    assert read_as(NOBODY, path) == b"PermissionError"
    # The collector checks for itself, even if the user has opened up the files.
    for each in (memtop.tmpdir, *private[:2]):
        os.chmod(each, 0o777)
    assert read_as(NOBODY, path) in (b"", b"ConnectionResetError", b"BrokenPipeError")
    os.chmod(private[0], 0o700)
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, preexec_fn=lambda: os.setuid(NOBODY)
    ) as other:
        assert "belongs to another user" in memtop.run("attach", other.pid).stderr
