"""A process that the kernel kills for lack of host memory, in mocked cgroups and in a real one."""

import os
import signal
import sys
from pathlib import Path

import pytest
from harness import GiB, MiB, device, wait_for

HEADLINE = "OUT OF MEMORY on host"
KILLED = 128 + signal.SIGKILL
LIMIT = 300 * MiB
V1_MOUNT = "40 36 0:36 {} /sys/fs/cgroup/mem\\040ory rw - cgroup cgroup rw,cpu,memory\n"
V2_MOUNT = "46 36 0:42 / /sys/fs/cgroup rw,relatime shared:9 - cgroup2 cgroup2 rw\n"
V1_FILES = {
    "memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 7\n",
    "memory.limit_in_bytes": LIMIT,
    "memory.usage_in_bytes": 200 * MiB,
    "memory.max_usage_in_bytes": LIMIT,
    "memory.stat": f"inactive_file 1\ntotal_inactive_file {50 * MiB}\n",
}
V2_EVENTS = "low 0\nhigh 0\nmax 9\noom {}\noom_kill 7\noom_group_kill 0\n"


def v1(name, root, directory, **changes):
    return {
        "proc/self/cgroup": f"9:name=systemd:/\n4:cpu,memory:{name}\n0::/\n",
        "proc/self/mountinfo": V2_MOUNT + V1_MOUNT.format(root),
        **{f"sys/fs/cgroup/mem ory/{directory}/{k}": v for k, v in {**V1_FILES, **changes}.items()},
    }


def v2(ooms):
    """The limit is the pod's, and the process's own cgroup has no memory controller."""
    return {
        "proc/self/cgroup": "0::/pod/container/leaf\n",
        "proc/self/mountinfo": V2_MOUNT,
        "sys/fs/cgroup/pod/container/leaf/cgroup.procs": "",
        "sys/fs/cgroup/pod/container/memory.events": V2_EVENTS.format(0),
        "sys/fs/cgroup/pod/container/memory.max": "max\n",
        "sys/fs/cgroup/pod/memory.events": V2_EVENTS.format(ooms),
        "sys/fs/cgroup/pod/memory.max": f"{LIMIT}\n",
        "sys/fs/cgroup/pod/memory.current": 200 * MiB,
        "sys/fs/cgroup/pod/memory.stat": f"active_file {20 * MiB}\ninactive_file {30 * MiB}\n",
    }


LIMITED = {
    "v1": v1("/jobs/a", "/", "jobs/a"),
    "v1 in a container": v1("/docker/abc", "/docker/abc", "."),
    "v2": v2(ooms=1),
}
UNLIMITED = {
    "v1": v1("/a", "/", "a", **{"memory.limit_in_bytes": 9223372036854771712}),
    "v2, short of its limit": v2(ooms=0),
    "no cgroup": {"proc/vmstat": "pgfault 3\noom_kill 7\n"},
}

PRELUDE = """
    def count_a_kill():
        for folder, _, names in os.walk(os.environ["MEMTOP_TEST_ROOT"]):
            for path in (os.path.join(folder, name) for name in names):
                text = open(path).read()
                with open(path + ".new", "w") as new:
                    new.write(text.replace("oom_kill 7", "oom_kill 8"))
                os.rename(path + ".new", path)

    def die():
        count_a_kill()
        os.kill(os.getpid(), signal.SIGKILL)
"""


def mock(memtop, files):
    for name, text in files.items():
        path = memtop.directory / "root" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(text))
    memtop.env["MEMTOP_TEST_ROOT"] = str(memtop.directory / "root")


def run(memtop, files, script, status):
    """The script's pause() lasts until memtop has seen the RSS that it passes."""
    mock(memtop, files)
    job = memtop.start(PRELUDE + script, "-o", "job.memtop")
    rss = job.hear()
    wait_for(lambda: any((p["rss"] or 0) >= rss for p in memtop.report("job.py")["processes"]))
    assert job.finish() == status
    return job, memtop.report("job.memtop")


FILL_AND_DIE = """
    buffer = pinned(64 * MiB)
    pause(64 * MiB)
    die()
"""


@pytest.mark.parametrize("kind", LIMITED)
def test_a_kill_at_the_limit_is_an_incident(memtop, kind):
    job, report = run(memtop, LIMITED[kind], FILL_AND_DIE, KILLED)
    (oom,) = report["ooms"]
    assert (oom["device"], oom["pid"], oom["recovered"]) == ("host", report["job"]["pid"], False)
    assert (oom["cause"], oom["refused_by"], oom["limit"]) == ("limit", "kernel", LIMIT)
    assert (oom["requested"], oom["figures"]["capacity"]) == (None, LIMIT)
    assert oom["largest_blocks"][0]["size"] == 64 * MiB
    for part in (HEADLINE, "may use 300 MiB", "docker --memory", "buffer = pinned(64 * MiB)"):
        assert part in job.stderr


@pytest.mark.parametrize("kind", LIMITED)
def test_the_hosts_capacity_is_the_limit(memtop, kind):
    mock(memtop, LIMITED[kind])
    memtop.start("pinned(MiB); pause()").hear()
    wait_for(lambda: device(memtop.report("job.py"), "host")["capacity"])
    host = device(memtop.report("job.py"), "host")
    assert (host["capacity"], host["free"]) == (LIMIT, 150 * MiB)


@pytest.mark.parametrize("kind", UNLIMITED)
def test_a_kill_for_the_whole_host_blames_no_limit(memtop, kind):
    job, report = run(memtop, UNLIMITED[kind], FILL_AND_DIE, KILLED)
    (oom,) = report["ooms"]
    assert (oom["refused_by"], oom["limit"], oom["certain"]) == ("kernel", None, False)
    assert oom["cause"] != "limit" and HEADLINE in job.stderr


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", KILLED),
        ("count_a_kill()", 0),
        ("count_a_kill(); os.kill(os.getpid(), signal.SIGTERM)", 128 + signal.SIGTERM),
    ],
    ids=["no count", "no kill", "another signal"],
)
def test_it_takes_both_the_signal_and_the_count(memtop, ending, status):
    job, report = run(memtop, LIMITED["v2"], f"\n    pause(MiB)\n    {ending}\n", status)
    assert report["ooms"] == [] and HEADLINE not in job.stderr


def test_of_workers_that_go_together_the_largest_was_killed(memtop):
    script = """
    small = os.fork()
    if not small:
        signal.pause()
    large = os.fork()
    if not large:
        data = b"x" * (100 * MiB)
        pause(100 * MiB)
        die()
    os.waitpid(large, 0)
    os.kill(small, signal.SIGKILL)
    open("victim", "w").write(str(large))
    """
    _, report = run(memtop, LIMITED["v1"], script, 0)
    assert [oom["pid"] for oom in report["ooms"]] == [
        int((memtop.directory / "victim").read_text())
    ]


def own_cgroup():
    """This process's memory cgroup, if it may make one inside it."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        directory = Path(f"/sys/fs/cgroup/{controllers}{path}")
        delegated = directory / "cgroup.subtree_control"
        if os.access(directory, os.W_OK) and (
            controllers == "memory" or (delegated.exists() and "memory" in delegated.read_text())
        ):
            return directory
    return None


@pytest.fixture
def cgroup():
    """It lies inside this process's own, so that every limit above still holds."""
    directory = own_cgroup() / f"memtop-test-{os.getpid()}"
    directory.mkdir()
    try:
        v1 = {"memory.limit_in_bytes": LIMIT, "memory.memsw.limit_in_bytes": LIMIT}
        for name, size in {**v1, "memory.max": LIMIT, "memory.swap.max": 0}.items():
            if (directory / name).exists():
                (directory / name).write_text(str(size))
        yield directory
        wait_for(lambda: not (directory / "cgroup.procs").read_text())
    finally:
        directory.rmdir()


@pytest.mark.skipif(not own_cgroup(), reason="this machine allows no new memory cgroup")
@pytest.mark.parametrize("tail", ["exec {}", "{}; exit 3"], ids=["command", "worker"])
def test_the_real_kernel_kills_a_job_at_its_limit(cgroup, memtop, tail):
    script = memtop.script(
        """
        pause(os.getpid())
        kept = []
        while len(kept) < 100:
            kept.append(pinned(8 * MiB))
            time.sleep(0.01)
        """
    )
    line = f"echo $$ >{cgroup}/cgroup.procs && " + tail.format(f"{sys.executable} {script}")
    job = memtop.start(["sh", "-c", line], "--name", "fill", "-o", "job.memtop")
    pid = job.hear()
    wait_for(lambda: any(each["capacity"] == LIMIT for each in memtop.report("fill")["devices"]))
    wait_for(lambda: pid in [each["pid"] for each in memtop.report("fill")["processes"]])
    assert job.finish() == (KILLED if "exec" in tail else 3)
    (oom,) = memtop.report("job.memtop")["ooms"]
    assert (oom["pid"], oom["cause"], oom["limit"]) == (pid, "limit", LIMIT)
    assert 200 * MiB < oom["holders"][0]["live"] < GiB and HEADLINE in job.stderr
