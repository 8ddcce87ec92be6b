"""ATB's operations and kernels on the simulator, in reports, diffs and on the screen."""

import json
import re

import pytest
from harness import SIM, MiB, needed, wait_for

# The allocator pads each request by 32 bytes.
SERVING = """
    import memtop
    from simnpu.atb import Node, View

    def operate(name, x, size):
        out, workspace = empty(size - 32), empty(2 * MiB - 32)
        views = [View(x.address, (4, 64))], [View(out.address, (4, 32), "float32")]
        atb.run(Node(name, *views, [Node(name + "Kernel", *views)]), workspace, stream)
        return out

    acl.init()
    set_device(0)
    stream = kernels.stream()
    x = empty(MiB - 32)
    for step in 1, 2, 3:
        memtop.step()
        hidden = operate("Norm", x, 4 * MiB)
        if step == 2:
            hidden = operate("Rope", hidden, 4 * MiB)
        operate("Linear", hidden, (4 + {more}) * MiB)
        del hidden
        kernels.launch("Sample", 5000, stream)
    memtop.step()
    pause(stream)
    acl.finalize()
"""
TIMED = {"LD_LIBRARY_PATH": SIM / "lib64"}


def serve(memtop, *options, more=0):
    return memtop.record(SERVING.format(more=more), *options, env=TIMED)


def by_name(rows):
    return {row["name"]: row for row in rows}


def sequence(memtop, *args):
    return json.loads(memtop.output("diff", "--json", *args))["sequence"]


def test_operations_and_kernels_are_counted_and_timed(memtop):
    job = serve(memtop, "--kernel-times")
    report = job.report()
    operators, kernels = by_name(report["operators"]), by_name(report["kernels"])
    assert {name: (each["kind"], each["calls"]) for name, each in operators.items()} == {
        **{name: ("atb", calls) for name, calls in (("Norm", 3), ("Rope", 1), ("Linear", 3))},
        **{f"{n}Kernel": ("atb_kernel", c) for n, c in (("Norm", 3), ("Rope", 1), ("Linear", 3))},
    }
    assert (operators["Norm"]["workspace"], operators["Norm"]["launches"]) == (2 * MiB - 32, 3)
    assert kernels["RopeKernel"]["operator"] == "Rope"
    assert (kernels["Sample"]["launches"], kernels["Sample"]["timed"]) == (3, 3)
    assert kernels["Sample"]["total_s"] == pytest.approx(0.015)
    assert kernels["Sample"]["streams"] == [hex(job.told[0])]
    assert re.search(r"15.0 ms +5.0 ms +3  Sample  on stream 0x", job.text())
    assert re.search(r" 1 .* 2.0 MiB  Rope \(ATB\)", job.text())
    # Without PyTorch nothing says that these were all the accesses.
    assert report["waste"] is None and "No PyTorch operator has been watched" in job.text()


def test_a_late_viewer_has_the_same_figures(memtop):
    path = memtop.directory / "served.memtop"
    job = memtop.start(SERVING.format(more=0), "--ops", "--name", "served", "-o", path)
    job.hear()
    wait_for(lambda: len(memtop.report("served")["steps"]) == 4)
    live, compared = memtop.report("served"), sequence(memtop, "served@step:1", "@step:2")
    assert job.finish() == 0
    assert len(live["operators"]) == 6 and live["kernels"][0]["total_s"] is None
    for part in "operators", "kernels":
        assert live[part] == memtop.report(path)[part]
    assert compared == sequence(memtop, f"{path}@step:1", "@step:2")


def test_two_steps_and_two_runs(memtop):
    old, new = serve(memtop, "--ops").path, serve(memtop, "--ops", more=8).path
    found = sequence(memtop, f"{old}@step:1", "@step:2")
    assert (found["paired"], found["before"]["unpaired"], found["after"]["unpaired"]) == (2, 0, 1)
    (rope,) = found["differences"]
    assert (rope["operator"], rope["before"], rope["allocated_change"]) == ("Rope", None, 6 * MiB)

    found = sequence(memtop, old, new)
    assert found["before"]["step"] == found["after"]["step"]
    (linear,) = found["differences"]
    assert (linear["operator"], linear["allocated_change"]) == ("Linear", 8 * MiB)
    assert found["after"]["peak"] - found["before"]["peak"] == 8 * MiB
    text = memtop.output("diff", f"{old}@step:3", f"{new}@step:3")
    assert re.search(r"2 +2 +\+8.0 MiB +\+8.0 MiB +\. +Linear at ", text)
    assert "both instants lie in one step" in memtop.output("diff", old, old)


def test_without_ops_nothing_is_claimed(memtop):
    job, other = serve(memtop), serve(memtop, "--ops")
    report = job.report()
    assert [report[key] for key in ("waste", "waste_totals", "operators", "kernels")] == [None] * 4
    assert "aste" not in job.text().replace(str(memtop.directory), "")
    assert sequence(memtop, job.path, other.path) is None
    assert "one of the runs was without --ops" in memtop.output("diff", job.path, other.path)
    assert "(no operator)" in job.text("--by", "operator")
    refusal = memtop.run("report", "--by", "colour", job.path)
    assert refusal.returncode == 2 and "site or operator" in refusal.stderr


@pytest.mark.slow
def test_waste_is_seen_while_the_job_runs(memtop, small_terminal):
    script = memtop.directory / "loop.py"
    script.write_text(
        "import os, time, memtop, torch\n"
        "while not os.path.exists('enough'):\n"
        "    memtop.step()\n"
        "    spare = torch.ones(4 << 20)\n"
        "    torch.ones(8 << 20).sum()\n"
        "    del spare\n"
        "    time.sleep(0.05)\n"
    )
    small_terminal.run("--ops", "--", needed("MEMTOP_TEST_TORCH_PYTHON"), script)
    wait_for(lambda: re.search(r"step ([3-9]|\d\d)", small_terminal.text()), patience=300)
    small_terminal.press("W")
    small_terminal.sees_line(r"16.0 MiB unused +16.0 MiB loop.py:4")
    small_terminal.sees("The peak would fall by 16.0 MiB", "Do not make it.")
    small_terminal.allow("enough")
    small_terminal.sees("exited with 0")
    small_terminal.press("Enter", "Enter")
    small_terminal.sees_line(r"aten::ones +writes +float32\[4194304\] +loop.py:4")
    small_terminal.sees_line(r"the program +frees +loop.py:6")
