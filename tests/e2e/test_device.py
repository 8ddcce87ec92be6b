"""The whole device through DCMI: other processes, free memory while the job is idle, and gaps."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest
from harness import (
    NO_PID,
    NOBODY,
    GiB,
    Job,
    KiB,
    Memtop,
    MiB,
    device,
    is_running,
    wait_for,
)

CAPACITY = 16 * GiB
HIDDEN = 100 * MiB + 4 * KiB  # what opening a device costs each process
FOREIGN = 3 * GiB + 12 * KiB  # no whole number of MiB
IDLE_JOB = "kept = hal.alloc(GiB, 3); pause(os.getpid())"


class Card:
    """A shared simulated card, with a job and other processes on npu:3."""

    def __init__(self, memtop: Memtop) -> None:
        self.memtop = memtop
        self.state = memtop.directory / "state"
        memtop.env.update(
            SIMNPU_STATE=str(self.state), SIMNPU_CAPACITY=str(CAPACITY), SIMNPU_HIDDEN=str(HIDDEN)
        )
        self.strangers: list[subprocess.Popen[bytes]] = []

    def plant(self, nbytes: int = FOREIGN, **env: object) -> subprocess.Popen[bytes]:
        """A process outside the job that holds exactly that much, opening the device included."""
        script = self.memtop.script(f"hal.alloc({nbytes - HIDDEN}, 3); pause()", "foreign.py")
        stranger = subprocess.Popen(
            [sys.executable, script],
            env={**self.memtop.env, **{name: str(value) for name, value in env.items()}},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.strangers.append(stranger)
        assert stranger.stdout and stranger.stdout.readline()
        return stranger

    def start(self, job: str = IDLE_JOB, *args: object, **env: object) -> Job:
        return self.memtop.start(job, "--name", "job", *args, env=env)

    def fault(self, kind: str) -> None:
        Path(f"{self.state}.dcmi").write_text(kind)

    def now(self) -> Any:
        return device(self.memtop.report("job"), "npu:3")

    def when(self, condition: Callable[[Any], object]) -> Any:
        return wait_for(lambda: condition(figures := self.now()) and figures)

    def when_others(self, nbytes: int | None) -> Any:
        return self.when(lambda figures: figures["other_processes"] == nbytes)


@pytest.fixture
def card(memtop: Memtop) -> Iterator[Card]:
    made = Card(memtop)
    yield made
    for stranger in made.strangers:
        stranger.communicate()


def remainder(figures: Any) -> list[Any]:
    return [figures[key] for key in ("capacity", "free", "unexplained")]


@pytest.mark.parametrize("chip", ["", "950", pytest.param("ddr", marks=pytest.mark.slow)])
def test_a_process_that_comes_and_goes_beside_an_idle_job_shows_to_the_byte(
    card: Card, chip: str
) -> None:
    card.start(SIMNPU_DCMI=chip).hear()
    stranger = card.plant()
    figures = card.when_others(FOREIGN)
    command = f"{sys.executable} {card.memtop.directory}/foreign.py"
    assert figures["strangers"] == [{"pid": stranger.pid, "command": command, "bytes": FOREIGN}]
    assert remainder(figures) == [CAPACITY, CAPACITY - GiB - HIDDEN - FOREIGN, HIDDEN]
    assert f"pid {stranger.pid}" in card.memtop.output("report", "job")
    stranger.kill()
    figures = card.when(
        lambda figures: figures["unexplained"] == HIDDEN and not figures["strangers"]
    )
    assert figures["other_processes"] == NOBODY
    assert remainder(figures) == [CAPACITY, CAPACITY - GiB - HIDDEN, HIDDEN]


def test_the_jobs_own_processes_are_no_strangers_even_unhooked(card: Card) -> None:
    card.plant()
    job = """
        import subprocess
        if sys.argv[1:]:
            hal.alloc(GiB, 3), tell(None), signal.pause()
        for preload in os.environ["LD_PRELOAD"], "":
            command = [sys.executable, __file__, "child"]
            env = {**os.environ, "LD_PRELOAD": preload}
            subprocess.Popen(command, env=env, stdout=subprocess.PIPE).stdout.readline()
        hal.alloc(GiB, 3), pause()
    """
    card.start(job).hear()
    figures = card.when(lambda figures: figures["unexplained"] == GiB + 3 * HIDDEN)
    assert (figures["other_processes"], figures["driver"]["live"]) == (FOREIGN, 2 * GiB)


def test_free_memory_is_followed_where_a_container_may_not_list_processes(card: Card) -> None:
    card.start(SIMNPU_DCMI="container").hear()
    card.plant()
    figures = card.when(lambda figures: figures["unexplained"] > GiB)
    assert (figures["other_processes"], figures["strangers"]) == (None, None)
    assert figures["capacity"] == CAPACITY
    assert abs(figures["unexplained"] - HIDDEN - FOREIGN) < MiB


def test_dcmi_stands_in_for_a_driver_that_does_not_answer(card: Card) -> None:
    card.start('fail("get_info", ALWAYS); ' + IDLE_JOB).hear()
    figures = card.when(lambda figures: figures["capacity"])
    assert figures["capacity"] == CAPACITY + 3 * GiB  # with what the firmware keeps
    assert abs(figures["free"] - (CAPACITY - GiB - HIDDEN)) < MiB


@pytest.mark.slow
@pytest.mark.parametrize("collides", [False, True])
def test_with_the_hosts_pids_the_job_is_told_by_its_growth(card: Card, collides: bool) -> None:
    job = card.start(
        f"""
        os.environ["SIMNPU_HOST_PID"] = "{NO_PID}"
        pause(os.getpid())
        while True:
            hal.alloc(256 * MiB, 3), pause()
        """
    )
    own_pid = job.hear()
    host_pid = own_pid if collides else NO_PID + 1
    card.plant(SIMNPU_HOST_PID=host_pid)
    job.resume(), job.hear()
    # Memory that nobody is listed for shows that readings have been taken since the job began.
    card.when(lambda figures: figures["unexplained"] == HIDDEN + FOREIGN)
    bystander = card.plant(GiB, SIMNPU_HOST_PID=NO_PID + 2)
    card.when(lambda figures: figures["unexplained"] > HIDDEN + FOREIGN + GiB // 2)
    bystander.kill()
    figures = card.when(lambda figures: figures["unexplained"] < HIDDEN + FOREIGN + MiB)
    assert (figures["other_processes"], figures["strangers"]) == (None, None)

    job.resume(), job.hear()
    figures = card.when(lambda figures: figures["strangers"])
    assert figures["strangers"] == [{"pid": host_pid, "command": None, "bytes": FOREIGN}]
    assert abs(figures["unexplained"] - HIDDEN) < MiB


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["fail", "stall"])
def test_a_query_that_fails_or_stalls_leaves_a_gap_until_it_works_again(
    card: Card, fault: str
) -> None:
    card.plant()
    job = card.start(IDLE_JOB + '; fail("get_info", ALWAYS); hal.alloc(GiB, 3); pause()')
    job.hear()
    card.when_others(FOREIGN)
    card.fault(fault)
    figures = card.when(lambda figures: figures["free"] is None)
    assert (figures["other_processes"], figures["strangers"]) == (None, None)
    assert remainder(figures) == [CAPACITY, None, None]
    job.resume(), job.hear()
    assert card.now()["driver"]["live"] == 2 * GiB
    card.fault("")
    figures = card.when(lambda figures: figures["free"] and figures["other_processes"])
    assert figures["other_processes"] == FOREIGN
    assert abs(figures["unexplained"] - HIDDEN) < MiB


def test_rows_of_a_list_that_broke_off_are_not_used(card: Card) -> None:
    card.plant(), card.plant(GiB)
    card.start().hear()
    card.when_others(FOREIGN + GiB)
    card.fault("partial")
    figures = card.when(lambda figures: figures["other_processes"] != FOREIGN + GiB)
    assert (figures["other_processes"], figures["strangers"]) == (None, None)
    assert figures["unexplained"] == HIDDEN + FOREIGN + GiB


def has_dcmi(pid: int) -> bool:
    return "libdcmi" in Path(f"/proc/{pid}/maps").read_text()


def test_a_stalled_query_keeps_neither_the_job_nor_the_collector_from_ending(card: Card) -> None:
    card.fault("stall")
    recording = card.memtop.directory / "job.memtop"
    job = card.start(IDLE_JOB, "-o", recording)
    job.hear()
    (collector,) = card.memtop.processes("memtop-collector")
    wait_for(lambda: has_dcmi(collector))
    assert job.finish() == 0
    wait_for(lambda: not is_running(collector))
    report = card.memtop.report(recording)
    assert report["job"]["complete"]
    assert remainder(device(report, "npu:3")) == [CAPACITY, CAPACITY - GiB - HIDDEN, HIDDEN]


def test_the_library_is_loaded_only_once_the_job_uses_a_device(card: Card) -> None:
    job = card.start("hal.alloc(MiB, space=hal.HOST); pause(); " + IDLE_JOB)
    job.hear()
    wait_for(lambda: card.memtop.report("job")["processes"][0]["rss"])
    (collector,) = card.memtop.processes("memtop-collector")
    assert not has_dcmi(collector)
    job.resume(), job.hear()
    wait_for(lambda: has_dcmi(collector))


def test_an_oom_keeps_the_other_process_that_caused_it(card: Card) -> None:
    stranger = card.plant(14 * GiB)
    recording = card.memtop.directory / "job.memtop"
    job = card.start(IDLE_JOB + "; hal.alloc(2 * GiB, 3)", "-o", recording)
    job.hear()
    card.when_others(14 * GiB)
    assert job.finish() == 1
    figures = device(card.memtop.report(recording, "--at", "oom"), "npu:3")
    assert (figures["other_processes"], figures["unexplained"]) == (14 * GiB, HIDDEN)
    assert f"pid {stranger.pid}" in job.stderr
