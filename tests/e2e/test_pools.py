"""PTA and ATB through mstx, and the preload that opens torch_npu's gate."""

import shutil
import subprocess
import sys

import pytest
from books import check_at_each_pause, check_books, pick
from harness import BUILD, EXPANDABLE, HOOK, GiB, MiB, device, line_of, stacks

ONE_TENSOR = "kept = empty(GiB); tell(counters()); os._exit(0)"
KERNEL = """
    workspace = empty(64 * MiB, 1)
    def work():
        with atb.Operation(workspace, set_device={context}) as operation:
            with operation.kernel([(0, MiB), (MiB, 4 * MiB), (MiB, 2 * MiB)]):
                pause(counters())
    thread = threading.Thread(target=work)
    thread.start(), thread.join()
    pause(counters())
"""


@pytest.mark.parametrize(
    "variables",
    [{}, EXPANDABLE, {"SIMNPU_MSTX": "8.1"}],
    ids=["default", "expandable", "CANN 8.1"],
)
def test_used_and_reserved_follow_the_allocator(memtop, variables):
    script = """
        small, large, other = empty(1000), empty(3 * GiB), empty(30 * MiB, 1)
        pause(counters())
        del large
        pause(counters())
        empty_cache()  # sends no event
        pause(counters())
        del small, other
        empty_cache()
        pause(counters())
    """
    reports = check_at_each_pause(memtop, script, 4, env=variables)
    reserved = [device(report)["pools"]["pta"]["reserved"] for report in reports]
    assert reserved[0] == reserved[1] > 3 * GiB > reserved[2] > reserved[3] == 0


@pytest.mark.parametrize("when", ["before", "after"])
def test_user_ids_become_the_drivers(memtop, when):
    visible = {"ASCEND_RT_VISIBLE_DEVICES": "4,6"}
    script = f"""
        os.environ.update({visible if when == "after" else {}})
        kept = empty(GiB, 0), empty(2 * GiB, 1)
        tell(counters())
        os._exit(0)
    """
    job = memtop.record(script, env=visible if when == "before" else {})
    check_books(job.at("exit"), job.told[0], visible=(4, 6))


def test_forked_workers_each_choose_their_card(memtop):
    job = memtop.record("""
        for card in "25":
            if os.fork() == 0:
                os.environ["ASCEND_RT_VISIBLE_DEVICES"] = card
                kept = empty(int(card) * GiB)
                os._exit(0)
            os.wait()
    """)
    held = [(stack["device"], stack["live"] // GiB) for stack in stacks(job.at("exit"))]
    assert held == [("npu:5", 5), ("npu:2", 2)]


@pytest.mark.parametrize("variables", [{}, EXPANDABLE, {"SIMNPU_MSTX": "8.1"}], ids=repr)
def test_atb_lies_inside_pta_and_adds_to_no_total(memtop, variables):
    job = memtop.start(KERNEL.format(context=True), "--atb", env=variables)
    for _ in range(2):
        counters = job.hear()
        report = memtop.report("job.py", "--top", 0)
        check_books(report, counters)
        books, atb = counters["atb"]["1"], device(report, "npu:1")["pools"]["atb"]
        fields = ("used", "peak_used", "allocs", "frees")
        assert pick(atb, *fields) == pick(books, *fields) and atb["peak_used"] == 5 * MiB
        assert (atb["reserved"], atb["peak_reserved"]) == (books["heap"], books["peak_heap"])
        assert atb["nested"]
        assert {s["inside"] for s in report["stacks"] if s["source"] == "atb"} == {"pta"}
        job.resume()


def test_atb_on_a_thread_with_no_context_is_placed_by_address(memtop):
    counters = memtop.start(KERNEL.format(context=False), "--atb").hear()
    report = memtop.report("job.py", "--top", 0)
    check_books(report, counters)
    heap = device(report, "npu:1")["pools"]["atb"]["reserved"]
    assert heap == counters["atb"]["none"]["heap"] == 64 * MiB


@pytest.mark.parametrize(
    ("options", "pools"),
    [([], ["pta"]), (["--atb", "--no-atb"], ["pta"]), (["--no-pools"], [])],
    ids=repr,
)
def test_atb_is_refused_unless_asked_for(memtop, options, pools):
    job = memtop.record(KERNEL.format(context=True), *options)
    figures = device(job.at("peak"), "npu:1")
    assert list(figures["pools"]) == pools
    assert figures["driver"]["live"] == job.told[0]["driver"]["1"]["live"]
    assert job.told[-1]["atb"]["1"]["reported"] == 0


def test_a_domain_that_is_not_a_pool_is_ignored(memtop):
    script = """
        kept = empty(MiB)
        other = mstx.Domain("communication")
        other.heap(0, kept.address, GiB), other.register(0, kept.address, GiB)
        other.unregister(kept.address)
        pause(counters())
    """
    check_at_each_pause(memtop, script, 1)


def test_memory_taken_from_under_a_pool_is_unbacked(memtop):
    job = memtop.record("kept = empty(GiB); hal.free(kept.address); os._exit(0)")
    figures = device(job.at("exit"))
    assert figures["driver"]["live"] == 0
    assert figures["unbacked"] == figures["pools"]["pta"]["reserved"] == GiB + 2 * MiB


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    command = ["make", "-s", "-C", BUILD, "install", f"DESTDIR={stage}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return next(stage.glob("**/bin/memtop")).parents[1]


@pytest.mark.parametrize("place", ["moved", "with space:and colon"])
def test_the_gate_opens_for_an_install_that_was_moved(memtop, installed, place):
    memtop.binary = shutil.copytree(installed, memtop.directory / place) / "bin/memtop"
    job = memtop.record(ONE_TENSOR)
    check_books(job.at("exit"), job.told[0])
    assert job.told[0]["pool"]["0"]["used"] > GiB


def test_an_installed_demo_needs_no_build_tree(memtop, installed):
    memtop.binary = shutil.copytree(installed, memtop.directory / "moved") / "bin/memtop"
    result = memtop.run("demo", "--", "--seconds", 0)
    assert "OUT OF MEMORY on npu:0" in result.stderr and str(BUILD) not in result.stderr


def test_a_program_without_its_hook_says_so(memtop):
    memtop.binary = shutil.copy(memtop.binary, memtop.directory)
    result = memtop.run("run", "--", "true")
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and f"{HOOK.name} is missing" in result.stderr


@pytest.mark.parametrize("preload", ["libm.so.6", ":libm.so.6", "libm.so.6 libdl.so.2"])
def test_an_existing_preload_is_kept(memtop, preload):
    job = memtop.record(
        "tell(os.environ['LD_PRELOAD']); " + ONE_TENSOR, env={"LD_PRELOAD": preload}
    )
    assert job.told[0] == f"{HOOK}:{preload}"
    check_books(job.at("exit"), job.told[1])


def test_under_another_memtop_only_the_inner_one_counts(memtop, installed):
    script = memtop.script(ONE_TENSOR)
    inner = [installed / "bin/memtop", "run", "-o", "inner.memtop", "--", sys.executable, script]
    outer = memtop.record(inner)
    report = memtop.report("inner.memtop", "--at", "exit", "--top", 0)
    check_books(report, outer.told[0])
    assert len(report["processes"]) == 1
    assert stacks(report)[0]["site"]["line"] == line_of(script, "kept =")
    assert outer.report()["job"]["events"] == 0
