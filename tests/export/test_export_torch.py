"""The PyTorch snapshot, against the simulator's counters and PyTorch's own reader."""

import json
import subprocess

import pytest
from exporting import AS_GIVEN, export, exported
from harness import EXPANDABLE, GiB, MiB, line_of, needed
from readers import Snapshot


def snapshot(memtop, *args):
    return Snapshot(exported(memtop, "pickle", *args))


@pytest.mark.parametrize("told, when", [(0, "mark:full"), (1, "mark:emptied"), (3, "exit")])
def test_the_last_state_is_the_pools_at_that_instant(memtop, training, told, when):
    found = snapshot(memtop, f"{training.path}@{when}")
    for index in 0, 1:
        pool = training.told[told]["pool"][str(index)]
        assert (found.used(index), found.reserved(index)) == (pool["used"], pool["reserved"])
        assert len(found.entries("alloc", index)) == pool["allocs"]
        assert found.peaks[index] == pool["peak_used"]
    assert found.notes == []


def test_it_ends_at_the_oom_or_the_peak_and_has_stacks_and_phases(memtop, training):
    found = snapshot(memtop, training.path)
    oom = found.data["device_traces"][0][-1]
    assert (oom["action"], oom["size"]) == ("oom", 2**40)
    assert oom["device_free"] == training.told[2][0]
    first = found.entries("alloc")[0]
    places = [(f["name"], f["line"]) for f in first["frames"] if f["filename"].endswith("job.py")]
    assert places[0][1] == line_of(training.script, "# WEIGHTS") and places[-1][0] == "<module>"
    assert "npu_caching_malloc" in [frame["name"] for frame in first["frames"]]
    assert found.entries("alloc")[4]["user_metadata"] == "cache"
    (label,) = found.entries("annotate")
    assert (label["addr"], label["user_metadata"]) == (first["addr"], "late")
    phases = [
        (e["stage"], e["name"]) for e in found.data["external_annotations"] if not e["device"]
    ]
    assert phases[:3] == [("START", "step 1"), ("START", "forward"), ("START", "attention")]
    at_peak = snapshot(memtop, "--at", "peak", training.path)
    assert at_peak.used() == training.told[0]["pool"]["0"]["peak_used"]


def test_from_starts_with_what_was_live_and_cached(memtop, training):
    found = snapshot(memtop, "--from", "mark:full", "--at", "mark:emptied", training.path)
    before, after = (training.told[i]["pool"]["0"] for i in (0, 1))
    assert sum(each["size"] for each in found.entries("segment_alloc")) == before["reserved"]
    assert len(found.entries("alloc")) == before["allocs"] - before["frees"]
    assert found.reserved() == after["reserved"] < before["reserved"]


def test_expandable_segments_are_mapped_in_pieces(memtop):
    script = """
        tensors = [empty(size * MiB - 32) for size in (50, 100, 70, 1)]
        del tensors[1]
        empty_cache()
        tell(counters()["pool"]["0"])
        os._exit(0)
    """
    run = memtop.record(script, env=EXPANDABLE)
    found = snapshot(memtop, "--at", "exit", run.path)
    assert (found.used(), found.reserved()) == (run.told[0]["used"], run.told[0]["reserved"])
    assert [each["segment_type"] for each in found.segments()].count("large") == 2
    assert all(each["is_expandable"] for each in found.segments())
    assert found.entries("segment_unmap") and not found.entries("segment_alloc")


def test_other_pools_and_memory_that_sleeps(memtop):
    script = """
        import memtop
        set_device(0)
        sleeper, workspace, spore = vllm.Sleeper(), pools.Workspace(), pools.MindSpore()
        sleeper.malloc(64 * MiB), spore.malloc(8 * MiB)
        for size in 4, 32:
            with workspace.use(size * MiB):
                pass
        sleeper.sleep()
        memtop.mark("asleep")
        sleeper.wake_up()
        tell([each.counters() for each in (sleeper, workspace, spore)])
        os._exit(0)
    """
    run = memtop.record(script)
    for when in "mark:asleep", "exit":
        found = snapshot(memtop, "--at", when, run.path)
        assert found.used() == sum(each["used"] for each in run.told[0]) == 72 * MiB
        assert found.reserved() == sum(each["reserved"] for each in run.told[0])


def test_a_device_shows_one_process_and_says_so(memtop):
    script = """
        for size, index in (100, 0), (300, 0), (50, 2):
            if not os.fork():
                tensor = empty(size * MiB - 32, index)
                tell(os.getpid())
                os._exit(0)
            os.wait()
    """
    run = memtop.record(script, env={"SIMNPU_DEVICES": 4})
    path, notes = export(memtop, "pickle", "--at", "exit", run.path)
    found = Snapshot(path)
    assert [found.used(index) for index in range(3)] == [300 * MiB, 0, 50 * MiB]
    assert notes == found.notes and f"on npu:0 that is {run.told[1]}" in notes[0]
    alone = snapshot(memtop, "--at", "exit", "--process", run.told[0], run.path)
    assert (alone.used(), len(alone.peaks), alone.notes) == (100 * MiB, 1, [])


def test_a_job_with_no_pool_is_refused(memtop):
    run = memtop.record(f"hal.alloc({GiB})")
    result = memtop.run("export", "-o", "x.pickle", run.path)
    assert result.returncode == 1 and "a framework's pool" in result.stderr
    assert not (memtop.directory / "x.pickle").exists()


def test_names_stay_text(memtop, awkward):
    allocs = snapshot(memtop, awkward.path).entries("alloc")
    assert [each["user_metadata"] for each in allocs] == AS_GIVEN
    for entry, name in zip(allocs, AS_GIVEN):
        assert name[:3] in [frame["name"][:3] for frame in entry["frames"]]


READ_BY_PYTORCH = """
import json, pickle, sys
from torch.cuda import _memory_viz as viz

for path in sys.argv[1:]:
    data = pickle.load(open(path, "rb"))
    lines = viz.memory(data, format_flamegraph=str).splitlines()
    used = sum(int(line.split()[-1]) for line in lines if ";active_allocated;" in line)
    viz.segments(data, format_flamegraph=str), viz.segment_plot(data)
    viz.trace_plot(data, filter_freed=True)
    data = pickle.load(open(path, "rb"))
    print(json.dumps([used, viz.segsum(data), viz.trace(data), "\\n".join(lines)]))
"""


@pytest.mark.slow
def test_pytorch_reads_an_npu_job_and_its_own_tensors_on_the_cpu(memtop, training):
    python = needed("MEMTOP_TEST_TORCH_PYTHON")
    script = "import torch, os\nkept = [torch.ones(n << 20) for n in (1, 2, 4)][1:]\nos._exit(0)"
    on_cpu = memtop.record([python, "-c", script])
    paths = [exported(memtop, "pickle", each) for each in (training.path, f"{on_cpu.path}@exit")]
    output = subprocess.check_output([python, "-W", "ignore", "-c", READ_BY_PYTORCH, *paths])
    npu, cpu = map(json.loads, output.splitlines())
    assert npu[0] == sum(training.told[1]["pool"][index]["used"] for index in "01")
    assert "total_allocated: 514.0MiB" in npu[1]
    assert "raise OutOfMemoryError # 1.0TiB requested" in npu[2]
    assert f"job.py:{line_of(training.script, '# KEPT')}:<module>" in npu[3]
    assert cpu[0] == 24 * MiB and "at::_ops::ones::call" in cpu[3]
