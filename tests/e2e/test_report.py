"""`memtop report` and `memtop ls`, on running jobs and on recordings."""

import json
import os
import re
import stat
import sys
import unicodedata

import pytest
from harness import ROOT, GiB, MiB, device, line_of, stacks, wait_for

# A peak on each device, a failure that is cured, one that is not, and something left at the end.
STORY = """
    weights = hal.alloc(2 * GiB, 1, module="GE")
    spike = hal.alloc(7 * GiB, 1, module="HCCL")
    hal.free(spike)
    fail("huge_pages")
    cache = acl.malloc_as("RUNTIME", GiB, 0)
    scores = hal.alloc(4 * GiB, 0, module="GE")
    hal.free(scores)
    staging = pinned(4 * MiB)
    del staging
    hal.free(cache)
    try:
        hal.alloc(99 * GiB, 0)
    except OutOfMemoryError:
        left = hal.alloc(3 * GiB, 0, module="HCCL")
"""


def held(report):
    """GiB on npu:0 and npu:1."""
    return tuple(device(report, f"npu:{i}")["driver"]["live"] / GiB for i in (0, 1))


@pytest.mark.parametrize(
    ("when", "expected", "heading"),
    [
        ("peak", (0, 9), "at the peak of npu:1"),
        ("peak:npu:0", (5, 2), "at the peak of npu:0"),
        ("peak:0", (5, 2), "at the peak of npu:0"),
        ("peak:host", (1, 2), "at the peak of host"),
        ("oom", (0, 2), "at OOM 2"),
        ("oom:1", (0, 2), "at OOM 1"),
        ("exit", (3, 2), "at exit"),
        ("now", (0, 0), "Memory now"),
        ("0s", (0, 0), "at that time"),
    ],
)
def test_each_instant(memtop, when, expected, heading):
    job = memtop.record(STORY)
    report = job.at(when)
    assert held(report) == expected
    assert [device(report, f"npu:{i}")["driver"]["peak"] for i in (0, 1)] == [5 * GiB, 9 * GiB]
    assert heading in job.text("--at", when)


# Step N leaves N pages more behind, and a large block lives between it and the next.
STEPS = """
    def train(steps):
        for step in steps:
            marker = mstx.range_start("step start")
            kept.append(hal.alloc(step * 4096))
            mstx.range_end(marker)
            scratch = hal.alloc(GiB)
            mstx.mark(f"after {step}"), mstx.mark("again")
            hal.free(scratch)
    kept = []
"""


def driver_bytes(report):
    return device(report)["driver"]["live"]


def after_step(number):
    return sum(range(number + 1)) * 4096


def test_a_step_a_mark_and_a_time_on_a_running_job_and_on_its_recording(memtop):
    job = memtop.start(STEPS + "    train(range(1, 6)); pause(); sys.exit(1)")
    job.hear()
    (kept,) = memtop.kept.iterdir()
    for source in ("job.py", kept):
        whole = memtop.report(source, "--at", "now")
        for when, expected in [
            ("step:2", after_step(2)),
            ("STEP:5", after_step(5)),
            ("mark:after 3", after_step(3) + GiB),
            ("mark:again", after_step(5) + GiB),
        ]:
            report = memtop.report(source, "--at", when, "--top", 0)
            assert driver_bytes(report) == expected
            assert sum(stack["live"] for stack in stacks(report, "driver")) == expected
            assert device(report)["driver"]["peak"] == after_step(5) + GiB
            assert report["steps"] == whole["steps"] and len(whole["steps"]) == 5
            assert report["job"]["events"] == whole["job"]["events"]
        assert "at the end of step 2" in memtop.output("report", source, "--at", "step:2")

        step = whole["steps"][3]
        for form in ("{:.6f}s", "{:.6f}", "0m{:.6f}s", "00:{:09.6f}", "0:00:{:09.6f}"):
            report = memtop.report(source, "--at", form.format(step["start_s"]))
            assert report["at_s"] == pytest.approx(step["start_s"])
            assert driver_bytes(report) in (after_step(3), after_step(4))
        for when, reason in [
            ("step:6", "from step:1 to step:5"),
            ("step:0", "from step:1 to step:5"),
            ("mark:after", "no mark 'after'. The latest are 'again', 'after 5'"),
            ("01:30:00", "has not been reached"),
        ]:
            result = memtop.run("report", source, "--at", when)
            assert (result.returncode, result.stdout) == (1, "") and reason in result.stderr
        assert job.finish() == 1


def test_steps_and_marks_that_were_summed_up_are_found_in_the_recording(memtop):
    job = memtop.record(STEPS.replace("step * 4096", "4096") + "    train(range(1, 5001))")
    assert len(job.report()["steps"]) < 4000
    assert "after 1001" not in [mark["name"] for mark in job.report()["marks"]]
    for step in (1001, 1002):
        assert driver_bytes(job.at(f"step:{step}")) == step * 4096
    assert driver_bytes(job.at("mark:after 1001")) == 1001 * 4096 + GiB


def test_a_snapshot_needs_no_recording(memtop):
    job = memtop.start("hal.alloc(GiB); pause(); hal.alloc(GiB); pause()", "--keep", 0)
    job.hear()
    memtop.run("ctl", "job.py", "snapshot", "warm").check_returncode()
    job.resume()
    job.hear()
    assert driver_bytes(memtop.report("job.py", "--at", "mark:warm")) == GiB


def test_a_recording_opens_at_its_last_failure_or_else_its_peak(memtop):
    failed = memtop.record(STORY)
    assert failed.report() == failed.report("--at", "oom:2")
    cured = memtop.record(STORY.replace("99 * GiB", "MiB"))
    assert cured.report() == cured.report("--at", "peak")


def test_an_instant_that_there_is_not_is_refused(memtop):
    job = memtop.record(STORY)
    for args, reason in [
        (["--at", "oom:3"], "the last is oom:2"),
        (["--at", "peak:npu:5"], "never used npu:5"),
        (["--at", "2h"], "has not been reached"),
        (["--at", "step:1"], "has marked no step"),
        (["--at", "mark:loaded"], "no mark"),
        (["--process", "1"], "no process 1"),
    ]:
        result = memtop.run("report", job.path, *args)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
        assert reason in result.stderr


def test_a_rank_in_place_of_a_pid_gets_the_pids(memtop):
    job = memtop.record("os.environ['RANK'] = '1'; hal.alloc(GiB); tell(os.getpid())")
    result = memtop.run("report", job.path, "--process", 1)
    assert result.returncode == 1 and f"takes a pid: {job.told[0]} (rank 1)" in result.stderr


def test_an_instant_may_follow_the_source_as_in_diff(memtop):
    job = memtop.record(STORY)
    assert memtop.report(f"{job.path}@oom:1") == job.report("--at", "oom:1") != job.report()
    odd = job.path.rename(job.path.with_name("run@2"))
    assert memtop.report(f"{odd}@peak") == memtop.report(odd, "--at", "peak")


@pytest.mark.parametrize("ending", ["", "os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_a_step_that_ends_with_its_process_still_has_its_memory(memtop, ending):
    script = f"import memtop\nfor _ in range(2): memtop.step(); hal.alloc(GiB)\n{ending}"
    memtop.run("run", "-o", "job.memtop", "--", *memtop.command(script))
    assert device(memtop.report("job.memtop", "--at", "step:2"))["driver"]["live"] == 2 * GiB


def test_a_running_job_is_found_by_name_pid_and_socket(memtop):
    socket = memtop.tmpdir / "chosen.sock"
    script = (
        "if os.fork() == 0: hal.alloc(GiB); pause([os.getppid(), os.getpid()])\nelse: os.wait()"
    )
    job = memtop.start(script, "--name", "my server", "--socket", socket)
    pids = job.hear()
    for name in ("my server", socket, *pids):
        assert device(memtop.report(name))["driver"]["live"] == GiB
    assert memtop.output("report", "my server").startswith("my server running for ")
    (listed,) = memtop.jobs()
    assert (listed["name"], listed["socket"]) == ("my server", str(socket))
    assert listed["pid"] == pids[0] and sorted(listed["pids"]) == sorted(pids)
    assert re.search(rf"\nmy server +{pids[0]} +2 ", memtop.output("ls"))
    assert stat.S_IMODE(socket.stat().st_mode) == 0o600
    assert job.finish() == 0
    assert memtop.output("ls").startswith("No job is running.") and not socket.exists()


def test_two_jobs_of_one_name_need_a_pid(memtop):
    pids = [memtop.start("pause(os.getpid())").hear() for _ in range(2)]
    assert [job["pid"] for job in memtop.jobs()] == pids
    result = memtop.run("report", "job.py")
    assert result.returncode == 1 and "2 running jobs are called 'job.py'" in result.stderr


@pytest.mark.parametrize("options", [[], ["-o", "job.memtop"], ["--keep", "0"]], ids=str)
def test_an_earlier_time_of_a_running_job_needs_a_recording(memtop, options):
    script = "hal.alloc(GiB); pause(); hal.alloc(GiB); pause()"
    job = memtop.start(script, *options)
    job.hear()
    first_s = memtop.report("job.py")["at_s"]
    then = wait_for(lambda: (now := memtop.report("job.py")["at_s"]) > first_s and now)
    job.resume()
    job.hear()
    result = memtop.run("report", "--json", "--at", f"{(first_s + then) / 2:.6f}s", "job.py")
    if "--keep" in options:
        assert result.returncode == 1 and "the job has no recording" in result.stderr
    else:
        driver = device(json.loads(result.stdout))["driver"]
        assert (driver["live"], driver["peak"], driver["allocs"]) == (GiB, 2 * GiB, 2)


def test_top_limits_the_stacks_and_text_folds_the_small(memtop):
    large = "".join(f"hal.alloc({size} * MiB)\n" for size in range(101, 113))
    job = memtop.record("hal.free(hal.alloc(7))\nhal.alloc(24)\n" + large)
    sizes = [size * MiB for size in range(112, 100, -1)]
    for args, expected in [
        ([], sizes[:10]),
        (["--top", 2], sizes[:2]),
        (["--top", 0], sizes + [24, 0]),
    ]:
        assert [stack["live"] for stack in job.report(*args)["stacks"]] == expected
    assert "in 11 more" in job.text("--top", 2) and "hal.alloc(24)" in job.text("--top", 0)

    job = memtop.record("hal.alloc(24)\nhal.alloc(GiB)")
    assert "24 B in 1 more" in job.text() and "24 B" not in job.stderr
    assert "hal.alloc(24)" in job.text("--top", 5)


def test_a_process_that_had_no_oom_gets_no_list_of_them(memtop):
    job = memtop.record(
        """
        import os, subprocess, sys
        if len(sys.argv) > 1:
            for size in (99, 98):
                try:
                    hal.alloc(size * GiB)
                except Exception:
                    hal.alloc(GiB)
        else:
            hal.alloc(GiB)
            subprocess.run([sys.executable, __file__, "fail"], check=True)
        """
    )
    assert "Every OOM" in job.text()
    assert "Every OOM" not in job.text("--process", job.report()["job"]["pid"])


def test_text_at_an_oom_gives_each_device_once(memtop):
    job = memtop.record(STORY)
    text = job.text()
    assert re.findall(r"^  (\S+), .* held +peak$", text, re.MULTILINE) == ["npu:0", "npu:1", "host"]
    line = line_of(memtop.directory / "job.py", "99 * GiB")
    assert re.search(rf"oom:2 .* 99.0 GiB +failed +huge_request +job.py:{line} ", text)
    assert "1 OOM, 1 more cured by a retry" in text
    pid = job.report()["job"]["pid"]
    assert f"Process {pid} at OOM 2" in job.text("--process", pid)


def test_a_mapped_file_is_listed_beside_rss(memtop):
    path = memtop.directory / "weights.bin"
    path.write_bytes(bytes(8 * MiB))
    job = memtop.start(f"""
        import mmap
        with open({str(path)!r}, "rb") as file:
            weights = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        private = weights.read() * 8
        pause()
    """)
    job.hear()

    def host():
        found = [each for each in memtop.report("job.py")["devices"] if each["id"] == "host"]
        return found[0] if found else {"mapped_files": [], "rss": None}

    expected = {"path": str(path), "mapped": 8 * MiB, "resident": 8 * MiB}
    wait_for(lambda: expected in host()["mapped_files"] and (host()["rss"] or 0) > 72 * MiB)
    assert re.search(
        rf"weights.bin \(mapped\)\n +{re.escape(str(path))}\n", memtop.output("report", "job.py")
    )
    assert job.finish() == 0 and str(path) not in job.stderr


def test_the_jobs_own_bytes_stay_text(memtop):
    nasty = os.fsdecode(b"\x1b[2J\x07\xc2\x9b\xe2\x80\xae\xff\x7f")
    source = (
        "kept = empty(GiB)  # \x1b[2J\x9b\npause()\ntry: empty(99 * GiB)\nexcept Error: sys.exit(1)"
    )
    script = memtop.script(source, name=f"a{nasty}.py")
    job = memtop.start([sys.executable, script, nasty + "\n"])
    job.hear()
    outputs = [memtop.output("ls"), memtop.output("ls", "--json")]
    assert job.finish() == 1
    (kept,) = memtop.kept.iterdir()
    outputs += [job.stderr, memtop.output("report", kept), memtop.output("report", "--json", kept)]
    outputs.append(memtop.run("run", "--", nasty).stderr)
    for output in outputs:  # each was decoded as strict UTF-8
        assert "[2J" in output
        assert {c for c in output if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}
    valid = os.fsencode(script).decode(errors="replace")
    assert stacks(memtop.report(kept))[0]["site"]["file"] == valid


def keys_in(value, parent=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, parent)}
    if not isinstance(value, dict):
        return set()
    own = set() if parent in ("modules", "spaces", "pages", "pools") else set(value)
    return own.union(*(keys_in(item, key) for key, item in value.items()))


def test_the_reference_has_every_field(memtop):
    report = memtop.record(STORY + "    atb.execute(empty(MiB), [[(0, 512)]])").at("exit")
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/report.md").read_text()))
    assert not keys_in(report) - documented
