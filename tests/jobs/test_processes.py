"""However a process comes to be, it joins the job once, under its rank."""

import os
import shlex
import signal
import socket
import sys

import pytest
from harness import GiB, MiB, device, is_running, needed, state_of, wait_for

PYTHON = shlex.quote(sys.executable)


def ranks(report):
    return {process["pid"]: process["rank"] for process in report["processes"]}


def pids(report):
    return [process["pid"] for process in report["processes"]]


def peak_of(job, pid, name="npu:0"):
    return device(job.report("--process", pid), name)["driver"]["peak"]


@pytest.mark.slow
def test_every_way_to_start_a_process(memtop):
    job = memtop.record("""
        import multiprocessing, subprocess

        def work(number):
            hal.alloc(number * 2 * MiB)
            tell([number, os.getpid()])

        def fork(then):
            pid = os.fork()
            if pid == 0:
                then()
                os._exit(0)
            os.waitpid(pid, 0)

        def daemon(done):
            os.setsid()
            if os.fork() == 0:
                work(9)
                os.write(done, b".")

        if __name__ == "__main__" and sys.argv[1:]:
            work(int(sys.argv[1]))
        elif __name__ == "__main__":
            me = [sys.executable, __file__]
            fork(lambda: work(1))
            fork(lambda: os.execv(me[0], [*me, "2"]))
            for number, method in enumerate(["fork", "spawn", "forkserver"], 3):
                process = multiprocessing.get_context(method).Process(target=work, args=(number,))
                process.start()
                process.join()
            os.waitpid(os.posix_spawn(me[0], [*me, "6"], os.environ), 0)
            subprocess.run(["sh", "-c", 'exec "$@" 7', "sh", *me], check=True)
            subprocess.run(["bash", "-c", '("$@" 8; true); true', "bash", *me], check=True)
            wait, done = os.pipe()
            fork(lambda: daemon(done))
            os.read(wait, 1)
    """)
    workers = dict(job.told)
    assert sorted(workers) == list(range(1, 10))
    listed = pids(job.report())
    assert len(listed) == len(set(listed))
    assert {number: peak_of(job, pid) for number, pid in workers.items()} == {
        number: number * 2 * MiB for number in workers
    }


def test_a_process_that_ends_gives_its_memory_back(memtop):
    job = memtop.start("""
        if os.fork() == 0:
            hal.alloc(2 * GiB)
            tell(os.getpid())
            signal.pause()
        pause()
        hal.alloc(GiB)
        pause()
    """)
    child = job.hear() or job.hear()
    job.resume()
    wait_for(lambda: device(memtop.report("job.py"))["driver"]["live"] == 3 * GiB)
    os.kill(child, signal.SIGKILL)
    wait_for(lambda: device(memtop.report("job.py"))["driver"]["live"] == GiB)
    assert device(memtop.report("job.py"))["driver"]["peak"] == 3 * GiB


@pytest.mark.parametrize("variable", ["RANK", "RANK_ID", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"])
def test_a_process_has_its_rank_whether_or_not_it_allocates(memtop, variable):
    job = memtop.start("pause(os.getpid()); hal.alloc(MiB); pause()", env={variable: 5})
    pid = job.hear()
    wait_for(lambda: ranks(memtop.report("job.py")) == {pid: 5})
    job.resume()
    job.hear()
    assert ranks(memtop.report("job.py")) == {pid: 5}


def test_a_rank_that_is_set_late_goes_to_the_workers_too(memtop):
    job = memtop.start("""
        hal.alloc(MiB)
        os.environ["RANK"] = "3"
        hal.alloc(MiB)
        worker = os.fork()
        if worker == 0:
            signal.pause()
        pause([os.getpid(), worker])
    """)
    expected = dict.fromkeys(job.hear(), 3)
    wait_for(lambda: ranks(memtop.report("job.py")) == expected)


@pytest.mark.parametrize("allocates", [False, True])
@pytest.mark.slow
def test_a_launcher_keeps_the_rank_it_inherited_only_if_it_works_too(memtop, allocates):
    script = f"""
        import subprocess
        if {allocates}:
            hal.alloc(MiB)
        children = [subprocess.Popen(["sleep", "1000"], env=dict(os.environ, RANK=rank))
                    for rank in "89"]
        pause([os.getpid(), *(child.pid for child in children)])
    """
    job = memtop.start(script, env={"SLURM_PROCID": 1})
    expected = dict(zip(job.hear(), [1 if allocates else None, 8, 9]))
    wait_for(lambda: ranks(memtop.report("job.py")) == expected)


@pytest.mark.parametrize("wrapper", [["env", "LD_PRELOAD="], ["env", "-u", "LD_PRELOAD"]], ids=str)
def test_a_process_that_has_the_driver_and_no_hook_is_named(memtop, wrapper):
    job = memtop.start([*wrapper, *memtop.command("hal.alloc(GiB); pause(os.getpid())")])
    words = f"The allocations of pid {job.hear()} are not seen"
    wait_for(lambda: any(words in note for note in memtop.report("job.py")["notes"]))
    assert job.finish() == 0 and words in job.stderr


def test_a_process_that_has_the_hook_or_no_driver_needs_no_note(memtop):
    script = "hal.alloc(GiB); os.system('LD_PRELOAD= sleep 1')"
    assert memtop.record(script).report()["notes"] == []


@pytest.mark.slow
def test_a_child_that_has_lost_its_environment_is_still_of_the_job(memtop):
    job = memtop.start(["sh", "-c", "exec 3<&0; env -i /bin/cat <&3 & echo $!; wait"])
    child = job.hear()
    wait_for(lambda: child in pids(memtop.report("sh")))


@pytest.mark.slow
def test_the_job_lasts_until_its_last_process_ends(memtop):
    script = memtop.script("""
        hal.alloc(GiB)
        for generation in range(5):
            if os.fork():
                os._exit(0)
        with open("pid", "w") as file:
            file.write(str(os.getpid()))
        while not os.path.exists("go"):
            time.sleep(0.01)
        hal.alloc(3 * GiB, 1)
    """)
    job = memtop.record(["sh", "-c", f"{PYTHON} {script.name} >/dev/null 2>&1"])
    last = int(wait_for(lambda: (p := memtop.directory / "pid").exists() and p.read_text()))
    wait_for(lambda: [each["pids"] for each in memtop.jobs()] == [[last]])
    (memtop.directory / "go").touch()
    wait_for(lambda: not is_running(last) and not memtop.processes())
    assert job.report()["job"]["complete"] and peak_of(job, last, "npu:1") == 3 * GiB


@pytest.mark.slow
def test_sixty_four_processes_on_sixteen_devices(memtop):
    script = """
        for rank in range(64):
            if os.fork() == 0:
                os.environ["RANK"] = str(rank)
                held = [empty((rank + 1) * MiB, rank % 16) for _ in range(20)]
                del held[::2]
                books = [counters()[kind][str(rank % 16)] for kind in ("pool", "driver")]
                tell([rank, os.getpid(), *books])
                os.read(0, 1)
                os._exit(0)
        for rank in range(64):
            os.wait()
    """
    job = memtop.start(script, "-o", "job.memtop", env={"SIMNPU_DEVICES": 16})
    told = [job.hear() for _ in range(64)]
    report = memtop.report("job.py")
    assert len(report["processes"]) == 65
    assert {pid: rank for rank, pid, *_ in told}.items() < ranks(report).items()
    for index in range(16):
        mine = [each for each in told if each[0] % 16 == index]
        seen = device(report, f"npu:{index}")
        assert seen["pools"]["pta"]["used"] == sum(pool["used"] for *_, pool, _ in mine)
        assert seen["driver"]["live"] == sum(driver["live"] for *_, driver in mine)
    assert job.finish() == 0
    assert memtop.report("job.memtop")["job"]["lost_events"] == 0


@pytest.mark.slow
def test_ten_thousand_short_lived_processes(memtop):
    job = memtop.start("""
        for _ in range(10):
            for _ in range(1000):
                if os.fork() == 0:
                    hal.alloc(2 * MiB)
                    os._exit(0)
                os.wait()
            pause()
    """)

    def collector_holds():
        job.hear()
        wait_for(lambda: len(memtop.jobs()[0]["pids"]) == 1)
        (pid,) = memtop.processes("memtop-collector")
        with open(f"/proc/{pid}/maps") as maps:
            return maps.read().count("memtop-ring")

    for turn in range(10):
        assert collector_holds() == 0
        if turn < 9:
            job.resume()
    report = memtop.report("job.py")
    driver = device(report)["driver"]
    assert (driver["allocs"], driver["live"], report["job"]["lost_events"]) == (10_000, 0, 0)


def test_a_full_queue_at_the_socket_is_owned_up_to(memtop):
    memtop.start("hal.alloc(MiB); pause()").hear()
    path, (collector,) = memtop.jobs()[0]["socket"], memtop.processes("memtop-collector")
    assert memtop.report(path)["notes"] == []
    os.kill(collector, signal.SIGSTOP)
    wait_for(lambda: state_of(collector) == "T")
    with pytest.raises(BlockingIOError):
        while True:
            with socket.socket(socket.AF_UNIX) as caller:
                caller.setblocking(False)
                caller.connect(path)
    os.kill(collector, signal.SIGCONT)
    wait_for(lambda: "processes may be missing" in memtop.run("report", path).stdout)


TRAINING = """
import json, os, sys
import torch, torch.distributed as dist
from torch.utils.data import DataLoader, Dataset

class Samples(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        scratch = torch.ones(1 << 18)  # SAMPLE
        return os.getpid() * int(scratch[0])

def main():
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    weights = torch.ones((rank + 1) << 20)  # WEIGHTS
    method = ["fork", "spawn"][rank]
    loader = DataLoader(Samples(), num_workers=2, multiprocessing_context=method)
    workers = sorted({int(batch) for batch in loader})
    dist.all_reduce(weights[:10])
    told = [rank, os.getpid(), os.getppid(), workers, weights.untyped_storage().nbytes()]
    os.write(1, json.dumps(told).encode() + b"\\n")
    dist.barrier()
    dist.destroy_process_group()

if __name__ == "__main__":
    main()
"""


@pytest.mark.slow
def test_torchrun_with_dataloader_workers(memtop):
    script = memtop.directory / "train.py"
    script.write_text(TRAINING)
    torchrun = [needed("MEMTOP_TEST_TORCH_PYTHON"), "-m", "torch.distributed.run"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    # As on a Kubernetes node, where the agent's RANK is the node's.
    env = {"RANK": 0, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
    job = memtop.record(
        [*torchrun, *rendezvous, "--nproc-per-node=2", script], env=env, timeout=600
    )
    report = job.report()
    assert len(pids(report)) == len(set(pids(report))) and report["job"]["lost_events"] == 0
    assert sorted(rank for rank, *_ in job.told) == [0, 1]

    def bytes_under(pid, comment):
        (line,) = (n for n, text in enumerate(TRAINING.splitlines(), 1) if comment in text)
        found = job.at("peak", "--process", pid)["stacks"]
        return sum(each["live"] for each in found if (each["site"] or {}).get("line") == line)

    for rank, pid, agent, workers, weights in job.told:
        assert len(workers) == 2
        assert [ranks(report)[each] for each in (pid, *workers, agent)] == [rank] * 3 + [None]
        assert bytes_under(pid, "# WEIGHTS") == weights
        for worker in workers:
            pool = device(job.report("--process", worker), "host")["pools"]["torch"]
            assert MiB <= pool["peak_used"] < 2 * MiB
