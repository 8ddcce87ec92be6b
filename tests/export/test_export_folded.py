"""Folded stacks, as flamegraph.pl draws them."""

from exporting import AS_PRINTED, exported
from harness import MiB, line_of
from readers import flame_graph, folded_lines


def test_each_byte_is_drawn_once_under_its_device_pool_label_and_line(memtop, training):
    drawn = flame_graph(exported(memtop, "folded", "--at", "mark:full", training.path))
    pools = training.told[0]["pool"]
    assert drawn["npu:0"] == pools["0"]["used"] + 200 * MiB
    assert drawn["pta"] == pools["0"]["used"] + pools["1"]["used"]
    assert (drawn["HCCL"], drawn["pinned"], drawn["[late]"]) == (200 * MiB, 8 * MiB, 96 * MiB)
    assert drawn["[cache]"] == 90 * MiB
    assert drawn[f"(module) (job.py:{line_of(training.script, '# KEPT')})"] == 90 * MiB
    assert drawn["all"] == drawn["npu:0"] + drawn["npu:1"] + drawn["host"]


def test_one_device_to_stdout(memtop, training):
    (line,) = memtop.output("export", "-ffolded", "-o-", "--device=1", training.path).splitlines()
    assert line.startswith("npu:1;pta;<module> (job.py:") and line.endswith(f" {40 * MiB}")


def test_an_instant_with_nothing_live_is_refused(memtop, training):
    result = memtop.run("export", "-o", "x.folded", "--at", "now", training.path)
    assert result.returncode == 1 and "--at peak" in result.stderr


def test_names_stay_text(memtop, awkward):
    path = exported(memtop, "folded", awkward.path)
    labels = {"[" + name.replace(";", r"\x3b") + "]" for name in AS_PRINTED}
    assert {frames[2] for frames, _ in folded_lines(path)} == labels
    assert len({len(frames) for frames, _ in folded_lines(path)}) == 1
    assert flame_graph(path)["all"] == 16 * MiB
