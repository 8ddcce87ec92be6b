"""Leaks in whole jobs: on the simulated NPU, and in real PyTorch."""

import re
from pathlib import Path

import pytest
from harness import EXPANDABLE, ROOT, GiB, MiB, line_of, needed

TRAIN = Path(__file__).with_name("train.py")
TORCH_PATIENCE = 900
KEPT = MiB // 2

# The allocator pads each request by 32 bytes.
LEAKY = """
    import memtop
    def main():
        weights = [empty(64 * MiB) for _ in range(8)]
        kept = []
        for step in range(40):
            activations = [empty((8 + step % 5) * MiB) for _ in range(6)]
            kept.append(empty(MiB // 2 - 32))
            if step == 0:
                state = [empty(64 * MiB) for _ in range(16)]
            memtop.step()
        pause()
        {then}
    main()
"""


def leaky(then="pass"):
    return LEAKY.format(then=then)


@pytest.mark.parametrize("env", [{}, EXPANDABLE])
def test_a_finished_job_is_judged_as_it_was_before_its_teardown(memtop, env):
    job = memtop.record(leaky(), env=env)
    line = line_of(memtop.directory / "job.py", "kept.append")
    (leak,) = job.report()["leaks"]
    assert (leak["device"], leak["source"], leak["bytes_per_step"]) == ("npu:0", "pta", KEPT)
    assert leak["site"]["line"] == line
    assert leak["full_in_s"] is None
    assert f"Suspected leak: +512 KiB/step on npu:0 at job.py:{line} main" in job.stderr
    assert re.search(rf"\+512 KiB/step +19.5 MiB +39 steps +npu:0 +job.py:{line} main", job.text())
    assert job.at("step:3")["leaks"] == []
    assert job.at("step:20")["leaks"][0]["gained"] == pytest.approx(20 * KEPT, abs=KEPT)


def test_a_running_job_has_a_forecast_and_is_cleared_when_the_memory_comes_back(memtop):
    script = leaky("kept.clear(); pause(); empty(MiB)")
    job = memtop.start(script, "--name", "leaky", env={"SIMNPU_CAPACITY": "4G"})
    job.hear()
    report = memtop.report("leaky")
    (leak,) = report["leaks"]
    steps_left = leak["full_in_s"] * leak["bytes_per_s"] / leak["bytes_per_step"]
    room = 4 * GiB - (8 + 16) * 64 * MiB - 40 * KEPT
    assert room - 256 * MiB < steps_left * KEPT < room
    assert "At this rate npu:0 is full" in memtop.output("report", "leaky")
    job.resume()
    job.hear()
    assert memtop.report("leaky")["leaks"] == []
    assert job.finish() == 0 and "leak:" not in job.stderr


def test_a_leak_that_ended_in_an_oom_is_still_named_after_the_job_has_recovered(memtop):
    job = memtop.record(
        """
        import memtop
        kept = []
        try:
            while True:
                kept.append(empty(32 * MiB - 32))
                memtop.step()
        except OutOfMemoryError:
            kept.clear()
        empty(MiB)
        """,
        env={"SIMNPU_CAPACITY": "1G"},
    )
    assert [leak["bytes_per_step"] for leak in job.report()["leaks"]] == [32 * MiB]


def test_a_leak_in_the_driver_needs_no_steps_and_its_blocks_are_listed(memtop):
    job = memtop.record(
        """
        count, start = 0, time.monotonic()
        while count < 50 or time.monotonic() - start < 1.5:
            acl.free(acl.malloc(64 * MiB, 0))
            hal.alloc(2 * MiB, module="GE")
            count += 1
            time.sleep(0.01)
        tell([count, time.monotonic() - start])
        """
    )
    ((count, seconds),) = job.told
    report = job.report()
    (leak,) = report["leaks"]
    assert (leak["source"], leak["module"], leak["bytes_per_step"]) == ("driver", "GE", None)
    assert leak["bytes_per_s"] == pytest.approx(count * 2 * MiB / seconds, rel=0.5)
    assert (report["never_freed"][0]["live"], report["never_freed"][0]["blocks"]) == (
        count * 2 * MiB,
        count,
    )
    assert "never freed" in job.text("--at", "exit") and "never freed" not in job.text()


def test_blocks_that_outlive_their_step_are_listed_at_a_step(memtop):
    job = memtop.record(leaky())
    line = line_of(memtop.directory / "job.py", "kept.append")
    (kept,) = (each for each in job.at("step:10")["outlived"] if each["site"]["line"] == line)
    assert (kept["blocks"], kept["live"]) == (10, 10 * KEPT)
    assert (kept["first_step"], kept["last_step"]) == (1, 10)
    assert "(from steps 1-10)" in job.text("--at", "step:10")
    assert job.report()["outlived"] is None


def test_a_leak_with_no_stack_says_how_to_get_one(memtop):
    script = "import memtop\nkept = [(empty(MiB), memtop.step()) for _ in range(20)]\n"
    job = memtop.record(script, "--stacks", "none")
    assert "to see its line, run without" in job.stderr and "to see its line" in job.text()


def train(memtop, *args):
    """The report, the bytes of one kept tensor, and the steps a second."""
    command = [needed("MEMTOP_TEST_TORCH_PYTHON"), TRAIN, *args]
    job = memtop.record(command, timeout=TORCH_PATIENCE)
    size, pace = job.stdout.split()
    return job.report(), int(size), float(pace)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "text", "marks"),
    [
        ("outputs", "kept.append", True),
        ("outputs", "kept.append", False),
        ("cat", "torch.cat", True),
    ],
)
def test_a_leak_in_real_training_is_at_its_own_line_with_its_rate(memtop, kind, text, marks):
    report, size, pace = train(memtop, "--leak", kind, *["--marks"] * marks)
    (leak,) = report["leaks"]
    assert leak["site"] == {"file": str(TRAIN), "function": "main", "line": line_of(TRAIN, text)}
    assert leak["bytes_per_step"] == (size if marks else None)
    assert leak["bytes_per_s"] == pytest.approx(size * pace, rel=0.5)


@pytest.mark.slow
def test_a_graph_that_is_kept_alive_is_at_the_line_that_built_it(memtop):
    report, _, _ = train(memtop, "--leak", "graph")
    assert {leak["site"]["line"] for leak in report["leaks"]} == {line_of(TRAIN, "total + model")}


@pytest.mark.slow
@pytest.mark.parametrize("marks", [True, False])
def test_the_same_loop_without_the_leak_raises_no_alarm(memtop, marks):
    report, _, _ = train(memtop, *["--marks"] * marks)
    assert report["leaks"] == []


@pytest.mark.slow
def test_real_generation_with_a_kv_cache_raises_no_alarm_at_any_time(memtop):
    command = [needed("MEMTOP_TEST_TORCH_PYTHON"), ROOT / "examples/infer.py", "--tokens", 120]
    job = memtop.record(command, timeout=TORCH_PATIENCE)
    report = job.report()
    assert report["leaks"] == [] and "leak:" not in job.stderr
    for part in (0.6, 0.8, 0.9, 0.99):
        assert job.report("--at", f"{report['at_s'] * part:.3f}s")["leaks"] == []
