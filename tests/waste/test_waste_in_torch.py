"""Waste that is planted in real PyTorch, and the peak once the advice has been followed."""

import json
import re
import shutil
from pathlib import Path

import pytest
import real_npu
import simulated
from harness import Memtop, MiB, device, line_of, needed

pytestmark = pytest.mark.slow

PLANTS = Path(__file__).with_name("planted_waste.py")
TRAINING = Path(__file__).with_name("wasteful_training.py")
KINDS = ("early", "late", "idle", "unused")
PATIENCE = 300


def run(memtop, script, *args, options=("--ops",), status=0):
    command = [needed("MEMTOP_TEST_TORCH_PYTHON"), script, *args]
    return memtop.record(command, *options, status=status, timeout=PATIENCE)


def at_line(report, script, text):
    line = line_of(script, text)
    return [each for each in report["waste"] if each["site"] and each["site"]["line"] == line]


def peak_of(job):
    return device(job.report(), "host")["pools"]["torch"]["peak_used"]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """Each plant's peak as it is and mended, in a run without --ops."""
    memtop = Memtop(tmp_path_factory.mktemp("mended"))
    try:
        steps = run(memtop, PLANTS, "mended", memtop.directory, options=()).report()["steps"]
    finally:
        memtop.close()
    peaks = [step["host"]["peak"] for step in steps]
    return dict(zip(KINDS, zip(peaks[::2], peaks[1::2])))


@pytest.mark.parametrize(
    ("kind", "by_hand", "advice"),
    [
        ("early", 18 * MiB, "Make it just before aten::sum at planted_waste.py:{used}."),
        ("late", 16 * MiB, "right after aten::mul at planted_waste.py:{used}."),
        ("idle", 20 * MiB, "between aten::sum at planted_waste.py:{used} and aten::max"),
        ("unused", 24 * MiB, "Do not make it."),
    ],
)
def test_the_peak_falls_by_what_was_predicted(memtop, measured, kind, by_hand, advice):
    job = run(memtop, PLANTS, kind)
    report = job.report()
    (waste,) = at_line(report, PLANTS, f"# {kind}: made")
    before, after = measured[kind]
    assert (waste["kind"], waste["mend"]) == (kind, [kind])
    assert waste["peak_saving"] == pytest.approx(before - after, rel=0.001)
    assert waste["peak_saving"] == pytest.approx(by_hand, rel=0.001)
    assert waste["peak_saving"] == report["waste"][0]["peak_saving"]
    assert report["waste_totals"][0]["peak"] == peak_of(job) == pytest.approx(before, rel=0.001)
    used = line_of(PLANTS, f"# {kind}: used") if "{used}" in advice else 0
    assert advice.format(used=used) in waste["advice"]
    assert waste["advice"] in job.text() and waste["explanation"] in job.text()


ON_DEVICE = """
    import memtop, torch

    def new(mebibytes):
        return torch.empty(mebibytes << 18, device=DEVICE)

    for mended in False, True:
        memtop.step()
        source = torch.empty(24 << 18, device=DEVICE)  # here
        copy = new(24).copy_(source)
        if mended:
            del source
        new(40).copy_(new(40))
        source = copy = None
    memtop.step()
"""


@pytest.mark.parametrize("where", ["cuda", "npu"])
def test_in_a_caching_pool(memtop, where):
    source = f"\n    DEVICE = {where!r}{ON_DEVICE}"
    if where == "cuda":
        command = simulated.torch_job(memtop, source)
    else:
        command = real_npu.job_for(memtop, needed(real_npu.VARIABLE).split()[-1], source)
    report = memtop.record(command, "--ops", "--steps", "1", timeout=PATIENCE).report()
    (waste,) = at_line(report, command[1], "# here")
    before, after = (step["accelerators"]["peak"] for step in report["steps"][:2])
    assert (waste["device"], waste["kind"]) == (f"{where}:0", "late")
    assert waste["peak_saving"] == before - after == pytest.approx(24 * MiB, rel=0.001)


def test_no_verdict_where_the_block_may_be_needed(memtop):
    report = run(memtop, PLANTS, "doubtful", status=1).report("--top", 0)
    assert [each["kind"] for each in at_line(report, PLANTS, "# plain: made")][0] == "unused"
    for name in ("numpy", "compiled", "paused", "thread", "loader"):
        assert at_line(report, PLANTS, f"# {name}: made") == []
    assert {each["kind"] for each in at_line(report, PLANTS, "# failing: made")} <= {"idle"}
    assert not report["waste_totals"][0]["all_watched"]


def test_a_training_loop_in_a_few_of_its_steps_and_then_mended(memtop):
    script = Path(shutil.copy(TRAINING, memtop.directory / "train.py"))
    job = run(memtop, script, options=("--ops", "--steps", "2-4"))
    report = job.report("--top", 0)
    (late,) = at_line(report, script, "logits = hidden @")
    (early,) = at_line(report, script, "histogram = torch.zeros")
    assert (late["kind"], early["kind"]) == ("late", "early")
    assert f"aten::cross_entropy_loss at train.py:{line_of(script, 'loss = ')}." in late["advice"]
    assert all(each["python"] for each in report["waste"]), "weights came before the watch"
    (product,) = (each for each in report["operators"] if each["name"] == "aten::matmul")
    assert product["calls"] == 3 and product["at_once"] == late["kinds"]["late"]["largest"]

    # Step 3 alone logs.
    found = json.loads(memtop.output("diff", "--json", f"{job.path}@step:2", "@step:3"))["sequence"]
    new = [each for each in found["differences"] if not each["before"]]
    assert [each["operator"] for each in new][0] == "aten::abs" and new == found["differences"]
    assert new[0]["allocated_change"] == late["kinds"]["late"]["largest"]
    assert new[0]["site"]["line"] == line_of(script, ".abs()")
    text = memtop.output("diff", f"{job.path}@step:1", "@step:3")
    assert "not compared: none was watched in the first" in text

    script.write_text(script.read_text().replace("    loss.back", "    del logits\n    loss.back"))
    mended = run(memtop, script, options=("--ops", "--steps", "2-4"))
    assert peak_of(job) - peak_of(mended) == pytest.approx(late["peak_saving"], rel=0.01)
    text = memtop.output("diff", f"{job.path}@step:4", f"{mended.path}@step:4")
    assert "0 are gone and 0 are new" in text
    assert re.search(r"\+16.0 MiB +-16.0 MiB +aten::cross_entropy_loss at train.py", text)

    held = {each["operator"]: each["live"] for each in job.at("mark:logging")["by_operator"]}
    assert (held["aten::zeros"], held["aten::matmul"]) == (4 * MiB, 16 * MiB)
    text = job.text("--by", "operator", "--at", "mark:logging")
    assert re.search(r"4.0 MiB +1 +torch +aten::zeros +train.py", text)
