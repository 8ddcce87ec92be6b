"""The time cursor of the real program, live and in replay."""

import re

import pytest

JOB = """
    def load_model():
        return [empty(GiB - 32) for _ in range(3)]

    def forward():
        return [empty(512 * MiB - 32) for _ in range(8)]

    acl.init()
    weights = load_model()
    mstx.mark("loaded")
    cache = []
    for number in range(2):
        current = mstx.range_start("step start")
        activations = forward()
        del activations
        cache.append(empty(GiB - 32))
        mstx.range_end(current)
    del weights
    mstx.mark("unloaded")
"""


def addresses(screen):
    return set(re.findall(r"0x[0-9a-f]{12}", screen))


def go_to(terminal, when):
    terminal.type(f"t{when}\n")


def test_a_running_job_can_be_seen_as_it_was_also_after_it_has_ended(terminal):
    terminal.watch(JOB + '    step("end")\n')
    terminal.sees_line(r"PTA used +2\.0 GiB")
    terminal.sees("step 2")
    go_to(terminal, "mark:loaded")
    terminal.sees(" s, loaded", "┃")
    terminal.sees_line(r"PTA used +3\.0 GiB")
    terminal.press("]")
    terminal.sees("the end of step 1")
    terminal.sees_line(r"PTA used +4\.0 GiB")
    terminal.press("n")
    terminal.sees_line(r"PTA used +2\.0 GiB")
    terminal.loses("┃")
    # A job that ends well leaves no flight recording.
    terminal.allow("end")
    terminal.sees("exited with 0", "at the peak of npu:0")
    go_to(terminal, "step:2")
    terminal.sees_line(r"PTA used +5\.0 GiB")
    terminal.press("q")
    terminal.sees("status=0")


def test_a_replay_opens_where_it_is_told_and_has_the_blocks_of_a_peak(memtop, terminal):
    path = memtop.record(JOB).path
    terminal.run("replay", "--at", "mark:loaded", path)
    terminal.sees_line(r"PTA used +3\.0 GiB")
    terminal.press("Enter", "Enter", "Enter")
    terminal.until(lambda screen: len(addresses(screen)) == 3, "the weights' blocks")
    go_to(terminal, "mark:unloaded")
    terminal.sees("Nothing is held")
    terminal.press("p", "2", "Enter", "Enter", "Enter")
    terminal.sees("at the peak of npu:0", "4.0 GiB in 8 blocks")
    terminal.until(lambda screen: len(addresses(screen)) == 8, "the activations' blocks")
    terminal.press("9")
    terminal.sees("aclInit", "loaded", "step 1", "step 2")
    terminal.mouse("│ step 1")
    terminal.press("Enter")
    terminal.sees_line(r"PTA used +4\.0 GiB")
    terminal.press("w")
    name = re.search(r"Saved \./(\S+)", terminal.sees("Saved ./"))[1]
    assert re.search(r"PTA used +4\.0 GiB", (memtop.directory / name).read_text())
    terminal.press("Left")
    terminal.loses("the end of step 1")


def test_a_job_with_no_recording_says_so_and_still_has_its_peak(terminal):
    terminal.watch(JOB + '    step("end")\n', "--keep", "0")
    terminal.sees_line(r"PTA used +2\.0 GiB")
    terminal.press("Left")
    assert "GiB" not in terminal.sees("No figures here", "no recording")
    terminal.press("p")
    terminal.sees_line(r"PTA used +8\.0 GiB")


def test_a_pause_is_shown_and_explains_blocks_without_a_stack(memtop, terminal):
    source = """
        step("go")
        held = empty(2 * GiB - 32)
        step("end")
    """
    terminal.watch(source, "--paused", "--name", "quiet")
    terminal.sees("stacks paused")
    terminal.allow("go")
    terminal.sees_line(r"2\.0 GiB .*allocated while paused")
    memtop.output("ctl", "quiet", "resume")
    terminal.loses("stacks paused")
    terminal.press("9")
    terminal.sees("‖ pause", "▸ resume")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("--at", "soon"), 2, "--at takes now, peak"),
        (("--at", "1h"), 1, "has not been reached"),
        (("--at", "mark:lost"), 1, "'loaded'"),
        (("--process", "rank0"), 2, "--process takes a pid"),
        (("--process", "1"), 1, "no process 1"),
    ],
)
def test_an_instant_or_process_that_there_is_not_is_refused(memtop, words, status, message):
    result = memtop.run("replay", *words, memtop.record(JOB).path)
    assert result.returncode == status
    assert message in result.stderr
