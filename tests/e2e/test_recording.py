"""Recordings, and the same stream on the job's socket."""

import json
import os
import re
import resource
import shutil
import signal
import socket
import stat
import struct
import subprocess
import sys

import pytest
from books import check_books
from harness import NATIVE_JOB, PATIENCE, SIM, GiB, MiB, device, is_running, stacks, wait_for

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
    history = []
    # The collector gives up on a viewer that is 4 MiB behind, and later sends it a keyframe.
    while (memtop.directory / "long.memtop").stat().st_size < 6 * MiB:
        history.append(burst(memtop, job))
    late = connect_viewer(memtop)
    connect_viewer(memtop).close()
    # Viewers have only a moment after the end, so the job lives until the slow one has caught up.
    backlog = b""
    while count_keyframes(backlog) < 2:
        more = slow.recv(MiB)
        assert more
        backlog += more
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
    assert memtop.report(kept, "--at", "0s")["stacks"] == []
    assert memtop.report(kept)["job"]["complete"]


def test_old_kept_files_make_room_and_the_users_own_stay(memtop):
    memtop.kept.mkdir()
    (memtop.kept / "mine.memtop").touch()
    for number in range(210):
        (memtop.kept / f"job-20200101-000000-{number}.kept.memtop").touch()
    assert memtop.run("run", "--", "true").returncode == 0
    assert len(list(memtop.kept.glob("*.kept.memtop"))) == 200
    assert (memtop.kept / "mine.memtop").exists()


def test_kept_files_are_capped_in_bytes_but_for_the_newest_and_those_in_use(memtop):
    running = memtop.start("pause()")
    running.hear()
    (in_use,) = memtop.kept.iterdir()
    names = ["1.kept.memtop", "2.kept.memtop", "3.kept.log"]
    for age, name in enumerate(reversed(names), 1):
        with (memtop.kept / f"job-20200101-000000-{name}").open("wb") as file:
            file.truncate(2 * GiB)
            os.utime(file.fileno(), (0, 1e9 - age))
    assert memtop.run("run", "--", "true").returncode == 0
    left = {path.name.rpartition("-")[2] for path in memtop.kept.iterdir() if path != in_use}
    assert left == set(names[1:]) and in_use.exists()


def used(report):
    return device(report)["pools"]["pta"]["used"]


@pytest.mark.slow
def test_the_flight_recorder_keeps_the_newest_and_can_be_copied_and_saved(memtop):
    job = memtop.start([NATIVE_JOB, "churn"], "--keep", "1M")
    history = [burst(memtop, job)]
    (kept,) = memtop.kept.iterdir()
    for _ in range(5):
        history.append(burst(memtop, job))
        assert max(kept.stat().st_size, kept.stat().st_blocks * 512) <= MiB
    memtop.run("ctl", "native_job", "save", "saved.memtop").check_returncode()
    shutil.copy(kept, memtop.directory / "copied.memtop")

    for source in ("native_job", "saved.memtop", "copied.memtop"):
        counters, time_s = history[-2]
        report = memtop.report(source, "--at", f"{time_s:.6f}s")
        assert used(report) == counters["pool"]["0"]["used"]
        pool = device(report)["pools"]["pta"]
        assert pool["allocs"] == history[-1][0]["pool"]["0"]["allocs"]
        assert used(memtop.report(source, "--at", "peak")) == pool["peak_used"]
        assert report["job"]["complete"] == (source == "native_job")

        refusal = memtop.run("report", source, "--at", f"{history[0][1]:.6f}s")
        assert (refusal.returncode, refusal.stdout) == (1, "")
        earliest = re.search(r"no longer kept: the earliest is (\S+)\. ", refusal.stderr)[1]
        assert used(memtop.report(source, "--at", earliest)) > 0
    assert job.finish() == 0 and not list(memtop.kept.iterdir())


def test_a_save_that_cannot_be_whole_leaves_nothing(memtop):
    job = memtop.start([NATIVE_JOB, "churn"])
    burst(memtop, job)
    (memtop.directory / "out").mkdir()
    (memtop.directory / "out/link.memtop").symlink_to("elsewhere")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    full = memtop.run("ctl", "native_job", "save", "out/big.memtop", preexec_fn=limit)
    assert full.returncode == 1 and "File too large" in full.stderr
    taken = memtop.run("ctl", "native_job", "save", "out/link.memtop")
    assert taken.returncode == 1 and "left as it is" in taken.stderr
    assert os.listdir(memtop.directory / "out") == ["link.memtop"]


def test_the_last_event_before_sigkill_is_in_the_recording(memtop):
    job = memtop.record(
        "for size in range(1, 3001): hal.alloc(size)\nos.kill(os.getpid(), 9)", status=137
    )
    report = job.at("exit")
    assert device(report)["driver"]["live"] == sum(range(1, 3001))
    assert (report["job"]["signal"], report["job"]["complete"]) == (9, True)


@pytest.mark.parametrize("options", [["-o", "job.memtop"], ["--keep", "1M"]], ids=["-o", "--keep"])
def test_the_recording_opens_after_sigkill_of_a_busy_collector(memtop, options):
    job = memtop.start([NATIVE_JOB, "churn"], *options)
    counters, _ = [burst(memtop, job) for _ in range(2)][-1]
    (path,) = (*memtop.directory.glob("*.memtop"), *memtop.directory.glob("kept/*"))

    def allocs():
        return device(memtop.report(path, "--at", "now"))["pools"]["pta"]["allocs"]

    (collector,) = memtop.processes("memtop-collector")
    for _ in range(8):
        job.resume()
    seen = wait_for(lambda: (now := allocs()) > counters["pool"]["0"]["allocs"] and now)
    os.kill(collector, signal.SIGKILL)
    wait_for(lambda: not is_running(collector))
    report = memtop.report(path)
    assert allocs() >= seen and not report["job"]["complete"]
    assert re.search(r"stops short, at \d", report["notes"][0])
    assert "approximate" not in report["notes"][0] and "damaged" not in report["notes"][0]
    assert all(job.hear() for _ in range(8)) and job.finish() == 0


@pytest.mark.slow
@pytest.mark.parametrize("space_returns", [True, False])
def test_a_full_disk_is_told_and_ends_no_recording_for_good(memtop, space_returns):
    script = "hal.alloc(GiB); pause(); hal.alloc(2 * GiB); pause(); hal.alloc(4 * GiB)"
    job = memtop.start(script, "-o", "job.memtop")
    job.hear()
    before_s = memtop.report("job.py")["at_s"]
    memtop.report("job.py", "--at", f"{before_s:.6f}s")  # waits for the file to have it
    (collector,) = memtop.processes("memtop-collector")
    usual = resource.prlimit(collector, resource.RLIMIT_FSIZE)
    size = (memtop.directory / "job.memtop").stat().st_size
    resource.prlimit(collector, resource.RLIMIT_FSIZE, (size + 10, usual[1]))
    job.resume()
    job.hear()
    during = wait_for(lambda: (now := memtop.report("job.py"))["notes"] and now)
    assert "File too large" in during["notes"][0]
    if space_returns:
        resource.prlimit(collector, resource.RLIMIT_FSIZE, usual)
    assert job.finish() == 0 and "File too large" in job.stderr

    report = memtop.report("job.memtop")
    assert not report["job"]["complete"]
    assert device(report)["driver"]["peak"] == (7 * GiB if space_returns else GiB)
    told = "could not be written: the disk was full" if space_returns else "stops short, at"
    assert told in report["notes"][0]
    assert device(memtop.report("job.memtop", "--at", f"{before_s:.6f}s"))["driver"]["live"] == GiB


def test_damage_is_told_with_its_times_and_the_instants_around_it_open(memtop):
    job = memtop.start([NATIVE_JOB, "churn"], "-o", "job.memtop")
    path = memtop.directory / "job.memtop"
    _, time_s = burst(memtop, job)
    memtop.report("native_job", "--at", f"{time_s:.6f}s")  # waits for the file to have it
    first_bytes = path.stat().st_size
    counters, _ = burst(memtop, job)
    assert job.finish() == 0
    content = bytearray(path.read_bytes())
    content[(first_bytes + len(content)) // 2] ^= 1
    path.write_bytes(content)

    report = memtop.report(path, "--at", "exit", "--top", 0)
    check_books(report, counters)
    gap = re.search(r"damaged: the instants from (\S+)s to (\S+)s are missing", report["notes"][0])
    assert not report["job"]["complete"] and gap[0] in memtop.output("report", path).replace(
        "\n", " "
    )
    assert used(memtop.report(path, "--at", gap[1])) > 0
    result = memtop.run("report", path, "--at", f"{(float(gap[1]) + float(gap[2])) / 2:.6f}")
    assert result.returncode == 1 and f"the nearest are {gap[1]}s and {gap[2]}s" in result.stderr


def test_a_newer_format_is_refused_by_its_number(memtop):
    job = memtop.record("hal.alloc(GiB)")
    content = job.path.read_bytes()
    job.path.write_bytes(content[:8] + struct.pack("<I", 77) + content[12:])
    result = memtop.run("report", job.path)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"{job.path} has format 77" in result.stderr and "newer memtop" in result.stderr


def test_a_recording_opens_from_a_pipe_and_without_its_first_bytes(memtop):
    job = memtop.record("hal.alloc(GiB)")
    with subprocess.Popen(["cat", job.path], stdout=subprocess.PIPE) as cat:
        piped = memtop.run("report", "--json", "/dev/stdin", stdin=cat.stdout, input=None)
    assert json.loads(piped.stdout) == job.report()
    job.path.write_bytes(bytes(100) + job.path.read_bytes()[100:])
    assert device(job.report())["driver"]["peak"] == GiB


def test_a_recording_needs_none_of_the_jobs_files(memtop):
    home = memtop.directory / "home"
    shutil.copytree(SIM, home / "sim")
    source = "def grow():\n    return hal.alloc(GiB)\nkept = grow()\nmstx.mark('held')"
    script = memtop.script(source, "home/job.py")
    places = {"ASCEND_HOME_PATH": home / "sim", "PYTHONPATH": home / "sim/site-packages"}
    places["LD_LIBRARY_PATH"] = home / "sim/lib64"
    command = ["sh", "-c", '"$0" "$1" && "$2" grow 4096 0', sys.executable, script]
    job = memtop.record([*command, shutil.copy(NATIVE_JOB, home)], env=places)
    times = ("peak", "exit", "mark:held")
    before = [(job.at(when), job.text("--at", when)) for when in times]

    shutil.rmtree(home)
    assert [(job.at(when), job.text("--at", when)) for when in times] == before
    python, native = stacks(job.at("exit"), "driver")
    assert python["site"]["function"] == "grow" and "return hal.alloc(GiB)" in before[2][1]
    assert any("KvCache::grow" in (frame["function"] or "") for frame in native["native"])
