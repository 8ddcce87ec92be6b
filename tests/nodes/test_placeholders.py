"""The placeholders of -o."""

import re
import socket
import time

import pytest
from harness import GiB, device

NODE = socket.gethostname()


def recordings(memtop):
    return sorted(path.name for path in memtop.directory.glob("*.memtop"))


@pytest.mark.parametrize(
    ("pattern", "env", "name"),
    [
        ("{name}-{node}-{node_rank}", {"SLURM_NODEID": 3}, f"my_job-{NODE}-3"),
        ("{rank}.{node_rank}", {"RANK": 17, "GROUP_RANK": 2, "SLURM_NODEID": 9}, "17.2"),
        ("{env:JOB}", {"JOB": "../7"}, ".._7"),
        ("{{node}}-{a b}-100%", {}, "{node}-{a b}-100%"),
    ],
)
def test_each_is_filled_in_and_none_names_a_directory(memtop, pattern, env, name):
    words = ("run", "-q", "--name", "my/job", "-o", pattern + ".memtop", "--", "true")
    assert memtop.run(*words, env=env).returncode == 0
    assert recordings(memtop) == [name + ".memtop"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{nod}", "does not know {nod}. It knows {node}, {node_rank}"),
        ("{rank}", "none of RANK, RANK_ID"),
        ("{env:NO_SUCH}", "{env:NO_SUCH}, but that variable is not set"),
    ],
)
def test_one_that_has_no_value_stops_the_launch_before_the_job(memtop, pattern, message):
    result = memtop.run("run", "-o", pattern + ".memtop", "--", "touch", "ran")
    assert result.returncode == 1 and message in result.stderr
    assert not recordings(memtop) and not (memtop.directory / "ran").exists()


def test_the_ranks_of_one_machine_share_the_file_of_the_first(memtop):
    script = memtop.command("held = empty(GiB - 32)\npause()\n")
    words = ("--name", "train", "-o", "{rank}-{pid}-{time}.memtop")
    before = time.strftime("%Y%m%d-%H%M%S")
    jobs = []
    for rank in range(2):
        jobs.append(memtop.start(script, *words, env={"RANK": rank}))
        jobs[-1].hear()
    assert [job.finish() for job in jobs] == [0, 0]
    assert "joins" not in jobs[1].stderr
    (name,) = recordings(memtop)
    stamp = re.fullmatch(rf"0-{jobs[0].process.pid}-(.*)\.memtop", name)[1]
    assert before <= stamp <= time.strftime("%Y%m%d-%H%M%S")
    assert device(memtop.report(name))["pools"]["pta"]["peak_used"] == 2 * GiB
