"""Recordings, and the same stream on the job's socket."""

import json
import socket
import stat
import struct

import pytest
from books import check_books
from harness import NATIVE_JOB, PATIENCE, GiB, MiB, device, wait_for

KEYFRAME = 2
HELLO_OF_A_VIEWER = struct.pack("=QI", 0x6F6C6C6548746D, 2).ljust(2048, b"\0")


def count_keyframes(stream):
    at, count = 12, 0
    while at + 36 <= len(stream):
        kind, _, stored = struct.unpack_from("<HHI", stream, at + 4)
        count += kind == KEYFRAME
        at += 36 + stored
    return count


def connect_viewer(memtop):
    (job,) = wait_for(memtop.jobs)
    viewer = socket.socket(socket.AF_UNIX)
    viewer.settimeout(PATIENCE)
    viewer.connect(job["socket"])
    viewer.sendall(HELLO_OF_A_VIEWER)
    return viewer


def read_to_end(viewer):
    with viewer, viewer.makefile("rb") as file:
        return file.read()


def burst(memtop, job):
    """Lets native_job allocate, and the collector catch up. Gives the counters and a time."""
    job.resume()
    counters = job.hear()

    def caught_up():
        report = memtop.report("native_job")
        pools = [each["pools"]["pta"] for each in report["devices"] if "pta" in each["pools"]]
        return pools and pools[0]["allocs"] == counters["pool"]["0"]["allocs"] and report["at_s"]

    return counters, wait_for(caught_up)


def test_a_recording_can_be_read_while_it_is_written(memtop):
    job = memtop.start("hal.alloc(GiB); pause()", "-o", "job.memtop")
    job.hear()
    wait_for(lambda: '"npu:0"' in memtop.run("report", "--json", "job.memtop").stdout)
    wait_for(lambda: device(memtop.report("job.memtop", "--at", "now"))["driver"]["live"] == GiB)
    report = memtop.report("job.memtop")
    assert not report["job"]["complete"] and "stops short" in report["notes"][0]
    assert job.finish() == 0
    assert memtop.report("job.memtop")["job"]["complete"]
    assert stat.S_IMODE((memtop.directory / "job.memtop").stat().st_mode) == 0o600


def test_a_long_run_is_exact_for_every_reader(memtop):
    job = memtop.start([NATIVE_JOB, "churn"], "-o", "long.memtop")
    slow = connect_viewer(memtop)
    history = [burst(memtop, job) for _ in range(9)]
    late = connect_viewer(memtop)
    connect_viewer(memtop).close()
    # Viewers have only a moment after the end, so the job lives until the slow one has caught up.
    backlog = b""
    while count_keyframes(backlog) < 2:
        backlog += slow.recv(MiB)
    job.process.stdin.close()
    streams = {"slow": backlog + read_to_end(slow), "late": read_to_end(late)}
    assert job.finish() == 0

    recording = (memtop.directory / "long.memtop").read_bytes()
    assert count_keyframes(recording) > 2
    assert len(streams["late"]) < len(streams["slow"]) < len(recording)
    whole = memtop.report("long.memtop", "--at", "exit", "--top", 0)
    check_books(whole, history[-1][0])
    for name, stream in streams.items():
        (memtop.directory / f"{name}.memtop").write_bytes(stream)
        seen = memtop.report(f"{name}.memtop", "--at", "exit", "--top", 0)
        assert (seen["devices"], seen["stacks"]) == (whole["devices"], whole["stacks"])
    for counters, time_s in history[1::3]:
        pool = device(memtop.report("long.memtop", "--at", f"{time_s:.6f}s"))["pools"]["pta"]
        assert pool["used"] == counters["pool"]["0"]["used"]


def test_a_cut_recording_gives_what_it_has(memtop):
    job = memtop.record("hal.alloc(GiB)")
    job.path.write_bytes(job.path.read_bytes()[:-1])
    assert device(job.report())["driver"]["peak"] == GiB


def test_the_same_file_can_be_recorded_to_again_at_once(memtop):
    script = 'for i in $(seq 9); do "$0" run -q -o same.memtop -- "$1" grow $i 0 || exit; done'
    result = memtop.run("run", "-q", "--", "sh", "-c", script, memtop.binary, NATIVE_JOB)
    assert (result.returncode, result.stderr) == (0, "")
    assert device(memtop.report("same.memtop"))["driver"]["peak"] == 9


@pytest.mark.parametrize(
    "ending",
    ["sys.exit(1)", "os.kill(os.getpid(), 9)", "try: empty(99 * GiB)\nexcept Error: pass"],
    ids=["status", "signal", "OOM"],
)
def test_a_job_that_failed_is_kept_without_being_asked(memtop, ending):
    result = memtop.run("run", "--dir", "here", "--", *memtop.command(f"hal.alloc(GiB)\n{ending}"))
    (kept,) = (memtop.directory / "here").iterdir()
    assert result.stderr.endswith(f"memtop report {kept}\n")
    listed = json.loads(memtop.output("ls", "--json", "--dir", "here"))["recordings"]
    assert [(each["path"], each["bytes"]) for each in listed] == [(str(kept), kept.stat().st_size)]
    assert str(kept) in memtop.output("ls", "--dir", "here")
    assert device(memtop.report(kept))["driver"]["live"] == GiB
    assert "not kept" in memtop.run("report", "--at", "0s", kept).stderr


def test_old_kept_files_make_room_and_the_users_own_stay(memtop):
    memtop.kept.mkdir()
    (memtop.kept / "mine.memtop").touch()
    for number in range(210):
        (memtop.kept / f"job-20200101-000000-{number}.kept.memtop").touch()
    assert memtop.run("run", "--", "true").returncode == 0
    assert len(list(memtop.kept.glob("*.kept.memtop"))) == 200
    assert (memtop.kept / "mine.memtop").exists()
