"""The Processes view of the real program."""

import re
import subprocess
import sys

RANKS = """
    import subprocess

    if "RANK" not in os.environ:
        ranks = [
            subprocess.Popen([sys.executable, __file__], env={**os.environ, "RANK": str(rank)})
            for rank in range(4)
        ]
        sys.exit(max(rank.wait() for rank in ranks))
    rank = int(os.environ["RANK"])
    weights = empty(8 * GiB - 32, rank % 2)
    staging = pinned(64 * MiB)
    if rank == 3:
        leak = empty(4 * GiB - 32, 1)
    step(f"end{rank}")
"""


def test_ranks_are_compared_and_every_view_keeps_to_the_one_that_is_picked(open_terminal):
    terminal = open_terminal(120, 30)
    terminal.watch(RANKS, "--name", "ranks")
    terminal.sees("running")
    terminal.press("7")
    screen = terminal.sees("5 running", "rank 3 holds 50% over the median")
    terminal.sees_line(r"^. +0 +\d+ +npu:0 +8\.0 GiB .* 64\.0 MiB +job\.py")
    pid = re.search(r"^. +3 +(\d+) +npu:1 +12\.0 GiB", screen, re.MULTILINE)[1]
    terminal.press("v")
    terminal.sees_line(r"together +16\.0\d +20\.0\d")
    terminal.mouse(f" {pid} ")
    terminal.press("Enter")
    terminal.sees(f"only pid {pid}, rank 3", "all processes")
    terminal.sees_line(r"PTA used +12\.0 GiB")
    terminal.sees_line(r"rest of the job +8\.0 GiB")
    terminal.press("Escape")
    terminal.sees("By device")
    terminal.press("v")
    terminal.allow("end3")
    terminal.sees("4 running, 1 ended")

    other = open_terminal(80, 24)
    other.run("attach", "--process", pid, "--at", "peak:npu:1", "ranks")
    other.sees(f"only pid {pid}, rank 3", "at the peak")
    other.sees_line(r"PTA used +12\.0 GiB")


def test_a_stranger_has_its_bytes_and_a_query_that_fails_leaves_a_gap(memtop, terminal):
    state = memtop.directory / "card"
    holder = memtop.script("held = acl.malloc(6 * GiB - 32)\npause()\n", "stranger.py")
    stranger = subprocess.Popen(
        [sys.executable, holder],
        env={**memtop.env, "SIMNPU_STATE": str(state)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    with stranger:
        stranger.stdout.readline()
        terminal.watch('held = empty(GiB - 32)\nstep("end")\n', before=f"SIMNPU_STATE={state}")
        terminal.sees_line(r"other processes +6\.0 GiB")
        terminal.press("7")
        terminal.sees_line(rf"{stranger.pid} +npu:0 +6\.0 GiB +not ours")
        terminal.press("1")
        state.with_suffix(".dcmi").write_text("fail")
        terminal.sees_line(r"other processes +\?")
        terminal.sees("???")
