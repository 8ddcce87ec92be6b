"""torch_npu's workspaces, its older domain and MindSpore, each against the allocator's counters."""

import shutil

import pytest
from books import check_ledger, check_stacks
from harness import HOOK, SIM, GiB, MiB, device, line_of, stacks


def follow(memtop, script, pauses):
    """Each pause gives the counters by pool. Returns the reports."""
    job, reports = memtop.start(script), []
    for _ in range(pauses):
        expected = job.hear()
        reports.append(memtop.report("job.py", "--top", 0))
        figures = device(reports[-1])
        for name, books in expected.items():
            assert {key: figures["pools"][name][key] for key in books} == books, name
        assert figures["unbacked"] == 0 == figures["unexplained"]
        assert all(module["live"] == module["in_pools"] for module in figures["modules"].values())
        check_ledger(figures), check_stacks(reports[-1])
        job.resume()
    assert job.finish() == 0, job.stderr
    return reports


def test_workspaces_are_a_pool_of_their_own(memtop):
    script = """
        space, tensor = pools.Workspace(), empty(GiB)
        check = lambda: pause({"pta_workspace": space.counters()})
        with space.use(10 * MiB):
            check()
        check()
        with space.use(100 * MiB):  # the buffer grows
            with space.use(100 * MiB, stream=1):  # its event has the total, not its size
                check()
        check()
        space.empty_cache()
        check()
    """
    inside = stacks(follow(memtop, script, 5)[2], "pta_workspace")
    assert [stack["live"] for stack in inside] == [102 * MiB, 102 * MiB]


def test_the_older_domain_is_told_apart_into_both_pools(memtop):
    script = """
        caching, space = pools.LegacyCaching(), pools.Workspace(legacy=True)
        def check():  # of its workspaces, it tells only when their buffers come and go
            buffers = {key: space.reserved for key in ("used", "reserved")}
            pause({"pta": caching.counters(), "pta_workspace": buffers})
        small, large = caching.malloc(1000), caching.malloc(GiB)
        space.malloc(10 * MiB), space.free()
        check()
        caching.free(large), caching.empty_cache()
        space.malloc(GiB), space.free()  # at the address that the tensor had
        check()
        space.empty_cache()
        large = caching.malloc(GiB)
        check()
    """
    follow(memtop, script, 3)


def test_mindspore(memtop):
    script = """
        pool = pools.MindSpore()
        check = lambda: pause({"mindspore": pool.counters()})
        weights = pool.malloc(100 * MiB)
        activations = pool.malloc(3 * GiB)
        check()
        pool.free(activations)
        check()
        pool.empty_cache()
        check()
    """
    (stack,) = stacks(follow(memtop, script, 3)[2], "mindspore")
    assert stack["site"]["line"] == line_of(memtop.directory / "job.py", "weights =")


def test_a_pool_that_takes_its_memory_ahead_still_adds_up(memtop):
    job = memtop.record("""
        arena, pool = acl.malloc_aligned(30 * GiB), mstx.Domain("mindsporeMemPool")
        pool.register(0, arena, MiB), pool.heap(0, arena, GiB)
        os._exit(0)
    """)
    figures = device(job.at("exit"))
    check_ledger(figures)
    assert (figures["pools"]["mindspore"]["reserved"], figures["unbacked"]) == (GiB, -29 * GiB)
    assert "taken ahead by a pool" in job.text("--at", "exit")


@pytest.mark.parametrize("where", ["outside", "inside"])
def test_another_tool_that_owns_the_injection_path_is_named(memtop, where):
    rival = shutil.copy(SIM / "lib64/libhccl.so", memtop.directory / "librival.so")
    variables = {"MSTX_INJECTION_PATH": str(rival), "LD_LIBRARY_PATH": str(SIM / "lib64")}
    job = memtop.record(
        f"os.environ.update({variables if where == 'inside' else {}}); empty(GiB)",
        env=variables if where == "outside" else {"LD_LIBRARY_PATH": SIM / "lib64"},
    )
    report = job.at("peak")
    assert not device(report)["pools"] and device(report)["driver"]["peak"] > GiB
    (note,) = report["notes"]
    assert f"MSTX_INJECTION_PATH ({rival})" in note and note in job.stderr


@pytest.mark.parametrize("path", [HOOK, "/nowhere/libtool.so", ""])
def test_an_injection_path_that_leads_to_no_rival_is_no_news(memtop, path):
    report = memtop.record("empty(GiB)", env={"MSTX_INJECTION_PATH": path}).at("peak")
    assert not report["notes"] and device(report)["pools"]["pta"]["peak_used"] > GiB
