"""Stacks through the whole pipeline: hook, ring, collector, recording and report."""

import pytest
from harness import HOOK, NATIVE_JOB, ROOT, GiB, MiB, line_of, needed, stacks

NATIVE_SOURCE = ROOT / "tests/e2e/native_job.c"
HERE = """
    import traceback

    def here():
        return [[f.filename, f.name, f.lineno] for f in reversed(traceback.extract_stack()[:-1])]
"""


def frames(python_stack):
    return [[frame["file"], frame["function"], frame["line"]] for frame in python_stack]


def test_python_stacks_are_those_of_traceback(memtop, python):
    script = memtop.script(
        HERE
        + """
    kept = []

    def take():
        kept.append(empty((64 - len(kept)) * MiB)); tell(here())

    def generate():
        yield take()

    async def wait():
        take()

    class Modèle:
        def __call__(self):
            [take() for _ in range(1)]
            list(generate())

    Modèle()()
    sorted([1], key=lambda _: take())
    exec("take()")
    try:
        wait().send(None)
    except StopIteration:
        thread = threading.Thread(target=take)
    thread.start(), thread.join()
    os._exit(0)
    """,
        name="données.py",
    )
    job = memtop.record([python, script])
    report = job.at("exit")
    assert len(job.told) == 6
    assert [frames(stack["python"][1:]) for stack in stacks(report)] == job.told
    assert [frames([stack["site"]])[0] for stack in stacks(report)] == [t[0] for t in job.told]
    assert report["processes"][0]["python_stacks"] is True


def test_a_workers_memory_goes_under_the_line_that_started_it(memtop, python):
    script = memtop.script(
        HERE
        + """
    from concurrent.futures import ThreadPoolExecutor

    def load():
        pool = ThreadPoolExecutor(1)
        future = pool.submit(empty, GiB); tell(here())
        return future.result()

    weights = load()
    os._exit(0)
    """
    )
    job = memtop.record([python, script])
    (stack,) = stacks(job.at("exit"))
    assert str(script) not in [frame["file"] for frame in stack["python"]]
    assert frames(stack["thread_started_by"])[-2:] == job.told[0]
    assert frames([stack["site"]]) == job.told[0][:1]
    assert "(worker thread)" in job.text()


@pytest.mark.slow
def test_an_unknown_python_has_native_stacks_and_says_so(memtop):
    script = memtop.script("kept = empty(GiB); tell('%d.%d' % sys.version_info[:2])")
    job = memtop.record([needed("MEMTOP_TEST_UNKNOWN_PYTHON"), script])
    report = job.at("peak")
    (stack,) = stacks(report)
    assert stack["python"] == [] and "npu_caching_malloc" in [
        f["function"] for f in stack["native"]
    ]
    assert report["processes"][0]["python_stacks"] is False
    (note,) = report["notes"]
    assert note.startswith(f"Python {job.told[0]}") and "native stacks only" in note
    assert note in job.stderr and note in job.text()


def test_native_frames_are_demangled_with_lines_and_inlined_calls(memtop):
    (stack,) = stacks(memtop.record([NATIVE_JOB, "grow", MiB, 0]).at("exit"), "driver")
    assert [(frame["function"], frame["line"]) for frame in stack["native"][:3]] == [
        ("take_or_die", line_of(NATIVE_SOURCE, "INNER")),
        ("model::KvCache::grow", line_of(NATIVE_SOURCE, "OUTER")),
        ("main", line_of(NATIVE_SOURCE, "MAIN")),
    ]
    assert all(frame["file"].endswith("tests/e2e/native_job.c") for frame in stack["native"][:3])
    assert stack["native"][-1]["function"] == "_start"
    assert (stack["python"], stack["truncated"]) == ([], False)


def test_no_frame_is_memtops_own(memtop):
    job = memtop.record(
        """
        def work():
            atb.execute(empty(MiB), [[(0, 512)]]), pinned(100), hal.create(2 * MiB)
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        empty(100 * GiB)
    """,
        "--atb",
        status=1,
    )
    report = job.at("exit")
    assert {stack["source"] for stack in report["stacks"]} == {"driver", "pinned", "pta", "atb"}
    for stack in report["stacks"] + report["ooms"]:
        modules = {frame["module"] for frame in stack["native"]}
        assert modules and HOOK.name not in modules and not stack["truncated"]


@pytest.mark.parametrize("kind", ["both", "python", "native", "none"])
def test_stacks_can_be_chosen_but_an_oom_has_both(memtop, kind):
    report = memtop.record(
        "kept = empty(GiB); empty(99 * GiB)", "--stacks", kind, status=1
    ).report()
    (stack,) = stacks(report)
    assert bool(stack["python"]) == (kind in ("both", "python"))
    assert bool(stack["native"]) == (kind in ("both", "native"))
    (oom,) = report["ooms"]
    assert oom["python"] and oom["native"] and stack["live"] == GiB + 512


def test_a_cut_stack_is_marked_and_keeps_both_ends(memtop):
    script = (
        HERE
        + """
    def descend(levels):
        if levels:
            return descend(levels - 1)
        kept = empty(GiB); tell(here())
        empty(99 * GiB)
    descend(40)
    """
    )
    (whole,) = stacks(memtop.record(script, status=1).report())
    job = memtop.record(script, "--depth", 8, status=1)
    (cut,) = stacks(job.report())
    assert frames(whole["python"][1:]) == job.told[0] and not whole["truncated"]
    assert cut["truncated"] and len(cut["python"]) == 7
    for kind in ("python", "native"):
        inner = cut[f"{kind}_cut_at"]
        outer = len(cut[kind]) - inner
        assert inner >= 4 and outer >= 3
        assert cut[kind] == whole[kind][:inner] + whole[kind][-outer:]
    assert "(frames cut here)" in job.text()


def test_a_recording_needs_none_of_the_jobs_files(memtop):
    job = memtop.record("weights_of_the_model = empty(GiB)")
    (memtop.directory / "job.py").unlink()
    assert "weights_of_the_model = empty(GiB)" in job.text()
