"""Marks, spans and steps from mstx, and the options that narrow what is captured."""

import pytest
from books import check_stacks
from harness import GiB, MiB, device, line_of, stacks

STEPS = """
    kept = []
    for step in range(1, 6):
        marker = mstx.range_start("step start")
        scratch = empty(step * 100 * MiB)
        kept.append(empty(step * MiB))
        tell(counters()["pool"]["0"]["used"])
        del scratch
        mstx.range_end(marker)
        hal.alloc(4096, 1)
    tell(counters()["pool"]["0"]["used"])
    os._exit(0)
"""


@pytest.mark.parametrize("variables", [{}, {"SIMNPU_MSTX": "8.1"}], ids=repr)
def test_marks_ranges_and_the_runtimes_life_reach_the_timeline(memtop, variables):
    job = memtop.record(
        """
        acl.init()
        try:
            acl.init()
        except Error:
            pass
        outer = mstx.range_start("load")
        weights = empty(GiB)
        inner = mstx.range_start("convert")
        copy = empty(2 * GiB)
        tell([os.getpid(), counters()["pool"]["0"]["used"]])
        del copy
        mstx.range_end(inner), mstx.mark("loaded"), mstx.range_end(outer), mstx.range_end(999)
        mstx.range_start("serve")
        tell(counters()["pool"]["0"]["used"])
        acl.finalize()
        os._exit(0)
        """,
        env=variables,
    )
    report, ((pid, most), kept) = job.report(), job.told
    marks = [(mark["kind"], mark["name"], mark["pid"]) for mark in report["marks"]]
    assert marks == [
        ("init", "aclInit", pid),
        ("mark", "loaded", pid),
        ("finalize", "aclFinalize", pid),
    ]
    load, convert, serve = report["spans"]
    spans = [(span["name"], span["depth"], span["finished"]) for span in report["spans"]]
    assert spans == [("load", 0, True), ("convert", 1, True), ("serve", 0, False)]
    assert load["start_s"] <= convert["start_s"] < convert["end_s"] <= load["end_s"]
    assert load["accelerators"] == {"start": 0, "peak": most, "end": kept, "growth": kept}
    assert convert["accelerators"] == {"start": kept, "peak": most, "end": kept, "growth": 0}
    assert (serve["pid"], serve["tid"], serve["accelerators"]["peak"]) == (pid, pid, kept)
    assert report["steps"] == []


@pytest.mark.parametrize("options", [[], ["--no-pools"]], ids=repr)
def test_a_range_named_step_start_is_a_step(memtop, options):
    job = memtop.record(STEPS + "\n", *options, "--devices", "npu:0")
    steps = job.report()["steps"]
    assert [step["step"] for step in steps] == [1, 2, 3, 4, 5] and not job.report()["spans"]
    assert all(a["start_s"] < a["end_s"] <= b["start_s"] for a, b in zip(steps, steps[1:]))
    if not options:
        assert [step["accelerators"]["peak"] for step in steps] == job.told[:5]
        assert steps[-1]["accelerators"]["end"] == job.told[5]


def test_a_marks_text_stays_text_and_a_long_one_is_cut_between_characters(memtop):
    job = memtop.record(r"""
        mstx.mark("\x1b[2Jnew\nline"), mstx.mark("x" + "显" * 5000), mstx.mark("")
        mstx.range_end(mstx.range_start("\x1b]0;title\a"))
    """)
    names = [mark["name"] for mark in job.report()["marks"]]
    assert names == ["\x1b[2Jnew\nline", "x" + "显" * 92, None]
    assert "\x1b" not in job.text() and "title" in job.text()


def test_steps_confines_stacks_and_not_bytes(memtop):
    job = memtop.record(STEPS, "--steps", "2,4-")
    report, line = job.at("exit"), line_of(memtop.directory / "job.py", "kept.append")
    held = {stack["site"] and stack["site"]["line"]: stack["blocks"] for stack in stacks(report)}
    assert held == {line: 3, None: 2}
    assert device(report)["pools"]["pta"]["used"] == job.told[-1]
    between = [stack for stack in report["stacks"] if stack["device"] == "npu:1"]
    assert [(stack["blocks"], stack["native"]) for stack in between] == [(5, [])]


def test_an_oom_outside_the_chosen_steps_has_its_stacks(memtop):
    job = memtop.record("empty(100 * GiB)", "--steps", 3, status=1)
    (oom,) = job.report()["ooms"]
    assert oom["site"]["line"] == line_of(memtop.directory / "job.py", "100 * GiB")


@pytest.mark.parametrize(
    ("devices", "expected"),
    [("npu:5", ["npu:5"]), ("NPU:4, host", ["npu:4", "host"]), ("host", ["host"])],
)
def test_devices_leaves_the_others_out(memtop, devices, expected):
    job = memtop.record(
        """
        kept = empty(GiB, 0), empty(2 * GiB, 1), pinned(MiB)
        empty(4 * GiB, 0), empty(8 * GiB, 1), empty_cache()
        try:
            hal.alloc(100 * GiB, 7)
        except OutOfMemoryError:
            tell(counters())
        os._exit(0)
        """,
        "--devices",
        devices,
        env={"ASCEND_RT_VISIBLE_DEVICES": "4,5"},
    )
    report, counters = job.at("exit"), job.told[0]
    check_stacks(report)
    assert [each["id"] for each in report["devices"]] == expected and not report["ooms"]
    for figures in report["devices"]:
        if figures["id"] == "host":
            assert figures["pools"]["pinned"]["used"] == counters["host"]["live"] >= MiB
        else:
            books = counters["driver"][figures["id"][4:]]
            assert figures["driver"]["live"] == books["live"] > GiB
            assert figures["driver"]["peak"] == books["peak"]
