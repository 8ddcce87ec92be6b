"""The collector is stopped or killed at seeded moments, while the job forks among busy threads."""

import os
import random
import signal
import time

import pytest
from compare import JOB, check_totals, python_job, read_books, slow
from harness import device, state_of, wait_for

ROUNDS = 40
SEEDS = [0, 1, *map(slow, range(2, 12))]


class Trial:
    """The job tells 0 before its first event, then each round, then -1."""

    def __init__(self, memtop, seed, rings=0):
        command = [JOB, "mixed_rounds", rings]
        self.job = memtop.start(command, "-q", "-o", "job.memtop", env={"HARM_BOOKS": "books"})
        self.heard = [self.job.hear()]
        (self.collector,) = wait_for(lambda: memtop.processes("memtop-collector"))
        self.random = random.Random(seed)
        self.is_started = False

    def run_to(self, last):
        if last and not self.is_started:
            self.is_started = True
            self.job.resume()
        while len(self.heard) <= last:
            self.heard.append(self.job.hear())

    def signal_near(self, round_, number):
        self.run_to(round_)
        time.sleep(self.random.uniform(0, 0.003))
        os.kill(self.collector, number)

    def run_to_the_end(self):
        self.run_to(ROUNDS + 1)
        assert self.heard == [*range(ROUNDS + 1), -1]


@pytest.mark.parametrize("seed", SEEDS)
def test_stops_lose_nothing_that_fits_in_the_ring(memtop, seed):
    trial = Trial(memtop, seed)
    moments = sorted(trial.random.sample(range(1, ROUNDS), 4))
    for moment, number in zip([0] * (seed % 2) + moments, [signal.SIGSTOP, signal.SIGCONT] * 3):
        trial.signal_near(moment, number)
    trial.run_to_the_end()
    os.kill(trial.collector, signal.SIGCONT)
    assert (trial.job.finish(), trial.job.stderr) == (0, "")
    check_totals(memtop.report("job.memtop", "--at", "exit", "--top", 0), read_books(memtop))


@pytest.mark.parametrize("seed", SEEDS[1:5])
def test_a_stop_that_outlasts_the_ring_is_counted(memtop, seed):
    trial = Trial(memtop, seed, rings=2)
    trial.signal_near(trial.random.randrange(ROUNDS // 4), signal.SIGSTOP)
    trial.run_to_the_end()
    os.kill(trial.collector, signal.SIGCONT)
    assert (trial.job.finish(), trial.job.stderr) == (0, "")
    report = memtop.report("job.memtop")
    pools = [device(report)["pools"]["pta"], *(books["pool"]["0"] for books in read_books(memtop))]
    seen, *made = (pool["allocs"] + pool["frees"] for pool in pools)
    assert 0 < sum(made) - seen and report["job"]["lost_events"] > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_the_job_runs_to_its_end_after_a_kill(memtop, seed):
    trial = Trial(memtop, seed, rings=2 * (seed % 2))
    if seed % 3 == 2:
        trial.signal_near(0, signal.SIGSTOP)  # so that it dies with hooks in its backlog
    trial.signal_near(trial.random.randrange(ROUNDS) if seed else 0, signal.SIGKILL)
    trial.run_to_the_end()
    assert trial.job.finish() == 0
    assert len(read_books(memtop)) == ROUNDS + 1
    (line,) = trial.job.stderr.splitlines()
    assert line.startswith("memtop: the collector ended before the job did")


def test_a_kill_after_the_jobs_end_and_before_the_summary_is_told_too(memtop):
    job = memtop.start("hal.alloc(MiB); pause(os.getpid())", "-q", "-o", "job.memtop")
    pid = job.hear()
    (collector,) = memtop.processes("memtop-collector")
    os.kill(collector, signal.SIGSTOP)
    job.resume()
    wait_for(lambda: state_of(pid) == "X", "the launcher to reap the job")
    os.kill(collector, signal.SIGKILL)
    assert job.finish() == 0 and "this recording stops short" in job.stderr


@pytest.mark.slow
def test_hooks_that_wait_to_be_accepted_leave_the_job_able_to_pass_descriptors(memtop):
    source = """
        import ctypes, resource, socket
        # Descriptors in flight count against the limit of a user who has no capabilities.
        assert ctypes.CDLL(None).capset((ctypes.c_int * 2)(0x20080522, 0), bytes(24)) == 0
        resource.setrlimit(resource.RLIMIT_NOFILE, (700, 700))
        pause()
        for _ in range(30):
            for _ in range(25):
                if os.fork() == 0:
                    hal.alloc(MiB), os._exit(0)
            assert [os.wait()[1] for _ in range(25)] == [0] * 25
        ours, theirs = socket.socketpair()
        pause(ours.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, bytes(4))]))
    """
    job = memtop.start(python_job(memtop, source), env={"HARM_BOOKS": "books"})
    job.hear()
    (collector,) = wait_for(lambda: memtop.processes("memtop-collector"))
    os.kill(collector, signal.SIGSTOP)
    job.resume()
    assert job.hear() == 1
    os.kill(collector, signal.SIGCONT)
    assert job.finish() == 0
