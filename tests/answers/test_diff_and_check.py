"""memtop diff and memtop check, as a user and a CI script run them."""

import json
import re
import sys

import pytest
from harness import MiB, wait_for

# The allocator pads each request by 32 bytes.
JOB = """
    import memtop
    {above}
    def main():
        weights = empty({weights} * MiB - 32)
        hal.alloc(4 * MiB, module="GE")
        kept = []
        memtop.mark("ready@home")
        for step in range(12):
            scratch = empty(16 * MiB - 32)
            if {leaks}:
                kept.append(empty(MiB - 32))
            del scratch
            memtop.step()
    main()
"""


def record(memtop, weights=128, leaks=True, above="", name="job.py"):
    script = memtop.script(JOB.format(weights=weights, leaks=leaks, above=above), name)
    return memtop.record([sys.executable, script]).path


def diff(memtop, *args):
    return json.loads(memtop.output("diff", "--json", *args))


def test_two_steps_of_one_run(memtop):
    path = record(memtop)
    found = diff(memtop, f"{path}@step:3", "@step:8")
    (stack,) = found["stacks"]
    assert (stack["before"], stack["after"], stack["change"]) == (4 * MiB, 9 * MiB, 5 * MiB)
    assert (stack["blocks_before"], stack["blocks_after"]) == (4, 9)
    assert [(pool["pool"], pool["change"]) for pool in found["pools"]][0] == ("pta", 5 * MiB)
    text = memtop.output("diff", f"{path}@step:8", f"{path}@mark:ready@home")
    assert re.search(r"-9.0 MiB +9.0 MiB +0 B +npu:0 +pta +job.py:\d+ main", text)
    assert "kept.append(empty(MiB - 32))" in text
    assert "Every site holds the same." in memtop.output("diff", path, path)


def test_two_runs_with_the_script_moved_renamed_and_edited(memtop):
    old = record(memtop)
    (memtop.directory / "elsewhere").mkdir()
    new = record(memtop, 192, above="import re\n    import sys\n", name="elsewhere/job_v2.py")
    found = diff(memtop, old, new)
    (stack,) = found["stacks"]
    assert (stack["before"], stack["after"], stack["only_in"]) == (128 * MiB, 192 * MiB, None)
    assert stack["site"]["line"] == stack["line_before"] + 2
    assert f"(was line {stack['line_before']})" in memtop.output("diff", old, new)


def test_a_running_job_against_its_own_snapshot(memtop):
    script = "a = empty(32 * MiB)\npause()\nb = empty(64 * MiB - 32)\npause()\n"
    job = memtop.start(script, "--name", "me@work")
    job.hear()
    memtop.output("ctl", "me@work", "snapshot", "first")
    job.resume()
    job.hear()
    found = diff(memtop, "me@work@mark:first", "me@work")
    assert [stack["change"] for stack in found["stacks"]] == [64 * MiB]
    assert "still running" in memtop.output("check", "--no-oom", "me@work")


@pytest.mark.parametrize(
    ("args", "status", "complaint"),
    [
        (["diff", "a.memtop"], 2, "takes two sources"),
        (["diff", "a.memtop@later", "b.memtop"], 2, "not 'later'"),
        (["diff", "@peak", "b.memtop"], 2, "only the second"),
        (["diff", "--top", "x", "a.memtop", "b.memtop"], 2, "--top takes a number"),
        (["diff", "a.memtop", "b.memtop"], 1, "a.memtop"),
        (["check", "a.memtop"], 2, "needs a condition"),
        (["check", "--no-oom"], 2, "takes one recording"),
        (["check", "--max-peak", "lots", "a.memtop"], 2, "not 'lots'"),
        (["check", "--max-peak", "-1G", "a.memtop"], 2, "not '-1G'"),
        (["check", "--max-peak", "disk=1G", "a.memtop"], 2, "not 'disk=1G'"),
        (["check", "--max-peak", "60", "a.memtop"], 2, "Did you mean 60G?"),
        (["check", "--no-oom", "a.memtop"], 1, "a.memtop"),
    ],
)
def test_a_mistake_is_named(memtop, args, status, complaint):
    result = memtop.run(*args)
    assert (result.returncode, result.stdout) == (status, "")
    assert complaint in result.stderr


def check(memtop, *args):
    """The exit status, the conditions that failed, and all that was said."""
    result = memtop.run("check", *args)
    assert result.stderr == ""
    return result.returncode, re.findall(r"^FAIL +(\S+)", result.stdout, re.M), result.stdout


def test_each_condition_passes_and_fails_by_itself(memtop):
    healthy, leaky = record(memtop, leaks=False), record(memtop)
    peak = (128 + 4 + 16) * MiB
    every = ["--no-leaks", "--no-oom", "--max-peak"]
    assert check(memtop, *every, peak, healthy)[:2] == (0, [])
    status, failed, said = check(memtop, *every, peak - 1, healthy)
    assert (status, failed) == (1, ["max-peak"])
    assert "npu:0 peaked at 148 MiB, 1 B over" in said and re.search(r"128 MiB .* job.py:\d+", said)
    status, failed, said = check(memtop, *every, "1 GiB", leaky)
    assert (status, failed) == (1, ["no-leaks"]) and "+1.0 MiB/step on npu:0 at job.py:" in said
    assert check(memtop, "--max-peak", "NPU:0=100M", healthy)[:2] == (1, ["max-peak"])
    assert "within 32.0 GiB" in check(memtop, "--max-peak", "50%", healthy)[2]
    assert check(memtop, "--max-peak", "0.1%", healthy)[:2] == (1, ["max-peak"])
    assert "of npu:5. The job used npu:0" in check(memtop, "--max-peak", "npu:5=1G", healthy)[2]


def test_only_an_oom_that_no_retry_cured_fails(memtop):
    small = {"SIMNPU_CAPACITY": "1G"}
    cured = memtop.record("empty(600 * MiB)\nempty(700 * MiB)\n", env=small)
    status, _, said = check(memtop, "--no-oom", cured.path)
    assert status == 0 and "1 that a retry cured" in said
    few = memtop.record("import memtop\nfor _ in range(3):\n    empty(MiB)\n    memtop.step()\n")
    assert "too short" in check(memtop, "--no-leaks", few.path)[2]
    fatal = memtop.record("empty(2 * GiB)\n", env=small, status=1)
    assert check(memtop, "--no-oom", fatal.path)[:2] == (1, ["no-oom"])


def test_a_recording_that_stops_short_does_not_pass(memtop):
    path = memtop.directory / "open.memtop"
    memtop.start("a = empty(MiB)\npause()\n", "-o", path).hear()
    wait_for(lambda: "peaked" in memtop.run("check", "--max-peak", "npu:0=1G", path).stdout)
    status, failed, said = check(memtop, "--no-oom", path)
    assert (status, failed) == (1, ["recording"]) and "stops short" in said


def test_what_was_not_seen_does_not_pass(memtop):
    whole = record(memtop, leaks=False)
    cut = memtop.directory / "cut.memtop"
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size // 3])
    assert memtop.run("check", "--no-oom", cut).returncode == 1
    status, failed, said = check(memtop, "--no-leaks", memtop.record(["true"]).path)
    assert (status, failed) == (1, ["recording"]) and "No allocation was seen" in said
