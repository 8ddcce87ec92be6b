"""The screen on several nodes, in a real terminal and through a real sshd."""

import os
import re
import signal
import sys

import pytest
from cluster_jobs import TRAIN, await_node, signal_node, start_node
from harness import is_running, line_of, wait_for
from sshd import PASSPHRASE

pytestmark = pytest.mark.slow


def start_job(hosts, *args, names="ab", **env):
    jobs = [start_node(hosts.add(name), node, *args, **env) for node, name in enumerate(names)]
    for node, name in enumerate(names):
        await_node(hosts.machines[name], node)
    return jobs


def sees_ranks(terminal, *ranks):
    def are_listed(screen):
        listed = re.findall(r"^. +(\d+)  \S+ +npu:", screen, re.MULTILINE)
        return tuple(map(int, listed[: len(ranks)])) == ranks

    return terminal.until(are_listed, f"the ranks {ranks}")


def cut(hosts, name):
    hosts.switch_off(name)
    for pid in hosts.links(name):
        os.kill(pid, signal.SIGKILL)


def test_the_worst_rank_is_first_and_opens_in_every_view(hosts, new_terminal):
    start_job(hosts, FAT=3)
    line = line_of(hosts.machines["b"].directory / "train1.py", "# extra")
    terminal = new_terminal(80, 24)
    terminal.run("attach", "a:train", "b:train")
    sees_ranks(terminal, 3, 0, 1, 2)
    terminal.sees_line(r"3  b +npu:1 .* 14\.0 GiB  16\.0 GiB  60% over median")
    terminal.sees("2 nodes  running", f"train1.py:{line} train")
    terminal.press("Enter")
    terminal.sees("train on b", "▸npu:1", "esc ranks")
    terminal.sees_line(r"PTA used +14\.0 GiB")
    for key, text in zip(
        "2345679", ("Sites", "HAL", "segment", "Steps", "0 failed", "3 running", "trained")
    ):
        terminal.press(key)
        terminal.sees(text)
    terminal.type("1tpeak:npu:1\n")
    terminal.sees_line(r"PTA used +16\.0 GiB")
    terminal.type("tstep:3\n")
    terminal.sees("the end of step 3")
    terminal.press("R")
    terminal.sees("worst first, now")
    terminal.press("s")
    sees_ranks(terminal, 0, 1, 2, 3)
    terminal.type("/2\n")
    sees_ranks(terminal, 2)
    terminal.press("Escape")
    terminal.loses("/2")
    terminal.press("p")
    terminal.sees("at each device's peak")
    terminal.sees_line(r"0  a +npu:0 .* 10\.0 GiB  10\.0 GiB")
    terminal.mouse("0  a ")
    terminal.sees("rank 0 on a")
    terminal.mouse("0  a ")
    terminal.sees("train on a", "at the peak")
    terminal.press("Escape")
    terminal.sees("in order")
    terminal.press("n", "v")
    terminal.sees_line(r"b +running +13 ")
    terminal.press("C-c")
    terminal.sees("the job goes on, on every node")
    terminal.press("Escape")
    signal_node(hosts.machines["a"], "grow")
    terminal.sees("rank 0 on a", "28.0 GiB")
    terminal.press("q", "Enter")
    terminal.sees("To come back: memtop attach a:train b:train", "status=0")
    terminal.assert_restored()
    wait_for(lambda: not hosts.links("a") and not hosts.links("b"), "ssh to end")


def test_a_node_that_drops_out_or_stalls_is_marked_and_comes_back(hosts, new_terminal):
    start_job(hosts, names="abc")
    terminal = new_terminal(120, 30)
    terminal.run("attach", "a:train", "b:train", "c:train")
    sees_ranks(terminal, 0, 1, 2, 3, 4, 5)
    (collector,) = hosts.machines["c"].processes("memtop-collector")
    os.kill(collector, signal.SIGSTOP)
    cut(hosts, "b")
    terminal.sees("Connection refused")
    terminal.sees_line(r"2  b +npu:0 .* 8\.0 GiB .* lost \d+ s")
    signal_node(hosts.machines["a"], "grow")
    terminal.sees_line(r"0  a +npu:0 .* 28\.0 GiB")
    terminal.sees_line(r"4  c +npu:0 .* stalled \d+ s")
    terminal.sees("2 SILENT", "1 running")
    signal_node(hosts.machines["b"], "grow")
    hosts.configure("b")
    os.kill(collector, signal.SIGCONT)
    terminal.loses("SILENT")
    terminal.sees_line(r"2  b +npu:0 .* 28\.0 GiB")


def test_a_link_that_falls_silent_is_replaced_under_the_open_screen(hosts, new_terminal):
    start_job(hosts, names="a")
    terminal = new_terminal()
    terminal.run("attach", "a:")
    terminal.sees("train on a", "running")
    (ssh,) = hosts.links("a")
    os.kill(ssh, signal.SIGSTOP)
    signal_node(hosts.machines["a"], "grow")
    terminal.sees("stalled", "This is the last that came from a")
    terminal.sees_line(r"PTA used +28\.0 GiB")
    terminal.loses("stalled")
    wait_for(lambda: not is_running(ssh), "the old ssh to be ended")


def test_a_job_that_ended_out_of_sight_is_shown_from_its_recording(hosts, new_terminal):
    jobs = start_job(hosts, DOOMED=2)
    terminal = new_terminal()
    terminal.run("attach", "a:train", "b:train")
    sees_ranks(terminal, 0, 1, 2, 3)
    cut(hosts, "b")
    terminal.sees("1 SILENT")
    signal_node(hosts.machines["b"], "oom")
    wait_for(lambda: "OutOfMemoryError" in jobs[1].stderr)
    signal_node(hosts.machines["b"], "end")
    assert jobs[1].finish() == 1
    hosts.configure("b")
    terminal.press("r")
    terminal.sees("OUT OF MEMORY", "train on b", "exited with 1")


def test_an_oom_comes_up_by_itself_and_outlives_the_job(hosts, new_terminal):
    jobs = start_job(hosts, DOOMED=3, FAT=0)
    line = line_of(hosts.machines["b"].directory / "train1.py", "# doom")
    terminal, other = new_terminal(), new_terminal(120, 30)
    for each in (terminal, other):
        each.run("attach", "a:train", "b:train")
        sees_ranks(each, 0, 1, 2, 3)
    other.press("Enter")
    other.sees("train on a")
    signal_node(hosts.machines["b"], "oom")
    terminal.sees("OUT OF MEMORY", "rank 3", f"train1.py:{line}")
    other.sees("train on a", "OOM on b")
    for machine in hosts.machines.values():
        signal_node(machine, "end")
    assert [job.finish() for job in jobs] == [0, 1]
    other.press("R")
    other.sees("1 failed", "at the OOM of")
    sees_ranks(other, 3, 0)
    other.sees_line(r"0  a +npu:0 .* 14\.0 GiB")
    other.press("Home", "Enter")
    other.sees("OUT OF MEMORY", "train on b")
    other.press("q")
    other.sees("to see it again: memtop replay b:/", "status=0")


def test_a_node_that_starts_late_or_anew_joins_and_stop_reaches_all(hosts, new_terminal):
    (first,) = start_job(hosts, names="a")
    late = hosts.add("b")
    terminal = new_terminal()
    terminal.run("attach", "a:train", "b:train")
    terminal.sees("b not reached: there is no running job 'train'")
    second = start_node(late, 1, FAT=2)
    await_node(late, 1)
    terminal.press("r")
    sees_ranks(terminal, 2, 0, 1, 3)
    terminal.press("Enter")
    terminal.sees("train on b")
    os.killpg(second.process.pid, signal.SIGKILL)
    for pid in late.processes("memtop-collector"):
        os.kill(pid, signal.SIGKILL)
    cut(hosts, "b")
    terminal.sees("This is the last that came from b")
    third = start_node(late, 2)
    await_node(late, 2)
    hosts.configure("b")
    terminal.sees("train2.py")
    # The commands pass no signal on, so their ranks are left until they are killed.
    terminal.press("q", "s", "y")
    terminal.sees("2 failed")
    terminal.press("q", "k", "y")
    terminal.sees("status=0")
    assert [first.finish(), third.finish()] == [128 + signal.SIGTERM] * 2


def test_prompts_come_one_by_one_before_the_screen(hosts, sshd, new_terminal):
    start_job(hosts, names="abc")
    hosts.configure("a", f'IdentityFile "{sshd.directory}/locked"')
    hosts.configure("c", f'UserKnownHostsFile "{hosts.viewer.directory}/known"')
    terminal = new_terminal()
    terminal.run("attach", "a:train")
    terminal.sees("Enter passphrase")
    terminal.press("C-c")
    wait_for(lambda: not hosts.links("a"), "ssh to end")
    terminal.assert_restored()
    terminal.run("attach", "a:train", "b:train", "c:train")
    assert "authenticity" not in terminal.sees("Enter passphrase")
    terminal.type(PASSPHRASE + "\n")
    terminal.sees("continue connecting")
    terminal.type("yes\n")
    sees_ranks(terminal, 0, 1, 2, 3, 4, 5)
    # Ctrl-C is a key now, and a link that breaks must not prompt into the screen.
    terminal.press("C-c")
    terminal.sees("The job is still running")
    terminal.press("Escape")
    (ssh,) = hosts.links("a")
    os.kill(ssh, signal.SIGKILL)
    screen = terminal.sees("Permission denied", "1 SILENT")
    assert "passphrase" not in screen and len(hosts.links("c")) == 1


def test_the_log_of_a_job_on_another_host_is_shown(memtop, hosts, new_terminal):
    machine = hosts.add("a")
    variables = f"MEMTOP_TMPDIR={machine.tmpdir} NODE_RANK=0 WAITS=1 TALKS=1"
    terminal = new_terminal()
    terminal.run("--name", "train", "--", sys.executable, memtop.script(TRAIN), before=variables)
    await_node(memtop, 0)
    terminal.press("q", "Enter")
    terminal.sees("status=0")
    terminal.run("attach", "--at", "step:99", "a:train")
    terminal.sees("there is no step 99", "status=1")
    terminal.run("attach", "a:train")
    terminal.sees("train on a")
    terminal.press("8")
    terminal.sees("rank 0 has trained", "rank 1 has trained")
    signal_node(memtop, "end")
    terminal.sees("exited with 0")
    terminal.press("q")
    terminal.sees("memtop: train exited with 0", "status=0")


def test_recordings_are_replayed_as_one_job(memtop, new_terminal):
    jobs = [
        start_node(memtop, node, "-o", "n{node_rank}.memtop", name=f"n{node}", LEAKY=2, WAITS="")
        for node in range(2)
    ]
    assert [job.finish() for job in jobs] == [0, 0]
    terminal = new_terminal()
    terminal.run("replay", "n0.memtop", "n1.memtop", "gone.memtop")
    terminal.sees("at each device's peak", "LEAK? +32.0 MiB/step", "gone not reached")
    sees_ranks(terminal, 2)
    terminal.type("tstep:2\n")
    terminal.sees("at the end of step 2")
    terminal.type("/n0\n\n")
    terminal.sees("n0 on n0", "the end of step 2")
    terminal.press("q")
    terminal.sees("status=0")
    for words, message in (
        (("--at", "mark:none", "n0.memtop", "n1.memtop"), "no node has that instant"),
        (("n0.memtop", "./n0.memtop"), "are the same node"),
        (("x.memtop", "y.memtop"), "y.memtop"),
    ):
        terminal.run("replay", *words)
        terminal.sees(message, "status=1")


def test_only_the_open_node_sends_its_events(memtop, hosts, new_terminal):
    def bytes_sent(host, steps):
        """By the relay, while the job does that much."""
        (relay,) = (
            pid
            for pid in hosts.machines[host].processes("memtop")
            if b"ssh-relay" in open(f"/proc/{pid}/cmdline", "rb").read()
        )

        def written():
            return int(re.search(r"wchar: (\d+)", open(f"/proc/{relay}/io").read())[1])

        before = written()
        jobs[host].resume()
        jobs[host].hear()
        terminal.sees(f"step {steps}")
        return written() - before

    script = """
        import memtop, random
        while True:
            pause()
            for _ in range(30000):
                empty(random.randrange(MiB))
            memtop.step()
    """
    jobs = {name: hosts.add(name).start(script, "--name", "busy") for name in "ab"}
    for job in jobs.values():
        job.hear()
    terminal = new_terminal()
    terminal.run("attach", "a:busy", "b:busy")
    terminal.sees("2 nodes")
    unopened = bytes_sent("a", 1)
    terminal.type("/npu\n\n")
    terminal.sees("busy on a")
    opened = bytes_sent("a", 2)
    assert opened > 60000 and unopened < opened / 4
