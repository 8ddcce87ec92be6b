"""Memory that is not simply one process's own: shared, registered, managed or asleep."""

import sys

import pytest
from books import check_ledger, check_stacks
from harness import GiB, MiB, device, line_of, stacks

SIZE = 64 * MiB
EXPORTS = pytest.mark.parametrize("export", ["export_handle", "export_handle_v2"])


def shared_card(memtop):
    return {"SIMNPU_STATE": memtop.directory / "card"}


def now(memtop, name="npu:0"):
    report = memtop.report("job.py", "--top", 0)
    check_stacks(report)
    return report, device(report, name)


@EXPORTS
@pytest.mark.parametrize("parting", ["hal.release(handle); pause()", "pass"], ids=["frees", "dies"])
def test_shared_memory_counts_once_until_its_last_holder_lets_go(memtop, export, parting):
    script = f"""
        import pickle
        there, here = os.pipe()
        back, forth = os.pipe()
        if (exporter := os.fork()) == 0:
            handle = hal.create({SIZE})
            os.write(here, pickle.dumps(hal.{export}(handle)))
            os.read(back, 1)
            {parting}
            os._exit(0)
        set_device(0)
        imported = hal.import_handle(pickle.loads(os.read(there, 999)))
        address = hal.address_reserve({SIZE})
        hal.map(address, {SIZE}, imported)
        hal.release(imported)
        pause(hal.get_info(0))
        os.write(forth, b"!")
        os.waitpid(exporter, 0)
        pause(hal.get_info(0))
        hal.unmap(address)
        pause(hal.get_info(0))
    """
    job = memtop.start(script, env=shared_card(memtop))

    def expect(live, imported, holder):
        report, figures = now(memtop)
        assert (figures["driver"]["live"], figures["driver"]["peak"]) == (live, SIZE)
        assert figures["pools"]["imported"]["used"] == imported
        assert figures["pools"]["imported"]["nested"]
        check_ledger(figures)
        if live:
            (stack,) = stacks(report, "driver")
            assert stack["site"]["line"] == line_of(memtop.directory / "job.py", "hal.create")
            pid = report["processes"][holder]["pid"]
            assert device(memtop.report("job.py", "--process", pid))["driver"]["live"] == live
        job.resume()
        return figures

    free, total = job.hear()
    expect(total - free, SIZE, holder=1)
    if parting != "pass":
        job.hear()
        expect(SIZE, 0, holder=0)
    free, total = job.hear()
    expect(total - free, 0, holder=0)
    free, total = job.hear()
    figures = expect(total - free, 0, holder=0)
    assert (figures["driver"]["allocs"], figures["driver"]["frees"], total - free) == (1, 1, 0)


@EXPORTS
def test_an_import_in_the_same_process_is_counted_like_its_references(memtop, export):
    job = memtop.start(f"""
        handle = hal.create({SIZE})
        share = hal.{export}(handle)
        first, again = hal.import_handle(share), hal.import_handle(share)
        for each in handle, first, again:
            hal.release(each)
            pause(hal.get_info(0))
    """)
    held = []
    for _ in range(3):
        free, total = job.hear()
        held.append(now(memtop)[1]["driver"]["live"])
        assert held[-1] == total - free
        job.resume()
    assert held == [SIZE, SIZE, 0]


@pytest.mark.parametrize("imported_first", [True, False])
def test_a_failed_release_of_a_shared_handle_changes_no_total(memtop, imported_first):
    job = memtop.start(f"""
        handle = hal.create({SIZE})
        share = hal.export_handle(handle)
        imported = {imported_first} and hal.import_handle(share)
        fail("release")
        try:
            hal.release(handle)
        except Error:
            imported = imported or hal.import_handle(share)
        for each in handle, imported:
            pause(hal.get_info(0))
            hal.release(each)
        pause(hal.get_info(0))
    """)
    for expected in SIZE, SIZE, 0:
        free, total = job.hear()
        assert now(memtop)[1]["driver"]["live"] == total - free == expected
        job.resume()


def test_an_import_from_outside_the_job_is_not_the_jobs(memtop):
    owner = memtop.script(f"pause(hal.export_handle(hal.create({SIZE})))", "owner.py")
    share = memtop.start([sys.executable, owner], env=shared_card(memtop)).hear()
    job = memtop.record(
        f"""
        hal.map(hal.address_reserve({SIZE}), {SIZE}, hal.import_handle({share}))
        os._exit(0)
        """,
        env=shared_card(memtop),
    )
    figures = device(job.at("exit"))
    assert (figures["driver"]["peak"], figures["pools"]["imported"]["used"]) == (0, SIZE)
    assert "imported (in no total)" in job.text("--at", "exit")


@pytest.mark.parametrize("register", ["host_register", "host_register_v2"])
def test_registered_memory_is_pinned_memory_counted_once(memtop, register):
    job = memtop.start(f"""
        import ctypes, mmap
        pages = mmap.mmap(-1, 8 * MiB)
        own = ctypes.addressof(ctypes.c_char.from_buffer(pages))
        buffer = acl.malloc_host(4 * MiB)
        acl.{register}(buffer + MiB, MiB)
        pause(counters())
        acl.{register}(own, 8 * MiB)
        pause(counters())
        acl.host_unregister(buffer + MiB), acl.host_unregister(own)
        pause(counters())
    """)
    for registered in 0, 8 * MiB, 0:
        books = job.hear()["host"]
        report, host = now(memtop, "host")
        assert host["pools"]["pinned"]["used"] == books["live"] + registered
        assert host["spaces"].get("registered", 0) == registered
        if registered:
            assert books["registered"] == registered + MiB
            line = line_of(memtop.directory / "job.py", "(own, 8")
            assert stacks(report, "pinned")[0]["site"]["line"] == line
        job.resume()


@pytest.mark.parametrize("kind", [None, 0], ids=["halHostUnregister", "halHostUnregisterEx"])
def test_only_host_memory_is_registered_and_either_call_ends_that(memtop, kind):
    job = memtop.record(f"""
        hal.host_register(0x7000_0000, MiB), hal.host_register(0x7100_0000, 2 * MiB)
        hal.host_register(0x8000_0000, GiB, kind=2)  # a device's memory, mapped to the host
        hal.host_unregister(0x7000_0000, kind={kind})
        os._exit(0)
    """)
    pinned = device(job.at("exit"), "host")["pools"]["pinned"]
    assert (pinned["used"], pinned["peak_used"], pinned["frees"]) == (2 * MiB, 3 * MiB, 1)


def test_managed_memory_is_listed_and_adds_to_no_total(memtop):
    job = memtop.record("""
        hal.alloc(GiB, space=hal.SVM), hal.alloc(2 * GiB, space=hal.UVM), hal.alloc(2 * MiB)
        hal.free(hal.alloc(GiB, space=hal.SVM))
        tell(counters())
        os._exit(0)
    """)
    report, counters = job.at("exit"), job.told[0]
    managed = device(report, "host")["pools"]["managed"]
    assert managed["used"] == counters["managed"]["live"] == 3 * GiB and managed["nested"]
    assert device(report)["driver"]["peak"] == counters["driver"]["0"]["peak"] == 2 * MiB
    assert device(job.at("peak"))["unexplained"] == 0
    assert [stack["space"] for stack in stacks(report, "managed")] == ["svm"]


def test_sleep_and_wake_are_physical_memory_going_and_returning(memtop):
    job = memtop.start("""
        engine = vllm.Sleeper()
        weights, cache = engine.malloc(64 * MiB), engine.malloc(40 * GiB)
        pause([engine.mapped, engine.counters()])
        engine.sleep(offload=(weights,))
        hal.free(hal.alloc(39 * GiB, module="GE"))  # the trainer's turn
        pause([engine.mapped, engine.counters()])
        engine.wake_up()
        pause([engine.mapped, engine.counters()])
    """)
    for is_asleep in False, True, False:
        mapped, pool = job.hear()
        report, figures = now(memtop)
        check_ledger(figures)
        assert figures["driver"]["live"] == mapped and (mapped == 0) == is_asleep
        assert {key: figures["pools"]["pta"][key] for key in pool} == pool
        assert figures["unbacked"] == pool["reserved"] - mapped
        assert figures["free"] == figures["capacity"] - mapped
        assert len(stacks(report, "pinned")) == is_asleep
        # Sleeping tensors take no memory, so the trainer's turn made no peak of 79 GiB.
        assert "GE" not in device(memtop.report("job.py", "--at", "peak"))["modules"]
        job.resume()


@pytest.mark.parametrize("driver", ["", "old", "oldest"])
def test_whatever_the_driver_lacks_or_refuses_the_job_sees_the_same(memtop, driver):
    script = memtop.script("""
        def attempt(call, *args, **options):
            try:
                return bool(call(*args, **options))
            except Error as error:
                return error.code
        kept = hal.alloc(2 * MiB), hal.alloc(4 * MiB, module=200)
        tell([
            attempt(hal.create, 2 * MiB), attempt(hal.create_without_prop, 2 * MiB),
            attempt(hal.retain, 0x1234), attempt(hal.free, 0x1234), attempt(hal.release, 0x1234),
            attempt(hal.unmap, 0x1234), attempt(hal.export_handle, 0x1234),
            attempt(hal.export_handle_v2, 0x1234), attempt(hal.import_handle, 0x1234),
            attempt(hal.import_handle, bytes(128)), attempt(hal.host_unregister, 0x1234),
            attempt(hal.alloc, MiB, space=5), attempt(hal.alloc, MiB, 999),
        ])
        tell(counters())
        os._exit(0)
    """)
    command, variables = [sys.executable, script], {"SIMNPU_DRIVER": driver}
    job = memtop.record(command, env=variables)
    assert job.stdout == memtop.run_bare(command, env=variables).stdout
    figures, books = device(job.at("exit")), job.told[1]["driver"]["0"]
    assert figures["driver"]["live"] == books["live"] >= 6 * MiB
    assert figures["modules"]["UNKNOWN"]["live"] == 4 * MiB


def test_a_custom_pool_on_imported_memory_adds_to_no_total(memtop):
    job = memtop.record(f"""
        import memtop
        imported = hal.import_handle(hal.export_handle(hal.create({SIZE})))
        address = hal.address_reserve({SIZE})
        hal.map(address, {SIZE}, imported)
        with memtop.span("carve"):
            pool = memtop.Pool("shared")
            pool.alloc(address, MiB), pool.alloc(address + MiB, 2 * MiB)
            memtop.label("second", address + MiB)
        os._exit(0)
    """)
    report = job.at("exit")
    assert report["spans"][0]["accelerators"]["peak"] == SIZE
    assert device(report)["unbacked"] == 0
    held = [(stack["labels"], stack["live"]) for stack in stacks(report, "custom_nested")]
    assert held == [(["shared", "second"], 2 * MiB), (["shared"], MiB)]
