"""What a long run folds away, and what it must not."""

import pytest
from books import check_books
from harness import GiB, MiB, line_of, stacks

pytestmark = pytest.mark.slow


def test_endless_new_stacks_fold_into_other_and_what_matters_keeps_its_own(memtop):
    job = memtop.start(
        """
        import memtop
        def grow(): return empty(3 * GiB)
        with memtop.label("early"):
            weights = empty(GiB)
        def seldom(): return empty(7 * MiB)
        for size in 1, 2:
            scratch = grow(), seldom()
            del scratch
        kept = [None]
        for turn in range(150_000):
            source = f"def made_{turn}(): return empty(4096)\\nkept[0] = made_{turn}()"
            exec(compile(source, f"<generated {turn}>", "exec"), {"empty": empty, "kept": kept})
            if turn == 5:
                memtop.mark("early")
            if turn % 15000 == 0:
                pause()
        again = seldom()
        pause(counters())
    """,
        "-o",
        "long.memtop",
    )
    # Waiting for the collector now and then, so that no event is lost on a busy machine.
    while (counters := job.hear()) is None:
        memtop.output("report", "job.py")
        job.resume()
    script = memtop.directory / "job.py"
    live = memtop.report("job.py", "--top", 0)
    check_books(live, counters)
    listed = [stack for stack in live["stacks"] if stack["source"] == "pta"]
    (other,) = (stack for stack in listed if stack["folded"])
    assert len(listed) < 100_000 and other["allocs"] == other["frees"] > 50_000
    assert sum(stack["allocs"] for stack in listed) == counters["pool"]["0"]["allocs"]
    weights, again, last = stacks(live)
    assert (weights["site"]["line"], weights["labels"]) == (line_of(script, "weights ="), ["early"])
    assert again["site"]["function"] == "seldom"
    assert ("made_149999", "<generated 149999>") in [
        (f["function"], f["file"]) for f in last["python"]
    ]
    assert job.finish() == 0
    assert stacks(memtop.report("long.memtop", "--at", "peak"))[0]["site"]["function"] == "grow"
    then = stacks(memtop.report("long.memtop", "--at", "mark:early"))
    assert "<generated 5>" in [frame["file"] for frame in then[-1]["python"]]


def test_ended_processes_are_summed_up_and_a_rank_that_failed_stays(memtop):
    job = memtop.record(
        """
        def run(work):
            if (child := os.fork()) == 0:
                try:
                    work()
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            return child
        tell(run(lambda: empty(100 * GiB)))
        for _ in range(1200):
            run(lambda: hal.alloc(MiB))
        tell(run(lambda: hal.alloc(GiB)))
        """,
        timeout=300,
    )
    report, (failed, last) = job.at("exit"), job.told
    pids = [process["pid"] for process in report["processes"]]
    assert len(pids) < 900 and len(pids) + report["earlier_processes"] == 1203
    assert {failed, last} <= set(pids) and report["ooms"][0]["pid"] == failed
    driver = report["devices"][0]["driver"]
    assert (driver["allocs"], driver["live"]) == (1201, 1200 * MiB + GiB)
    assert job.report("--at", "exit", "--process", last)["devices"][0]["driver"]["live"] == GiB
