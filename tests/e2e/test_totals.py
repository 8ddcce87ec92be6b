"""The job's totals against the simulator's, over threads, processes, fork and exec."""

import json
import re

import pytest
from books import check_at_each_pause, check_books, check_ledger
from harness import BUILD, EXPANDABLE, GiB, MiB, device, stacks, wait_for

ALLOCATORS = pytest.mark.parametrize("allocator", [{}, EXPANDABLE], ids=["default", "expandable"])


@ALLOCATORS
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_eight_threads_that_free_each_others_blocks(memtop, allocator, seed):
    # The whole run fits in the ring, so that a starved collector cannot fail the test.
    job = memtop.record([BUILD / "tests/sim_stress", seed, 2000], env=allocator)
    # Overlapping driver calls have no one order, and so no one peak. The pool has its lock.
    check_books(job.at("exit"), json.loads(job.stdout), driver_peaks=False)
    for figures in job.at("peak")["devices"][:-1]:
        check_ledger(figures)


@ALLOCATORS
def test_one_thread_has_exact_peaks_too(memtop, allocator):
    script = """
        import random
        choices = random.Random(1)
        tensors, blocks = {}, {}
        for step in range(1, 3001):
            size = choices.randrange(1, 1 << choices.randrange(8, 27))
            card, slot = step % 2, choices.randrange(40)
            if step % 5:
                tensors[slot] = empty(size, card)
            elif slot in blocks:
                hal.free(blocks.pop(slot))
            else:
                blocks[slot] = hal.alloc(size, card, module=choices.choice(["APP", "HCCL"]))
            if step % 250 == 0:
                empty_cache()
            if step % 750 == 0:
                pause(counters())
    """
    check_at_each_pause(memtop, script, 4, env=allocator)


def test_hidden_bytes_are_exactly_what_is_unexplained(memtop):
    hidden = 300 * MiB + 12345
    script = f"""
        weights, group = empty(4 * GiB), hccl.Group([0])
        for change in (lambda: None, lambda: hide({hidden}), lambda: unhide({hidden})):
            change()
            time.sleep(1.1)  # the hook asks the driver again after a second at most
            hal.alloc(2 * MiB, module="GE")
            pause(counters())
    """
    reports = check_at_each_pause(memtop, script, 3, env={"SIMNPU_HIDDEN": "1G"})
    assert [device(r)["unexplained"] for r in reports] == [GiB, GiB + hidden, GiB]
    assert device(reports[0])["capacity"] == 64 * GiB
    assert device(reports[0])["free"] == 59 * GiB - 404 * MiB


def test_two_processes_share_a_card(memtop):
    script = """
        import subprocess
        if sys.argv[1:]:
            second = empty(6 * GiB)
            pause([os.getpid(), counters()])
            os._exit(0)
        first = empty(2 * GiB)
        tell([os.getpid(), counters()])
        subprocess.run([sys.executable, __file__, "second"], env={**os.environ, "RANK": "1"})
        pause()
    """
    job = memtop.start(script, env={"SIMNPU_STATE": memtop.directory / "card", "RANK": 0})
    told = dict([job.hear(), job.hear()])
    first, second = (counters["driver"]["0"] for counters in told.values())
    both = memtop.report("job.py")
    assert device(both)["driver"]["live"] == first["live"] + second["live"]
    assert (device(both)["unexplained"], device(both)["free"]) == (0, second["free"])
    assert [(p["pid"], p["rank"]) for p in both["processes"]] == list(zip(told, [0, 1]))
    for pid, counters in told.items():
        check_books(memtop.report("job.py", "--process", pid, "--top", 0), counters)
    assert re.search(r"rest of the job +2.0 GiB", memtop.output("report", pid, "--process", pid))

    job.resume()
    job.hear()
    wait_for(lambda: memtop.report("job.py")["processes"][1]["ended_s"])
    alone = device(memtop.report("job.py"))
    assert alone["driver"]["live"] == first["live"]
    assert alone["driver"]["peak"] == first["live"] + second["live"]
    assert alone["free"] == first["free"]


def test_another_jobs_memory_is_unexplained_where_dcmi_lists_no_process(memtop):
    card = {"SIMNPU_DCMI": "container", "SIMNPU_STATE": memtop.directory / "card"}
    memtop.start("hal.alloc(5 * GiB); pause()", "--name", "other", env=card).hear()
    memtop.start("hal.alloc(GiB); pause()", "--name", "ours", env=card).hear()
    figures = device(memtop.report("ours"))
    assert (figures["driver"]["live"], figures["unexplained"]) == (GiB, 5 * GiB)


@pytest.mark.parametrize("fork", ["os.fork()", "ctypes.CDLL(None).fork()"])
def test_a_forked_child_starts_empty(memtop, fork):
    job = memtop.record(f"""
        import ctypes
        inherited = empty(GiB)
        if {fork} == 0:
            del inherited
            mine = empty(3 * GiB)
        else:
            os.wait()
            mine = empty(5 * GiB)
        tell([os.getpid(), counters()])
        os._exit(0)
    """)
    assert len(job.told) == 2
    for pid, counters in job.told:
        report = job.at("exit", "--process", pid)
        check_books(report, counters)
        assert all(stack["site"]["file"].endswith("job.py") for stack in stacks(report))


@pytest.mark.parametrize("leave", ["os._exit(0)", "ctypes.CDLL(None).exit(0)"])
def test_processes_that_follow_each_other_do_not_add_up(memtop, leave):
    job = memtop.record(f"""
        import ctypes
        hal.alloc(GiB)
        for _ in range(100):
            if os.fork() == 0:
                hal.alloc(2 * GiB)
                {leave}
            os.wait()
            hal.free(hal.alloc(GiB))
    """)
    assert device(job.report())["driver"]["peak"] == 3 * GiB


@pytest.mark.parametrize("ending", ["os._exit(9)", "os.kill(os.getpid(), 9)"])
def test_a_parent_counts_until_its_own_end(memtop, ending):
    script = f"""
        hal.alloc(GiB)
        time.sleep(0.3)  # an idle collector looks seldom, so the rest comes all at once
        if os.fork() == 0:
            hal.alloc(2 * GiB)
            os._exit(0)
        os.wait()
        {ending}
    """
    job = memtop.record(script, status=137 if "kill" in ending else 9)
    assert device(job.report())["driver"]["peak"] == 3 * GiB


def test_a_helper_program_that_cannot_start_does_not_end_its_parent(memtop):
    script = """
        import subprocess
        hal.alloc(GiB)
        try:
            subprocess.run(["/no/such/program"])  # vfork, and then _exit in our memory
        except OSError:
            pause(counters())
    """
    check_at_each_pause(memtop, script, 1)


def test_an_exec_gives_back_what_the_old_program_held(memtop):
    job = memtop.record("""
        hal.alloc(2 * GiB if sys.argv[1:] else 3 * GiB)
        if not sys.argv[1:]:
            os.execv(sys.executable, [sys.executable, __file__, "again"])
    """)
    report = job.at("exit")
    before, after = report["processes"]
    assert before["pid"] == after["pid"] and after["command"].endswith("job.py again")
    assert device(report)["driver"] == {"live": 5 * GiB, "peak": 3 * GiB, "allocs": 2, "frees": 0}


def test_an_exec_into_a_program_that_reports_nothing(memtop):
    job = memtop.start("hal.alloc(GiB); pause(); os.execlp('cat', 'cat')")
    job.hear()
    assert device(memtop.report("job.py"))["driver"]["live"] == GiB
    job.resume()
    wait_for(lambda: device(memtop.report("job.py"))["driver"]["live"] == 0)
    assert job.finish() == 0


def test_a_job_that_closes_its_descriptors_and_clears_its_environment(memtop):
    script = """
        os.environ.clear()
        hal.alloc(GiB)
        os.closerange(3, 1024)
        hal.alloc(2 * GiB)
        pause(counters())
    """
    check_at_each_pause(memtop, script, 1)


def test_a_rank_that_is_named_just_before_the_end_is_kept(memtop):
    job = memtop.record("""
        for rank in range(20):
            if os.fork() == 0:
                hal.alloc(MiB)
                os.environ["RANK"] = str(rank)
                hal.alloc(2 * MiB)
                os._exit(0)
            os.wait()
    """)
    assert [process["rank"] for process in job.report()["processes"][1:]] == list(range(20))


def test_the_peaks_time_is_that_of_its_allocation(memtop):
    job = memtop.record("hal.alloc(GiB); time.sleep(0.3); os._exit(0)")
    again = job.at(f"{job.at('peak')['at_s'] + 0.001:.6f}s")
    assert device(again)["driver"]["live"] == GiB
