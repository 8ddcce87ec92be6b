"""msmemscope's database and CSV, by the rules of MindStudio Insight and msmemscope's scripts."""

import re

import pytest
from exporting import AS_PRINTED, export, exported
from harness import MiB, line_of
from readers import Dump

BOTH = pytest.mark.parametrize("ending", ["db", "csv"])


@BOTH
def test_blocks_add_up_to_the_simulators_counters(memtop, training, ending):
    counters = training.told[3]
    dump = Dump(exported(memtop, ending, "--at", "exit", training.path))
    for index in "01":
        pool = counters["pool"][index]
        assert (dump.used[index, "PTA"], dump.peaks[index, "PTA"]) == (
            pool["used"],
            pool["peak_used"],
        )
    assert dump.used["0", "HAL"] == counters["pool"]["0"]["reserved"] + 200 * MiB
    assert dump.used["cpu", "HOST_PINNED"] == 8 * MiB
    last = dump.find("FREE", "PTA")[-1]["Attr"]
    assert [int(last[key]) for key in ("used", "total")] == [
        counters["pool"]["0"][key] for key in ("used", "reserved")
    ]
    whole = Dump(exported(memtop, ending, training.path))
    shadows = [row for row in whole.find("FREE") if "shadow" in row["Attr"]]
    assert not whole.live and len(shadows) == len(dump.live) and whole.notes == []


@BOTH
def test_rows_have_owners_stacks_steps_marks_and_ooms(memtop, training, ending):
    dump = Dump(exported(memtop, ending, "--device", "npu:0", training.path))
    assert {row["Device Id"] for row in dump.rows} == {"0", "N/A"}
    owners = [row["Attr"]["owner"] for row in dump.find("MALLOC", "PTA")]
    assert owners[:5] == ["PTA@late", *["PTA@model@weight"] * 3, "PTA@cache"]
    buffer = dump.find("MALLOC", "HAL")[0]
    assert buffer["Attr"]["owner"] == "CANN@HCCL" and buffer["Attr"]["alloc_type"] == "alloc"
    place = f"{training.script}({line_of(training.script, '# BUFFER')}): <module>\n"
    assert buffer["Call Stack(Python)"].endswith(place)
    assert re.search(r"^/.*libruntime.so\(\w+\) \[0x[0-9a-f]+\]$", buffer["Call Stack(C)"], re.M)
    assert [row["Name"] for row in dump.find("SYSTEM", "STEP")] == ["1", "2", "3"]
    assert [row["Name"] for row in dump.find("MSTX", "Mark")] == ["full", "emptied"]
    assert len(dump.find("MSTX", "Range_start")) == len(dump.find("MSTX", "Range_end")) == 7
    (snapshot,), (oom,) = dump.find("SNAPSHOT"), dump.find("OOM_DETAIL", "OOM_TRIGGER")
    assert int(snapshot["Attr"]["reserved"]) == training.told[0]["pool"]["0"]["reserved"]
    assert oom["Attr"] == {"func": "halMemAlloc", "req_size": str(2**40), "recovered": "false"}


def test_operators_have_their_accesses_tied_to_blocks(memtop, operators):
    dump = Dump(exported(memtop, "db", operators.path))
    kinds = ("OP_LAUNCH", "KERNEL_LAUNCH")
    launches = [(row["Event Type"], row["Name"]) for row in dump.rows if row["Event"] in kinds]
    assert launches == 2 * [
        ("ATB_START", "Linear"),
        ("KERNEL_START", "MatMulKernel"),
        ("KERNEL_LAUNCH", "MatMulKernel"),
        ("KERNEL_END", "MatMulKernel"),
        ("ATB_END", "Linear"),
    ]
    x, y = operators.told[0]
    accesses = {
        (row["Event Type"], int(row["Ptr"], 16), row["Attr"]["dtype"], row["Attr"]["shape"])
        for row in dump.find("ACCESS")
    }
    assert accesses == {("READ", x, "float16", "[4,8]"), ("WRITE", y, "float32", "[4,2]")}


def test_processes_with_the_same_addresses_are_kept_apart(memtop):
    script = """
        child = os.fork()
        tensor = empty((100 if child else 60) * MiB - 32)
        tell([child, os.getpid(), tensor.address])
        os.wait() if child else os._exit(0)
        os._exit(0)
    """
    run = memtop.record(script)
    (_, child, one), (_, _, other) = sorted(run.told)
    path, notes = export(memtop, "db", "--at", "exit", run.path)
    dump = Dump(path)
    assert one == other and notes == dump.notes and "DEVICE-PID" in notes[0]
    assert (dump.used["0", "PTA"], dump.used[f"0-{child}", "PTA"]) == (100 * MiB, 60 * MiB)
    alone = Dump(exported(memtop, "db", "--at", "exit", "--process", child, run.path))
    assert (alone.used["0", "PTA"], alone.notes) == (60 * MiB, [])


def test_blocks_that_end_with_their_arena_and_handles_that_change_hands(memtop):
    script = """
        import memtop
        tensor, pool = empty(8 * MiB - 32), memtop.Pool("pages")
        pool.reserve(tensor.address, 8 * MiB)
        for page in range(3):
            pool.alloc(tensor.address + page * MiB, MiB)
        pool.release(tensor.address)
        handle = hal.create(64 * MiB)
        hal.import_handle(hal.export_handle(handle))
        hal.release(handle)
        tell(mem_get_info(0))
        os._exit(0)
    """
    run = memtop.record(script)
    dump = Dump(exported(memtop, "csv", "--at", "exit", run.path))
    assert (dump.used["0", "CUSTOM_NESTED"], dump.peaks["0", "CUSTOM_NESTED"]) == (0, 3 * MiB)
    free, total = run.told[0]
    assert dump.used["0", "HAL"] == dump.peaks["0", "HAL"] == total - free


@BOTH
def test_names_stay_text(memtop, awkward, ending):
    dump = Dump(exported(memtop, ending, awkward.path))
    guard = "'" if ending == "csv" else ""
    names = [guard * name.startswith("=") + name for name in AS_PRINTED]
    assert [row["Name"] for row in dump.find("MSTX", "Mark")] == names
    for row, name in zip(dump.find("MALLOC", "PTA"), AS_PRINTED):
        assert row["Attr"]["size"] == str(4 * MiB)
        assert row["Attr"]["owner"] == "PTA@" + name.replace("@", r"\x40").replace(",", r"\x2c")
        assert row["Call Stack(Python)"].split("\n")[1].startswith("/" + name[:3])


def test_a_directory_gets_a_name_that_insight_opens(memtop, training):
    assert memtop.run("export", "-f", "memscope-db", "-o", ".", training.path).returncode == 0
    (path,) = memtop.directory.glob("*.db")
    assert re.fullmatch(r"memscope_dump_\d+\.db", path.name)
    assert "Insight opens it only" in memtop.run("export", "-o", "x.db", training.path).stderr
