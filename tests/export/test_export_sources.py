"""Every format, from each kind of source: running, cut short, damaged, approximate, several."""

import os
import re
import signal
import struct
import subprocess

import pytest
from exporting import ENDINGS, export, exported
from harness import NATIVE_JOB, PATIENCE, ROOT, MiB, wait_for
from readers import Dump, Snapshot, Trace, flame_graph, folded_lines

HISTORIES = ["pickle", "pftrace", "db", "csv"]
KEYFRAME = 2


def read(path):
    """The bytes that the pool of npu:0 has in use at the export's end, and the file's notes."""
    if path.suffix == ".pickle":
        found = Snapshot(path)
        return found.used(), found.notes
    if path.suffix == ".pftrace":
        found = Trace(path)
        return found.values(r"npu:0\|npu:0 used")[-1], found.notes
    if path.suffix == ".folded":
        return sum(size for frames, size in folded_lines(path) if frames[1] == "pta"), None
    if path.suffix == ".html":
        text = path.read_text("utf-8")
        root = re.search(r"data-bytes=(\d+)", text)
        return int(root[1]), re.findall("Note:</b> (.*)</p>", text)
    found = Dump(path)
    return found.used["0", "PTA"], found.notes


def check(memtop, endings, args, used, *words):
    """Each of the words is in a note on stderr, and each of those is in the file."""
    for ending in endings:
        path, notes = export(memtop, ending, *args)
        found, own_notes = read(path)
        assert used in (None, found), ending
        assert all(word in " ".join(notes) for word in words) and bool(notes) == bool(words), notes
        assert own_notes is None or set(notes) <= set(own_notes)


@pytest.mark.slow
def test_a_running_job(memtop):
    job = memtop.start("""
        import memtop
        first, gone = empty(64 * MiB - 32), empty(32 * MiB - 32)
        memtop.mark("two")
        del gone
        pause()
    """)
    job.hear()
    check(memtop, ENDINGS, ["job.py"], 64 * MiB)
    check(memtop, ENDINGS, ["--at", "mark:two", job.process.pid], 96 * MiB)
    check(memtop, HISTORIES, ["--from", "mark:two", "job.py"], 64 * MiB)
    assert job.finish() == 0


def test_a_running_job_with_no_recording_has_its_present(memtop):
    job = memtop.start(
        "kept = empty(64 * MiB - 32); empty(32 * MiB - 32); pause()", "--keep", "none"
    )
    job.hear()
    check(memtop, HISTORIES, ["job.py"], 64 * MiB, "No events are kept")
    result = memtop.run("export", "-o", "x.pickle", "--at", "peak", "job.py")
    assert result.returncode == 1 and "no recording" in result.stderr


FLIGHT = """
    import memtop, random
    empty(4 * GiB - 32)
    empty_cache()
    slots = [None] * 50
    for step in range(60):
        memtop.step()
        for _ in range(5000):
            slots[random.randrange(50)] = empty(random.randrange(1, MiB))
        time.sleep(0.01)
    pause(counters()["pool"]["0"])
    os._exit(1)
"""


@pytest.mark.slow
def test_a_flight_recording_that_has_lost_its_start(memtop):
    job = memtop.start(FLIGHT, "--keep", "1M", "--stacks", "none")
    used = job.hear()["used"]
    check(memtop, ["pftrace"], ["job.py"], used, "no longer kept")
    assert job.finish() == 1
    (path,) = memtop.kept.glob("*.memtop")
    check(memtop, ["db"], ["--at", "exit", path], used, "made then")
    check(memtop, ["pickle"], [path], used, "the state at exit")
    check(memtop, ["folded", "html"], [path], 4096 * MiB, "no longer kept")
    trace = Trace(exported(memtop, "pftrace", path))
    assert max(trace.values(r"npu:0\|npu:0 used")) == 4096 * MiB
    assert [each.name for each in trace.slices("steps")] == [f"step {n + 1}" for n in range(60)]
    result = memtop.run("export", "-o", "x.db", "--at", "peak", path)
    assert result.returncode == 1 and "the nearest are at" in result.stderr


def chunks_of(data):
    at = 12
    while at < len(data):
        kind, _, stored = struct.unpack_from("<HHI", data, at + 4)
        yield kind, at, at + 36 + stored
        at += 36 + stored


@pytest.mark.slow
def test_a_recording_with_a_hole_or_no_end(memtop):
    script = """
        kept = []
        for _ in range(5):
            kept.append(empty(32 * MiB - 32))
            pause()
        os._exit(0)
    """
    job, path = memtop.start(script, "-o", "job.memtop"), memtop.directory / "job.memtop"

    def end_of_recording_of(count):
        line = f" {count * 32 * MiB}\n"
        job.hear()
        wait_for(lambda: line in memtop.run("export", "-ffolded", "-o-", path).stdout)
        *_, (_, _, end) = chunks_of(path.read_bytes())
        job.resume()
        return end

    hole = [end_of_recording_of(count) for count in range(1, 6)][1:3]
    assert job.finish() == 0
    data = path.read_bytes()
    last_keyframe = [at for kind, at, _ in chunks_of(data) if kind == KEYFRAME][-1]
    path.write_bytes(data[: hole[1]])
    check(memtop, ENDINGS, ["--at", "now", path], 96 * MiB, "stops short")
    path.write_bytes(data[: hole[0]] + data[hole[1] :])
    check(memtop, HISTORIES, ["--at", "now", path], 0, "damaged", "Events are missing")
    path.write_bytes(data[: hole[0]] + data[hole[1] : last_keyframe])
    check(memtop, ["pickle", "csv", "folded"], ["--at", "exit", path], 128 * MiB, "approximate")
    assert "npu:0 (approximate)" in flame_graph(exported(memtop, "folded", path))


def test_a_stretch_after_the_last_process_says_why_it_is_empty(memtop):
    path = ROOT / "tests/recordings/format-4.memtop"  # its collector outlived the job by 5 ms
    after = memtop.report(path)["job"]["duration_s"] + 0.002
    check(memtop, ["pickle"], ["--from", after, "--at", "exit", path], 0, "no process since 19")


@pytest.mark.slow
def test_lost_events_are_told_in_every_format(memtop):
    job = memtop.start([NATIVE_JOB, "churn"], "-o", "job.memtop", "--stacks", "none")
    job.resume()
    job.hear()
    (collector,) = memtop.processes("memtop-collector")
    os.kill(collector, signal.SIGSTOP)
    for _ in range(2):
        job.resume()
        job.hear()
    os.kill(collector, signal.SIGCONT)
    assert job.finish() == 0
    args = ["--at", "exit", "job.memtop"]
    check(memtop, ["folded", "html"], args, None, "events were lost")
    end = memtop.report("job.memtop")["job"]["duration_s"]
    check(memtop, HISTORIES, ["--from", f"{end - 0.001:.6f}", *args], None, "events were lost")
    assert "npu:0 (approximate)" in flame_graph(exported(memtop, "folded", *args))


def test_several_machines_or_a_refusal(memtop, training, awkward):
    both = [training.path, awkward.path]
    roots = {
        frames[0] for frames, _ in folded_lines(exported(memtop, "folded", "--at=exit", *both))
    }
    trace = Trace(exported(memtop, "pftrace", *both))
    assert len(roots) == 2 and set(trace.roots) == {f"{node}: job.py" for node in roots}
    assert len(trace.slices("spans")) == 7 + 4
    path, notes = export(memtop, "html", "--at", "step:2", *both)
    assert "is left out" in notes[0] and path.read_text("utf-8").count("<article>") == 1
    for ending in "pickle", "db", "csv":
        result = memtop.run("export", "-o", f"x.{ending}", *both)
        assert result.returncode == 2 and "holds one machine" in result.stderr


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_recordings_of_earlier_formats(memtop, name):
    path = ROOT / f"tests/recordings/{name}.memtop"
    (pools,) = (
        d["pools"] for d in memtop.report(path, "--at=peak")["devices"] if d["id"] == "npu:0"
    )
    for ending in "pickle", "pftrace", "db":
        found = exported(memtop, ending, "--from=peak", "--at=peak", path)
        assert read(found)[0] == pools["pta"]["used"]


def peak_rss(memtop, *args):
    words = [str(word) for word in (memtop.binary, *args)]
    env = {**memtop.env, "ASAN_OPTIONS": memtop.env["ASAN_OPTIONS"] + ":quarantine_size_mb=1"}
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=env) as process:
        size, peak = 0, 0
        while block := process.stdout.read(MiB):
            size += len(block)
            with open(f"/proc/{process.pid}/status") as status:
                peak = max([peak, *(int(line.split()[1]) for line in status if "VmHWM" in line)])
        assert process.wait(PATIENCE) == 0
    return size, peak * 1024


@pytest.mark.slow
def test_memory_does_not_follow_the_length_of_the_run(memtop):
    short, long = (memtop.record([NATIVE_JOB, "churn"], input="\n" * n).path for n in (1, 3))
    for name in "torch", "memscope-csv":
        before, after = (
            peak_rss(memtop, "export", "-f", name, "-o-", f"{each}@exit") for each in (short, long)
        )
        assert after[0] - before[0] > 24 * MiB and after[1] - before[1] < 8 * MiB


def test_each_source_may_name_the_instant_if_all_name_the_same(memtop):
    first, second = (memtop.record(f"held = empty({size} * GiB)").path for size in (1, 2))
    folded = memtop.output("export", "-qf", "folded", "-o", "-", f"{first}@peak", f"{second}@peak")
    assert folded == memtop.output("export", "-qf", "folded", "-o", "-", "--at=peak", first, second)
    assert len(folded.splitlines()) >= 2
    mixed = memtop.run("export", "-f", "folded", "-o", "-", f"{first}@peak", f"{second}@exit")
    assert mixed.returncode == 2 and "one WHEN" in mixed.stderr
