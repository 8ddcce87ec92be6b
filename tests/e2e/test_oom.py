"""Running out of memory: what is reported, when, and how each incident is judged."""

import resource
import signal

import pytest
from books import POOL_FIELDS, check_ledger, pick
from harness import EXPANDABLE, NATIVE_JOB, ROOT, GiB, MiB, device, line_of, wait_for

CARD = {"SIMNPU_CAPACITY": "8G"}
ALLOCATORS = pytest.mark.parametrize("allocator", [{}, EXPANDABLE], ids=["default", "expandable"])
HEADLINE = "OUT OF MEMORY on npu:0"

CURED = """
    kept = empty(GiB)
    cached = [empty(GiB) for _ in range(6)]
    kept = [kept] + cached[1::2]
    del cached
    large = empty(3 * GiB)
    tell(counters())
"""


def verdicts(report):
    return [oom["recovered"] for oom in report["ooms"]]


@ALLOCATORS
def test_a_failure_has_the_request_both_stacks_and_frozen_figures(memtop, allocator):
    script = """
        weights = empty(4 * GiB)
        cache = empty(GiB)
        empty(2 * GiB)
        tell(counters())
        try:
            scores = empty(5 * GiB)
        finally:
            tell(counters())
            del weights, cache
    """
    job = memtop.record(script, status=1, env={**CARD, **allocator, "SIMNPU_HIDDEN": "100M"})
    before, after = job.told
    report, source = job.report(), memtop.directory / "job.py"
    (oom,) = report["ooms"]
    assert (oom["device"], oom["pid"], oom["recovered"]) == ("npu:0", report["job"]["pid"], False)
    assert oom["failures"] == after["driver"]["0"]["failures"]
    assert oom["site"]["line"] == line_of(source, "scores =")
    natives = [frame["function"] for frame in oom["native"]]
    assert natives[0] == ("halMemCreate" if allocator else "halMemAlloc")
    assert "npu_caching_malloc" in natives
    assert oom["requested_is_lower_bound"] == bool(allocator)
    if allocator:  # the pieces that it got, and the one that it did not
        assert after["driver"]["0"]["free"] < oom["requested"] <= 5 * GiB
    else:
        assert oom["requested"] == 5 * GiB + 2 * MiB

    # As before the request: the retry emptied the cache, and rolled any pieces back.
    figures, books = oom["figures"], before["driver"]["0"]
    assert pick(figures["pools"]["pta"], *POOL_FIELDS) == pick(before["pool"]["0"], *POOL_FIELDS)
    assert pick(figures["driver"], "live", "peak") == pick(books, "live", "peak")
    assert (figures["free"], figures["unexplained"]) == (books["free"], 100 * MiB)
    check_ledger(figures)
    assert [(holder["where"], holder["live"]) for holder in oom["holders"]] == [
        (f"job.py:{line_of(source, 'weights =')} <module>", 4 * GiB + 512),
        (f"job.py:{line_of(source, 'cache =')} <module>", GiB + 512),
    ]
    assert report["at_s"] == oom["time_s"]
    assert device(report)["driver"]["peak"] == books["peak"]
    for part in (HEADLINE, "scores = empty(5 * GiB)", natives[0], "weights = empty(4 * GiB)"):
        assert part in job.stderr


@pytest.mark.parametrize(
    ("script", "allocator"),
    [
        (CURED, {}),
        (CURED, EXPANDABLE),
        ("fail('huge_pages'); acl.malloc(GiB); tell(counters())", {}),
    ],
    ids=["cache", "expandable", "normal pages"],
)
def test_a_failure_that_a_retry_cures_raises_no_alarm(memtop, script, allocator):
    job = memtop.record(script, env={**CARD, **allocator})
    (oom,) = job.report()["ooms"]
    assert oom["recovered"] is True
    assert oom["failures"] == job.told[0]["driver"]["0"]["failures"]
    assert "OUT OF MEMORY" not in job.stderr and "1 OOM cured by a retry" in job.stderr


def test_oom_any_also_reports_one_that_was_cured(memtop):
    stderr = memtop.record(CURED, "--oom", "any", env=CARD).stderr
    assert stderr.count(HEADLINE) == 1 and "a retry worked" in stderr


@pytest.mark.parametrize(
    "afterwards",
    ["pause()", "tell(0)\n            while True: empty(MiB), time.sleep(0.001)"],
    ids=["silent", "busy"],
)
def test_a_job_that_carries_on_is_reported_while_it_lives(memtop, afterwards):
    script = f"""
        try:
            empty(9 * GiB)
        except OutOfMemoryError:
            {afterwards}
    """
    job = memtop.start(script, "-q", env=CARD)
    job.hear()
    wait_for(lambda: HEADLINE in job.stderr and "empty(9 * GiB)" in job.stderr)
    assert verdicts(memtop.report("job.py")) == [False]
    assert job.process.poll() is None


@ALLOCATORS
@pytest.mark.parametrize("stacks", ["both", "none"])
def test_asking_for_less_at_the_same_line_is_no_cure(memtop, allocator, stacks):
    script = """
        for size in (24 * GiB, 12 * GiB, 6 * GiB):
            try:
                batch = empty(size)
            except OutOfMemoryError:
                continue
    """
    job = memtop.record(script, "--stacks", stacks, env={**CARD, **allocator})
    report = job.report()
    # In pieces, both requests stop at the same point and cannot be told apart.
    assert verdicts(report) == ([False] if allocator else [False, False])
    assert device(report)["driver"]["peak"] < 7 * GiB
    assert job.stderr.count(HEADLINE) == 1


def test_a_late_success_corrects_the_verdict(memtop):
    script = """
        hide(6 * GiB)
        while True:
            try:
                scores = empty(4 * GiB)
                break
            except OutOfMemoryError:
                pause()
                unhide(6 * GiB)
        pause()
    """
    job = memtop.start(script, env=CARD)
    job.hear()
    wait_for(lambda: verdicts(memtop.report("job.py")) == [False])
    job.resume()
    job.hear()
    assert verdicts(memtop.report("job.py")) == [True]


@pytest.mark.parametrize("fatal", [signal.SIGABRT, signal.SIGKILL], ids=lambda s: s.name)
def test_a_job_that_dies_in_the_next_instruction_is_reported_with_names(memtop, fatal):
    def no_core():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    command = [NATIVE_JOB, "grow", 65 * GiB, int(fatal)]
    job = memtop.record(command, status=128 + fatal, preexec_fn=no_core)
    report = job.report()
    assert (report["job"]["exit_code"], report["job"]["signal"]) == (None, fatal)
    (oom,) = report["ooms"]
    assert (oom["requested"], oom["module"], oom["recovered"]) == (65 * GiB, "HCCL", False)
    names = ["halMemAlloc", "take_or_die", "model::KvCache::grow", "main"]
    assert [frame["function"] for frame in oom["native"][:4]] == names
    assert all(f"\n    {name}" in job.stderr for name in names)
    assert f"killed by {fatal.name}" in job.stderr


def test_pinned_memory_runs_out_on_the_host(memtop):
    job = memtop.record("pinned(2 * GiB)", status=1, env={"SIMNPU_HOST_CAPACITY": "1G"})
    (oom,) = job.report()["ooms"]
    assert (oom["device"], oom["requested"], oom["recovered"]) == ("host", 2 * GiB, False)


def test_threads_that_fail_together_are_separate_incidents(memtop):
    script = """
        def ask(size):
            try:
                empty(size)
            except OutOfMemoryError:
                barrier.wait()
        barrier = threading.Barrier(4)
        for size in range(9, 13):
            threading.Thread(target=ask, args=[size * GiB]).start()
    """
    ooms = memtop.record(script, env=CARD).report()["ooms"]
    assert sorted((o["requested"] // GiB, o["failures"]) for o in ooms) == [
        (size, 4) for size in range(9, 13)
    ]


def test_a_storm_of_failures_does_not_flood_stderr(memtop):
    script = """
        for size in range(1000):
            try:
                hal.alloc(9 * GiB + size)
            except OutOfMemoryError:
                pass
    """
    job = memtop.record(script, env=CARD)
    assert job.stderr.count(HEADLINE) == 1 and job.stderr.count("\n") < 120
    report = job.report()
    assert report["job"]["failed_ooms"] == 1000
    assert [report["ooms"][i]["requested"] - 9 * GiB for i in (0, -1)] == [0, 999]


def test_the_demo_runs_out_of_memory_because_of_its_cache(memtop):
    assert "llm-server" in memtop.output("demo", "--list")
    result = memtop.run("demo", "-o", "demo.memtop", "llm-server", "--", "--seconds", 2)
    assert result.returncode == 1
    assert HEADLINE in result.stderr and "(simulated)" in result.stderr
    report = memtop.report("demo.memtop")
    assert verdicts(report) == [True, False]
    line = line_of(ROOT / "examples/llm_server.py", "cache.append(")
    assert report["ooms"][1]["holders"][0]["where"] == f"llm_server.py:{line} grow_cache"
    assert device(report)["unexplained"] == GiB


def test_a_step_is_not_taken_for_the_oom_of_its_number(memtop):
    script = """
        import memtop
        memtop.step()
        held = empty(GiB)
        memtop.step()
        try:
            empty(99 * GiB)
        except OutOfMemoryError:
            pass
    """
    job = memtop.record(script, env=CARD)
    _, _, at_the_step = job.text("--at", "step:1").partition("Memory at")
    assert "npu:0" in at_the_step and "held = empty(GiB)" in at_the_step
