"""Separate launches with one --name are one job, as under srun."""

import os
import signal
import sys

import pytest
from console import Console
from harness import GiB, MiB, device, is_running, wait_for

RANK = """
    hal.alloc((int(sys.argv[1]) + 1) * 2 * MiB)
    pause(os.getpid())
    sys.exit(int(sys.argv[1]) % 4)
"""


def join(memtop, script, *args, rank=0, name="train"):
    command = [sys.executable, script, rank]
    return memtop.start(command, "--name", name, *args, env={"SLURM_PROCID": rank})


def test_sixteen_launches_at_once(memtop):
    script = memtop.script(RANK)
    wait, go = os.pipe()
    # Each waits in a shell, so that all sixteen can be let go together.
    gate = memtop.directory / "gate"
    gate.write_text(f'#!/bin/bash\nread -r -u {wait}\nexec "{memtop.binary}" "$@" {wait}<&-\n')
    gate.chmod(0o755)
    memtop.binary, binary = gate, memtop.binary
    launches = [
        memtop.start(
            [sys.executable, script, rank],
            *("--name", "train", "-o", "train.memtop"),
            env={"SLURM_PROCID": rank},
            pass_fds=[wait],
        )
        for rank in range(16)
    ]
    memtop.binary = binary
    os.close(wait)
    os.close(go)
    pids = [launch.hear() for launch in launches]
    (job,) = memtop.jobs()
    assert sorted(job["pids"]) == sorted(pids)
    assert len(memtop.processes("memtop-collector")) == 1

    for launch in launches:
        launch.resume()
    assert [launch.finish() for launch in launches] == [rank % 4 for rank in range(16)]
    report = memtop.report("train.memtop")
    assert {each["pid"]: each["rank"] for each in report["processes"]} == dict(zip(pids, range(16)))
    assert device(report)["driver"]["peak"] == sum(range(1, 17)) * 2 * MiB
    assert report["job"]["complete"] and report["job"]["exit_code"] in (1, 2, 3)
    assert sum(launch.stderr.startswith("memtop: train exited") for launch in launches) == 1
    assert not any("joins" in launch.stderr for launch in launches)


def test_each_launch_returns_with_its_own_command_and_the_job_goes_on(memtop):
    script = memtop.script(RANK)
    first = join(memtop, script, rank=3)
    pid = first.hear()
    second = join(memtop, script)
    second.hear()
    assert first.finish() == 3
    assert f"pid {pid} of train exited with 3" in first.stderr and "still" not in first.stderr
    report = memtop.report("train")
    assert device(report)["driver"]["live"] == 2 * MiB and not report["job"]["exit_code"]

    third = join(memtop, script, rank=4)
    third.hear()
    assert (second.finish(), third.finish()) == (0, 0)
    (kept,) = memtop.kept.iterdir()
    assert "train exited with 3" in third.stderr and str(kept) in third.stderr
    assert len(memtop.report(kept)["processes"]) == 3


@pytest.mark.slow
def test_launches_that_come_as_the_job_ends_all_run(memtop):
    loop = f'for i in $(seq 15); do "{memtop.binary}" run -q --name x -- echo $i || exit; done'
    memtop.binary, binary = "/bin/sh", memtop.binary
    result = memtop.run("-c", f"({loop}) & ({loop}) & ({loop}) & wait")
    memtop.binary = binary
    assert sorted(map(int, result.stdout.split())) == sorted([*range(1, 16)] * 3)
    assert result.stderr == ""
    wait_for(lambda: not memtop.processes())
    assert not [*memtop.tmpdir.glob("*/*"), *memtop.kept.glob("*")]


def test_an_oom_is_told_by_the_launch_that_had_it(memtop):
    first = memtop.start("hal.alloc(MiB); pause()", "--name", "train")
    first.hear()
    second = memtop.run("run", "--name", "train", *memtop.command("hal.alloc(99 * GiB)"))
    assert second.returncode == 1 and "OUT OF MEMORY" in second.stderr
    assert first.finish() == 0 and "OUT OF MEMORY" not in first.stderr


def test_the_first_launchs_options_hold_and_the_others_are_told(memtop):
    script = memtop.script(RANK)
    first = join(memtop, script, "--stacks", "none", "-o", "a.memtop")
    first.hear()
    second = join(memtop, script, "--devices", "npu:1", "-o", "b.memtop", rank=4)
    pid = second.hear()
    (line,) = second.stderr.splitlines()
    assert "joins the running job 'train'" in line and "-o, --devices, --stacks in place" in line
    assert str(memtop.directory / "a.memtop") in line
    assert not (memtop.directory / "b.memtop").exists()
    (stack,) = memtop.report("train", "--process", pid)["stacks"]
    assert (stack["live"], stack["python"]) == (10 * MiB, [])


def test_a_launch_that_would_get_no_recording_is_refused(memtop):
    memtop.start("pause()", "--name", "train").hear()
    result = memtop.run("run", "--name", "train", "-o", "a.memtop", "--", "touch", "ran")
    assert result.returncode == 1 and "was started without -o" in result.stderr
    assert not (memtop.directory / "ran").exists()


def test_only_a_name_that_was_given_joins(memtop):
    memtop.start("pause()").hear()
    memtop.start("pause()", "--name", "job.py").hear()
    memtop.start("pause()", "--name", "other").hear()
    assert [len(job["pids"]) for job in memtop.jobs()] == [1, 1, 1]


def test_a_job_with_a_socket_elsewhere_is_joined_too(memtop):
    socket = memtop.tmpdir / "own.sock"
    memtop.start("pause()", "--name", "train", "--socket", socket).hear()
    for args in (["--socket", socket], []):
        launch = memtop.start("hal.alloc(GiB); pause()", "--name", "train", *args)
        launch.hear()
        assert launch.stderr == ""
    assert len(memtop.jobs()) == 1 and device(memtop.report(socket))["driver"]["live"] == 2 * GiB


def test_the_name_of_a_killed_collector_is_free_again(memtop):
    memtop.start("pause()", "--name", "train", "--paused").hear()
    (collector,) = memtop.processes("memtop-collector")
    os.kill(collector, signal.SIGKILL)
    wait_for(lambda: not is_running(collector))
    job = memtop.start("hal.alloc(GiB); pause()", "--name", "train")
    job.hear()
    assert job.stderr == "" and memtop.report("train")["stacks"][0]["python"]


def test_a_killed_launcher_leaves_the_others_alone(memtop):
    script = memtop.script(RANK)
    first = join(memtop, script)
    first.hear()
    second = join(memtop, script, rank=4)
    second.hear()
    first.process.kill()
    first.finish()
    wait_for(lambda: len(memtop.jobs()[0]["pids"]) == 1)
    assert second.finish() == 0
    (kept,) = memtop.kept.iterdir()
    assert memtop.report(kept)["job"]["exit_code"] is None


def test_a_launch_with_a_screen_joins_and_brings_the_log(memtop):
    first = memtop.start("hal.alloc(GiB); pause()", "--name", "train")
    first.hear()
    script = memtop.script("hal.alloc(GiB, 1); print('second here'); signal.pause()", "second.py")
    screen = Console(memtop, memtop.binary, "--name", "train", "--", sys.executable, script)
    screen.shows("npu:0")
    screen.shows("npu:1")
    screen.hang_up()
    (log,) = memtop.kept.glob("*.log")
    wait_for(lambda: log.read_text() == "second here\n")
    assert len(memtop.jobs()[0]["pids"]) == 2


@pytest.mark.slow
def test_a_stopped_collector_keeps_no_launch_from_running(memtop):
    memtop.start("pause()", "--name", "train").hear()
    os.kill(*memtop.processes("memtop-collector"), signal.SIGSTOP)
    result = memtop.run("run", "--name", "train", "--", *memtop.command("hal.alloc(GiB); exit(4)"))
    assert result.returncode == 4 and "driver 1.0 GiB" in result.stderr
    assert "does not answer, so this launch is a job of its own" in result.stderr
