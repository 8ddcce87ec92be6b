"""`memtop ctl`, and the options that narrow what is watched."""

import json

import pytest
from harness import GiB, MiB, device, line_of, stacks, wait_for


def lines_by_size(report):
    """Each driver stack's bytes, and its line in the script, or None if it has no frame at all."""
    return {
        each["live"]: each["site"]["line"] if each["python"] or each["native"] else None
        for each in stacks(report, "driver")
    }


def marks(report):
    return [mark["kind"] for mark in report["marks"] if mark["kind"] in ("pause", "resume")]


def test_a_pause_stops_the_stacks_and_not_the_count(memtop):
    job = memtop.start("""
        def in_child(size):
            if os.fork() == 0:
                hal.alloc(size)  # CHILD
                tell(None)
                signal.pause()

        hal.alloc(GiB)  # BEFORE
        pause()
        hal.alloc(2 * GiB)
        in_child(4 * GiB)
        os.read(0, 1)
        hal.alloc(8 * GiB)  # AFTER
        in_child(16 * GiB)
        os.read(0, 1)
    """)
    job.hear()
    assert memtop.output("ctl", "job.py", "resume") == "It was not paused.\n"
    assert memtop.output("ctl", "job.py", "pause").startswith("Paused at ")
    assert memtop.output("ctl", "job.py", "pause") == "It was paused already.\n"
    assert memtop.jobs()[0]["paused"] and "(paused)" in memtop.output("ls")
    job.resume()
    job.hear()
    assert memtop.output("ctl", "job.py", "resume").startswith("Resumed at ")
    job.resume()
    job.hear()
    report, script = memtop.report("job.py", "--top", 0), memtop.directory / "job.py"
    assert lines_by_size(report) == {
        GiB: line_of(script, "# BEFORE"),
        6 * GiB: None,
        8 * GiB: line_of(script, "# AFTER"),
        16 * GiB: line_of(script, "# CHILD"),
    }
    assert marks(report) == ["pause", "resume"] and not memtop.jobs()[0]["paused"]


def test_a_job_can_start_paused_and_an_oom_still_has_its_stack(memtop):
    script = """
        hal.alloc(GiB)
        try:
            hal.alloc(99 * GiB)  # FAILS
        except OutOfMemoryError:
            pause()
        hal.alloc(2 * GiB)  # AFTER
    """
    job = memtop.start(script, "--paused", "-o", "job.memtop")
    job.hear()
    memtop.output("ctl", job.process.pid, "resume")
    assert job.finish() == 0
    report, script = memtop.report("job.memtop", "--at", "exit"), memtop.directory / "job.py"
    assert lines_by_size(report) == {GiB: None, 2 * GiB: line_of(script, "# AFTER")}
    assert report["ooms"][0]["site"]["line"] == line_of(script, "# FAILS")
    assert marks(report) == ["pause", "resume"]


def test_a_job_that_ends_paused_leaves_nothing(memtop):
    assert memtop.run("run", "--paused", "--", "true").returncode == 0
    wait_for(lambda: not memtop.processes())
    assert not [*memtop.tmpdir.glob("*/*")]


def test_a_snapshot_holds_all_that_came_before_it_and_nothing_after(memtop):
    job = memtop.start("for _ in range(3): hal.alloc(GiB); pause()", "-o", "job.memtop")
    for name in ([], ["after the warm-up"], []):
        job.hear()
        said = memtop.output("ctl", "job.py", "snapshot", *name)
        job.resume()
    assert said.endswith("--at mark:snapshot-2\n") and job.finish() == 0
    names = ["snapshot-1", "after the warm-up", "snapshot-2"]
    reports = [memtop.report("job.memtop", "--at", f"mark:{name}") for name in names]
    assert [device(report)["driver"]["live"] for report in reports] == [GiB, 2 * GiB, 3 * GiB]


@pytest.mark.parametrize("options", [[], ["-o", "job.memtop"], ["--keep", "none"]], ids=str)
def test_a_saved_copy_has_the_job_so_far(memtop, options):
    job = memtop.start(
        "hal.free(hal.alloc(4 * GiB)); hal.alloc(GiB); pause(); empty(GiB)", *options
    )
    job.hear()
    assert "memtop replay copy.memtop" in memtop.output("ctl", "job.py", "save", "copy.memtop")
    again = memtop.run("ctl", "job.py", "save", "job.py")
    assert again.returncode == 1 and "is left as it is" in again.stderr
    assert job.finish() == 0
    driver = device(memtop.report("copy.memtop", "--at", "now"))["driver"]
    assert (driver["live"], driver["peak"], driver["allocs"]) == (GiB, 4 * GiB, 2)


def test_only_the_chosen_steps_have_stacks(memtop):
    script = """
        for step in range(1, 7):
            phase = mstx.range_start("step start")
            hal.alloc(2 * MiB << step)
            mstx.range_end(phase)
    """
    job = memtop.record(script, "--steps", "2, 5-")
    found = {bool(each["python"]): each["live"] for each in stacks(job.at("exit"), "driver")}
    assert found == {
        True: sum(2 * MiB << step for step in (2, 5, 6)),
        False: sum(2 * MiB << step for step in (1, 3, 4)),
    }
    assert "No step" not in job.stderr


@pytest.mark.parametrize("options", [[], ["-q"]], ids=str)
def test_steps_that_are_never_marked_get_a_warning(memtop, options):
    job = memtop.record("hal.alloc(GiB)", "--steps", 2, *options)
    assert job.stderr.count("No step was ever marked") == 1
    assert any("No step was ever marked" in note for note in job.report()["notes"])


@pytest.mark.parametrize(
    ("steps", "warns"), [("0", True), ("0,4-", True), ("0-1", False), ("3", False)]
)
def test_steps_that_never_come_get_a_warning(memtop, steps, warns):
    job = memtop.record("import memtop\nfor _ in range(3): memtop.step()", "--steps", steps)
    assert ("never got to any of --steps" in job.stderr) == warns


@pytest.mark.parametrize(
    ("devices", "warns"), [("npu:0", True), ("0,host", True), ("0,4", False), ("host", False)]
)
def test_devices_that_are_never_used_get_a_warning(memtop, devices, warns):
    job = memtop.record("hal.alloc(GiB, 4)", "--devices", devices)
    assert ("no accelerator of --devices" in job.stderr) == warns


@pytest.mark.parametrize(
    ("devices", "expected"),
    [("NPU:1", ["npu:1"]), ("npu:0-1 host", ["host", "npu:0", "npu:1"]), ("2", ["npu:2"])],
)
def test_only_the_chosen_devices_are_counted(memtop, devices, expected):
    script = "held = [empty(GiB, index) for index in range(3)]; pause()"
    memtop.start(script, "--devices", devices).hear()
    wait_for(lambda: sorted(each["id"] for each in memtop.report("job.py")["devices"]) == expected)
    has_rss = memtop.report("job.py")["processes"][0]["rss"] is not None
    assert "host" in expected or not has_rss


def test_lists_are_put_in_order_and_an_outer_jobs_do_not_leak_in(memtop):
    show = ["sh", "-c", 'echo "${MEMTOP_STEPS-none} ${MEMTOP_DEVICES-none}"']
    options = ["--steps", "10-12 2,11 - 14", "--steps", "3", "--devices", "npu 3, HOST"]
    assert memtop.run("run", *options, *show).stdout == "2-3,10-14 0,1027\n"
    assert memtop.run("run", *options, memtop.binary, "run", *show).stdout == "none none\n"


def listed(memtop):
    both = json.loads(memtop.output("ls", "--json"))
    return [job["recording"] for job in both["jobs"]], [each["path"] for each in both["recordings"]]


@pytest.mark.parametrize(("status", "stays"), [(0, False), (3, True)])
def test_ls_lists_a_flight_recording_once_it_is_kept(memtop, status, stays):
    job = memtop.start(f"pause(); sys.exit({status})")
    job.hear()
    (path,) = map(str, memtop.kept.iterdir())
    assert listed(memtop) == ([path], [])
    assert job.finish() == status
    assert listed(memtop) == ([], [path] * stays) and (path in job.stderr) == stays


@pytest.mark.parametrize("size", ["0", "none"])
def test_the_flight_recorder_can_be_switched_off(memtop, size):
    result = memtop.run("run", "--keep", size, "--", *memtop.command("hal.alloc(99 * GiB)"))
    assert result.returncode == 1 and "OUT OF MEMORY" in result.stderr
    assert "memtop report" not in result.stderr and not memtop.kept.exists()
