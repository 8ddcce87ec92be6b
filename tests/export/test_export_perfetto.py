"""The Perfetto trace, through Perfetto's protos, and in its viewer and trace processor."""

import json
import shutil

import pytest
from exporting import AS_GIVEN, exported
from harness import NATIVE_JOB, MiB, line_of, wait_for
from readers import Trace


def trace(memtop, *args):
    return Trace(exported(memtop, "pftrace", *args))


def test_curves_follow_the_simulators_counters(memtop, training):
    found = trace(memtop, "--at", "mark:emptied", training.path)
    pool = training.told[1]["pool"]["0"]
    for used in r"npu:0\|npu:0 used", r"pid \d+.*\|npu:0 pta used":
        assert (found.values(used)[-1], max(found.values(used))) == (
            pool["used"],
            pool["peak_used"],
        )
    assert found.values(r"npu:0\|npu:0 reserved")[-1] == pool["reserved"]
    assert found.values(r"npu:0\|npu:0 driver")[-1] == pool["reserved"] + 200 * MiB
    assert found.values("driver for HCCL") == [200 * MiB]
    assert found.values(r"host\|host pinned") == [8 * MiB]
    assert not found.slices("OOMs") and not found.notes
    assert trace(memtop, training.path).values("npu:0 pta used")[-1] == 0


def test_steps_spans_marks_and_ooms_are_on_the_timeline(memtop, training):
    found, report = trace(memtop, training.path), training.report()
    steps = found.slices("steps")
    assert [each.name for each in steps] == ["step 1", "step 2", "step 3"]
    for step, told in zip(steps, report["steps"]):
        assert (step.start / 1e9, step.end / 1e9) == pytest.approx((told["start_s"], told["end_s"]))
    assert [s.details["end_bytes"] - s.details["start_bytes"] for s in steps] == [30 * MiB] * 3
    spans = found.slices("spans")
    assert [each.name for each in spans] == ["forward", "attention"] * 3 + ["failing"]
    assert [each.name for each in found.slices("marks")][-3:-1] == ["full", "emptied"]
    (oom,) = found.slices("OOMs")
    assert spans[-1].start <= oom.start <= spans[-1].end
    assert (oom.details["requested"], oom.details["free"]) == (2**40, training.told[2][0])
    assert oom.details["cause"] == "huge_request"
    assert oom.details["site"] == f"job.py:{line_of(training.script, '# TOO MUCH')} <module>"
    cut = trace(memtop, "--from", "step:1", "--at", "step:2", training.path)
    assert "step 2" in [each.name for each in cut.slices("steps")]
    assert len(cut.slices("spans")) == 2 and cut.points("0 pta used")[0][0] == steps[0].end


def test_spans_may_overlap_without_nesting(memtop):
    script = """
        import memtop, time
        first, second = memtop.span("first"), memtop.span("second")
        for act in first.__enter__, second.__enter__, first.__exit__:
            act()
            time.sleep(0.001)
        os._exit(0)
    """
    first, second = trace(memtop, memtop.record(script).path).slices("spans")
    assert first.start < second.start < first.end < second.end
    assert "unfinished" in second.details and "unfinished" not in first.details


def test_operators_nest_and_name_their_tensors(memtop, operators):
    slices = trace(memtop, operators.path).slices("operators")
    names = ["Linear", "MatMulKernel", "MatMulKernel"]
    assert [(each.depth, each.name) for each in slices] == list(enumerate(names)) * 2
    assert slices[2].details["kind"] == "kernel launch"
    for each in slices[:2]:
        assert (each.details["reads"], each.details["writes"]) == ("float16[4,8]", "float32[4,2]")
    assert slices[0].details["site"].startswith("job.py:")


def test_names_stay_text(memtop, awkward):
    found = trace(memtop, awkward.path)
    assert [each.name for each in found.slices("spans")] == AS_GIVEN
    assert [each.name for each in found.slices("marks")][1:-1] == AS_GIVEN


@pytest.mark.slow
def test_a_busy_curve_is_thinned_and_keeps_its_peak(memtop):
    run = memtop.record([NATIVE_JOB, "churn"], input="\n")
    pool, values = run.told[0]["pool"]["0"], trace(memtop, run.path).values("npu:0 pta used")
    assert len(values) <= 60_003 < pool["allocs"] + pool["frees"]
    assert max(values) == pool["peak_used"]


class Viewer:
    def __init__(self, browser, path):
        self._browser = browser
        shutil.copy(path, browser.served)
        browser.open(f"{browser.site}/perfetto/index.html?{path.name}#!/viewer")
        wait_for(lambda: browser.value("!!window.app?.openTraceFromFile"), "the viewer")
        browser.value(
            f"fetch('/{path.name}').then(answer => answer.blob())"
            ".then(blob => { app.openTraceFromFile(new File([blob], 'trace')) })"
        )
        wait_for(lambda: browser.value("!!app.trace && !app.isLoadingTrace"), "the trace", 120)

    def query(self, value, rest):
        sql = json.dumps(f"SELECT json_group_array({value}) AS s FROM {rest}")
        asked = f"app.trace.engine.query({sql}).then(rows => rows.firstRow({{s: 'str'}}).s)"
        return json.loads(self._browser.value(asked))


@pytest.mark.slow
def test_perfettos_trace_processor_and_viewer_take_it(
    memtop, browser, training, awkward, operators
):
    viewer = Viewer(
        browser, exported(memtop, "pftrace", training.path, awkward.path, operators.path)
    )
    assert viewer.query("name", "stats WHERE value AND severity != 'info'") == []
    assert viewer.query("name", "slice WHERE dur < 0") == []
    used = "counter JOIN counter_track t ON t.id = track_id WHERE t.name = 'npu:0 used'"
    assert max(viewer.query("value", used)) == training.told[0]["pool"]["0"]["peak_used"]
    names = viewer.query("name", "slice")
    assert {"step 3", "attention", "OOM 1 on npu:0", *AS_GIVEN} <= set(names)
    assert viewer.query("depth", "slice WHERE name = 'MatMulKernel'") == [1, 2] * 2
    asked = "extract_arg(arg_set_id, 'debug.requested')"
    assert viewer.query(asked, "slice WHERE name LIKE 'OOM %'") == [2**40]
    titles = browser.value("app.trace.workspace.flatTracks.map(track => track.name)")
    assert {"npu:1", "npu:1 reserved", "steps", "OOMs"} <= set(titles)
