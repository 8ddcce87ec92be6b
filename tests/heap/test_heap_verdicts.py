"""Leaks, diffs and the OOM killer's incident, for the heap and for mappings."""

import json

import pytest
from harness import KiB, MiB
from heap_tools import LIBC, MODES, slow, surveyed
from test_oom_killer import KILLED, LIMITED, PRELUDE, mock

LOOP = """
    import collections, memtop

    def leak():
        {leak}

    def main():
        global kept
        kept, recent = [], collections.deque(maxlen=5)
        for _ in range({rounds}):
            recent.append([bytes(3000) for _ in range(200)])
            leak()
            {end}
        del kept

    main()
    print("the teardown allocates too", [bytes(1000) for _ in range(100)][:0])
"""
IN_STEPS = {"rounds": 60, "end": "memtop.step()"}
IN_TIME = {"rounds": 300, "end": "time.sleep(0.01)"}
LEAKS = {
    "large": ("kept.append(bytes(256 * KiB))", "heap", 256 * KiB),
    "small": ("kept.extend([bytes(2000) for _ in range(1000)])", "heap", 2033 * 1000),
    "mapping": ("kept.append(mmap.mmap(-1, MiB))", "mmap", MiB),
}


def functions(stack):
    return [frame["function"] for frame in stack["python"]]


@pytest.mark.parametrize("mode", ["--heap=sampled", slow("--heap=all")])
@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_found_with_its_rate_though_the_teardown_frees_it(memtop, kind, mode):
    line, source, rate = LEAKS[kind]
    recording = memtop.record(LIBC + LOOP.format(leak=line, **IN_STEPS), mode)
    (leak,) = recording.report()["leaks"]
    is_estimate = source == "heap" and mode != "--heap=all"
    assert (leak["source"], leak["estimated"]) == (source, is_estimate) and "leak" in functions(
        leak
    )
    error = 0.4 if is_estimate and kind == "small" else 0.03
    assert leak["bytes_per_step"] == pytest.approx(rate, rel=error)
    assert memtop.run("check", "--no-leaks", recording.path).returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_a_leak_is_found_without_steps(memtop, mode):
    recording = memtop.record(LIBC + LOOP.format(leak=LEAKS["large"][0], **IN_TIME), mode)
    (leak,) = recording.report()["leaks"]
    assert "leak" in functions(leak)


@pytest.mark.parametrize("mode", ["--heap=sampled", slow("--heap=all")])
@pytest.mark.parametrize("loop", [IN_STEPS, slow(IN_TIME)], ids=["steps", "time"])
def test_a_job_that_only_churns_has_no_leak(memtop, loop, mode):
    recording = memtop.record(LIBC + LOOP.format(leak="kept[:] = [bytes(MiB)]", **loop), mode)
    assert recording.report()["leaks"] == []
    assert memtop.run("check", "--no-leaks", recording.path).returncode == 0


@pytest.mark.slow
def test_a_diff_names_the_line_that_grew(memtop):
    source = """
    import memtop

    def grow():
        return bytes(50 * MiB), mmap.mmap(-1, 20 * MiB)

    memtop.snapshot("before")
    kept = grow()
    memtop.snapshot("after")
    """
    path = memtop.record(LIBC + source, "--heap=all").path
    diff = json.loads(memtop.output("diff", "--json", f"{path}@mark:before", f"{path}@mark:after"))
    heap, mapping = diff["stacks"][:2]
    assert (heap["source"], heap["change"]) == ("heap", pytest.approx(50 * MiB, abs=KiB))
    assert (mapping["source"], mapping["change"]) == ("mmap", 20 * MiB)
    assert "grow" in functions(heap) and "grow" in functions(mapping)


def test_the_oom_killers_incident_blames_only_what_was_resident(memtop):
    source = """
    def reserve():
        return mmap.mmap(-1, 8 << 30, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE

    untouched, filled = reserve(), written(100 * MiB)
    pieces = [written(8000) for _ in range(12000)]
    for piece in pieces[:-1]:
        libc.free(piece)
    pause()
    die()
    """
    mock(memtop, LIMITED["v2"])
    job = memtop.start(PRELUDE + LIBC + source, "--heap", "-o", "job.memtop")
    job.hear()
    surveyed(memtop, lambda parts: parts["held_by_malloc"] > 80 * MiB)
    assert job.finish() == KILLED
    (oom,) = memtop.report("job.memtop")["ooms"]
    said = " ".join(job.stderr.split())
    assert oom["cause"] == "limit" and "are estimates" in said
    assert "written, with 100 MiB." in said and "had been freed, and malloc had kept it" in said


@pytest.mark.slow
def test_a_slow_import_is_no_leak_though_the_same_work_in_a_call_is(memtop):
    (memtop.directory / "large.py").write_text(
        "import time\n"
        "tables = []\n"
        "def fill():\n"
        "    for _ in range(200):\n"
        "        tables.append(bytes(100_000))\n"
        "        time.sleep(0.01)\n"
        "if __name__ == 'large':\n"
        "    fill()\n"
    )
    assert memtop.record("import large", "--heap").report()["leaks"] == []
    called = memtop.record("import runpy; runpy.run_path('large.py')['fill']()", "--heap")
    assert [leak["site"]["function"] for leak in called.report()["leaks"]] == ["fill"]


def test_growth_that_was_never_touched_does_not_displace_growth_that_was(memtop):
    source = """
    import memtop
    kept = []
    for _ in range(30):
        kept.append(mmap.mmap(-1, 256 * MiB, mmap.MAP_PRIVATE | 0x4000))  # MAP_NORESERVE
        kept.append(written(4 * MiB))
        memtop.step()
    pause()
    die()
    """
    mock(memtop, LIMITED["v2"])
    job = memtop.start(PRELUDE + LIBC + source, "--heap", "-o", "job.memtop")
    job.hear()
    surveyed(memtop, lambda parts: parts["heap"] > 100 * MiB)
    assert job.finish() == KILLED
    (oom,) = memtop.report("job.memtop")["ooms"]
    assert oom["cause"] == "limit" and "written" in json.dumps(oom)
