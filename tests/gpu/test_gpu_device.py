"""The whole GPU through NVML: its capacity, other processes, and what the job's contexts cost."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest
from books import check_ledger
from harness import NO_PID, NOBODY, GiB, Job, KiB, Memtop, MiB, device, wait_for
from simulated import LIBRARIES, simulate, write_job

CAPACITY = 16 * GiB
CONTEXT = 300 * MiB + 64 * KiB
IDLE_JOB = "malloc(GiB); pause(os.getpid())"


class Cards:
    """Simulated GPUs that a job shares with other processes."""

    def __init__(self, memtop: Memtop) -> None:
        self.memtop = memtop
        state = memtop.directory / "state"
        simulate(memtop, SIMGPU_STATE=state, SIMGPU_CAPACITY=CAPACITY, SIMGPU_CONTEXT=CONTEXT)
        self.strangers: list[subprocess.Popen[bytes]] = []

    def plant(self, size: int, **env: object) -> subprocess.Popen[bytes]:
        script = write_job(self.memtop, f"assert malloc({size}); pause()", name="foreign.py")
        stranger = subprocess.Popen(
            [sys.executable, script],
            env={**self.memtop.env, **{name: str(value) for name, value in env.items()}},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.strangers.append(stranger)
        assert stranger.stdout and stranger.stdout.readline()
        return stranger

    def start(self, source: str = IDLE_JOB, *args: object, **env: object) -> Job:
        command = [sys.executable, write_job(self.memtop, source)]
        return self.memtop.start(command, "--name", "job", *args, env=env)

    def when(self, condition: Callable[[Any], object], name: str = "cuda:0") -> Any:
        def look() -> Any:
            figures = device(self.memtop.report("job"), name)
            check_ledger(figures)
            return condition(figures) and figures

        return wait_for(look)

    def when_it_has(self, name: str = "cuda:0", **wanted: object) -> Any:
        return self.when(lambda figures: all(figures[k] == v for k, v in wanted.items()), name)


@pytest.fixture
def cards(memtop: Memtop) -> Iterator[Cards]:
    made = Cards(memtop)
    yield made
    for stranger in made.strangers:
        stranger.communicate()


def test_the_context_and_other_processes_leave_nothing_unexplained(cards: Cards) -> None:
    stranger = cards.plant(3 * GiB)
    job = cards.start(IDLE_JOB + "; simgpu.grow_context(70 * MiB + 512); pause()")
    job.hear()
    figures = cards.when_it_has(contexts=CONTEXT, other_processes=3 * GiB + CONTEXT, unexplained=0)
    assert (figures["capacity"], figures["free"]) == (CAPACITY, 12 * GiB - 2 * CONTEXT)
    assert [(each["pid"], each["command"]) for each in figures["strangers"]] == [
        (stranger.pid, f"{sys.executable} {cards.memtop.directory}/foreign.py")
    ]
    rows = [line.split()[:3] for line in cards.memtop.output("report", "job").splitlines()]
    assert ["context", "300", "MiB"] in rows

    stranger.kill()
    job.resume(), job.hear()
    grown = CONTEXT + 70 * MiB + 512
    cards.when_it_has(contexts=grown, other_processes=NOBODY, free=15 * GiB - grown, unexplained=0)


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({"SIMGPU_FASTEST": 2}, "cuda:2"),
        ({"SIMGPU_CONFINED": 2}, "cuda:0"),
        ({"SIMGPU_MIG": 1, "CUDA_VISIBLE_DEVICES": 2}, "cuda:0.2"),
    ],
    ids=["reordered", "confined", "mig"],
)
@pytest.mark.slow
def test_the_card_that_is_read_is_the_jobs_own(cards: Cards, variables: Any, name: str) -> None:
    cards.plant(2 * GiB, CUDA_VISIBLE_DEVICES=2)
    cards.plant(5 * GiB, CUDA_VISIBLE_DEVICES=0)
    # The collector is not confined with its job, as under srun.
    own = {key: str(value) for key, value in variables.items()}
    job = cards.start(
        f"os.environ.update({own}); {IDLE_JOB}", SIMGPU_MIG=variables.get("SIMGPU_MIG", 0)
    )
    job.hear()
    cards.when_it_has(name, contexts=CONTEXT, other_processes=2 * GiB + CONTEXT, unexplained=0)


RANKS = """
    import subprocess
    if sys.argv[1:]:
        cudart.cudaSetDevice(0)
    else:
        for rank in "12":
            command = [sys.executable, __file__, rank]
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            child.stdout.readline()
            globals()[rank] = child
    cudart.cudaSetDevice(int((sys.argv[1:] or [0])[0]))
    malloc(GiB), pause()
    while not sys.argv[1:]:
        malloc(256 * MiB), pause()
"""


def test_contexts_that_other_ranks_leave_on_a_gpu_are_the_jobs(cards: Cards) -> None:
    cards.start(RANKS).hear()
    cards.when_it_has(contexts=3 * CONTEXT, other_processes=NOBODY, unexplained=0)
    cards.when_it_has("cuda:2", contexts=CONTEXT)
    assert "contexts of 3 processes" in cards.memtop.output("report", "job")


@pytest.mark.slow
def test_with_the_hosts_pids_the_ranks_are_told_from_a_stranger(cards: Cards) -> None:
    cards.memtop.env["SIMGPU_HOST_PID_OFFSET"] = str(NO_PID)
    stranger = cards.plant(2 * GiB)
    job = cards.start(RANKS)
    job.hear()
    cards.when_it_has("cuda:1", contexts=CONTEXT)
    assert cards.when_it_has(other_processes=None)["contexts"] is None
    # Once a reading has shown a newcomer's memory, one has been taken before the job's growth.
    bystander = cards.plant(GiB)
    cards.when_it_has(unexplained=3 * GiB + 5 * CONTEXT)
    bystander.kill()
    job.resume(), job.hear()
    figures = cards.when_it_has(contexts=3 * CONTEXT, other_processes=2 * GiB + CONTEXT)
    assert figures["unexplained"] == 0
    assert figures["strangers"] == [
        {"pid": stranger.pid + NO_PID, "command": None, "bytes": 2 * GiB + CONTEXT}
    ]


def test_what_a_process_without_the_hook_holds_is_no_context(cards: Cards) -> None:
    job = """
        import subprocess
        if not sys.argv[1:]:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            env = {**os.environ, "LD_PRELOAD": ""}
            child = subprocess.Popen([sys.executable, __file__, "child"], env=env, **pipes)
            child.stdout.readline()
        malloc(GiB), pause()
    """
    cards.start(job).hear()
    cards.when_it_has(contexts=CONTEXT, other_processes=NOBODY, unexplained=GiB + CONTEXT)


def test_a_process_that_also_draws_counts_once(cards: Cards) -> None:
    cards.plant(GiB)
    cards.start(SIMGPU_NVML_GRAPHICS=1).hear()
    cards.when_it_has(contexts=CONTEXT, other_processes=GiB + CONTEXT, unexplained=0)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["SIMGPU_NVML_NO_SIZES", "SIMGPU_NVML_LIST_ERROR"])
def test_free_memory_is_followed_where_processes_are_not_listed(cards: Cards, fault: str) -> None:
    cards.start(**{fault: 4}).hear()
    cards.plant(GiB)
    figures = cards.when_it_has(unexplained=GiB + 2 * CONTEXT)
    assert (figures["contexts"], figures["other_processes"]) == (None, None)


def test_without_nvml_the_jobs_own_driver_gives_the_capacity(cards: Cards, tmp_path: Path) -> None:
    (tmp_path / "lib").mkdir()
    for name in ("libcuda.so.1", "libcudart.so.13"):
        shutil.copy(LIBRARIES / name, tmp_path / "lib")
    cards.start(LD_LIBRARY_PATH=tmp_path / "lib").hear()
    cards.when_it_has(capacity=CAPACITY, contexts=None, unexplained=CONTEXT)


def last_oom(cards: Cards, job: Job) -> Any:
    job.resume(), job.hear()
    (oom,) = cards.memtop.report("job")["ooms"]
    assert oom["framework"] == "cuda"
    return oom


def test_an_oom_names_the_other_process_in_cudas_terms(cards: Cards) -> None:
    stranger = cards.plant(13 * GiB)
    job = cards.start(IDLE_JOB + "; malloc(2 * GiB); pause()")
    job.hear()
    cards.when_it_has(contexts=CONTEXT, other_processes=13 * GiB + CONTEXT)
    oom = last_oom(cards, job)
    assert (oom["cause"], oom["certain"]) == ("other_process", True)
    assert f"Pid {stranger.pid} " in oom["explanation"]
    assert "nvidia-smi" in oom["advice"] and "CUDA_VISIBLE_DEVICES" in oom["advice"]


def test_an_oom_blames_the_jobs_own_contexts_and_no_stranger(cards: Cards) -> None:
    source = RANKS.replace("malloc(256 * MiB)", "malloc(6 * GiB), malloc(4 * GiB)")
    job = cards.start(source, SIMGPU_CONTEXT="2G")
    job.hear()
    cards.when_it_has(contexts=6 * GiB)
    oom = last_oom(cards, job)
    assert oom["cause"] == "outside_pool" and "(contexts 6.0 GiB)" in oom["explanation"]
    assert oom["advice"].startswith("keep each process to its own GPU")


def test_a_program_that_does_not_fit_is_told_what_its_context_takes(cards: Cards) -> None:
    job = cards.start("malloc(7 * GiB), malloc(7 * GiB); pause(); malloc(2 * GiB); pause()")
    job.hear()
    cards.when_it_has(contexts=CONTEXT)
    oom = last_oom(cards, job)
    assert oom["cause"] == "does_not_fit"
    assert "15.7 GiB in all, since its context takes 300 MiB." in oom["explanation"]
    assert oom["advice"] == "smaller buffers, or free them sooner with cudaFree"


def test_a_stream_ordered_pool_that_keeps_its_cache_is_told_to_trim(cards: Cards) -> None:
    job = cards.start(
        """
        block = ctypes.c_void_p()
        cudart.cudaMallocAsync(ctypes.byref(block), ctypes.c_size_t(12 * GiB), None)
        cudart.cudaFreeAsync(block, None)
        pause(), malloc(6 * GiB), pause()
        """
    )
    job.hear()
    oom = last_oom(cards, job)
    assert oom["cause"] == "idle_cache" and "async pool keeps 12.0 GiB" in oom["explanation"]
    assert oom["advice"].startswith("call cudaMemPoolTrimTo")


def test_a_full_pool_that_reports_nothing_is_not_said_not_to_fit(cards: Cards) -> None:
    plugin = shutil.copy(
        LIBRARIES / "libcublas_idle.so", cards.memtop.directory / "xla_cuda_plugin.so"
    )
    job = cards.start(
        f"""
        take = ctypes.CDLL("{plugin}").cublasCreate_v2
        cudart.cudaSetDevice(0)
        while not take(ctypes.byref(ctypes.c_uint64())):
            pass
        pause()
        """,
        SIMGPU_CAPACITY="2G",
    )
    job.hear()
    (oom,) = cards.memtop.report("job")["ooms"]
    assert (oom["framework"], oom["cause"]) == ("jax", "unknown")
    assert "may be live or cached" in oom["explanation"]
    assert oom["advice"].startswith("XLA_PYTHON_CLIENT_ALLOCATOR=platform")
