"""Kernel launches and their times, on the simulated runtime."""

import re
import sys

from harness import ROOT, SIM
from op_records import BLIND, NPU, by_mark, of_type, records, watches

CALLS = re.findall(
    r"^\t(rt\w*(?:Launch|Execute)\w*);", (ROOT / "src/hook/ops/exports.list").read_text(), re.M
)
WITH_MSPTI = {"LD_LIBRARY_PATH": SIM / "lib64"}

# The others give the kernel's own name.
NAMES = {
    "rtKernelLaunchWithHandle": "(tiling key 7)",
    "rtKernelLaunchWithHandleV2": "(tiling key 7)",
    "rtFusionLaunch": "(fused)",
    "rtModelExecute": "(graph)",
    "rtsModelExecute": "(graph)",
}

EVERY_CALL = f"""
    import memtop
    set_device(1)
    stream = kernels.stream()
    for call in {CALLS}:
        memtop.mark(call)
        kernels.launch("for_" + call, stream=stream, through=call)
    memtop.mark("refused")
    try:
        kernels.launch("no_blocks", blocks=0)
    except Error as error:
        tell([stream, error.code])
"""


def test_each_call_gives_its_name_stream_and_device(memtop):
    job = memtop.record(EVERY_CALL, "--ops", env={"ASCEND_RT_VISIBLE_DEVICES": "4,6"})
    ((stream, code),), parts = job.told, by_mark(records(job))
    assert len(CALLS) == 19
    for call in CALLS:
        (launch,) = of_type(parts[call], "launch")
        assert (launch.text, launch.device) == (NAMES.get(call, f"for_{call}"), NPU + 6)
        assert launch.addr == (0 if call == "rtsModelExecute" else stream)
        assert watches(parts[call]) == [BLIND] * ("Model" in call)
    assert (code, parts["refused"]) == (107000, [])


def test_without_ops_they_pass_straight_through(memtop):
    job = memtop.record(EVERY_CALL)
    assert job.told[0][1] == 107000
    assert {each.type for each in records(job)} == {"mark"}


def test_another_device_is_left_out(memtop):
    script = "for n in 0, 1: set_device(n); kernels.launch(f'on_{n}')"
    job = memtop.record(script, "--ops", "--devices", "npu:1")
    assert [each.text for each in of_type(records(job), "launch")] == ["on_1"]


def test_a_call_that_no_runtime_has_is_not_supported(memtop):
    script = f"import ctypes\nfor n in {CALLS}: print(getattr(ctypes.CDLL(None), n)(*[0] * 12))"
    assert memtop.record([sys.executable, "-c", script], "--ops").told == [207000] * len(CALLS)


TIMED = """
    import memtop
    acl.init()
    set_device(2)
    stream = kernels.stream()
    for step in 1, 2, 3:
        memtop.step()
        kernels.launch(f"long_{step}", 5000, stream)
        kernels.launch(f"short_{step}", 3, stream)
    tell(kernels.stream_id(stream))
    acl.finalize()
"""


def test_times_are_the_devices_own(memtop):
    job = memtop.record(TIMED, "--kernel-times", env=WITH_MSPTI)
    launches, runs = (of_type(records(job), name) for name in ("launch", "run"))
    assert [each.text for each in runs] == [each.text for each in launches]
    assert [each.size for each in runs] == [5_000_000, 3000] * 3
    assert {(each.device, each.tid) for each in runs} == {(NPU + 2, job.told[0])}
    # The first starts as it is launched, and the second waits for it.
    first_step = of_type(records(job), "phase")[0]
    assert first_step.time - 10**6 < runs[0].addr < launches[0].time + 10**6
    assert runs[1].addr >= runs[0].addr + runs[0].size


def test_steps_confine_launches_and_times(memtop):
    events = records(memtop.record(TIMED, "--kernel-times", "--steps", 2, env=WITH_MSPTI))
    for name in "launch", "run":
        assert [each.text for each in of_type(events, name)] == ["long_2", "short_2"]


def test_ops_alone_leaves_the_profiler_to_the_job(memtop):
    script = """
        import ctypes
        acl.init()
        tell(ctypes.CDLL("libmspti.so").msptiSubscribe(ctypes.byref(ctypes.c_void_p()), 0, 0))
    """
    assert memtop.record(script, "--ops", env=WITH_MSPTI).told == [0]


def test_without_the_profiler_the_user_is_told(memtop):
    job = memtop.record(TIMED, "--kernel-times", env={"LD_LIBRARY_PATH": ""})
    assert "needs CANN's libmspti.so" in job.stderr
    assert len(of_type(records(job), "launch")) == 6

    taken = "import ctypes; ctypes.CDLL('libmspti.so').msptiSubscribe(ctypes.c_buffer(8), 0, 0)"
    job = memtop.record(f"{taken}; acl.init()", "--kernel-times", env=WITH_MSPTI)
    assert "another tool is using libmspti.so" in job.stderr


def test_the_profilers_buffers_are_not_the_jobs_heap(memtop):
    job = memtop.record(TIMED, "--kernel-times", "--heap", env=WITH_MSPTI)
    events = records(job)
    assert len(of_type(events, "run")) == 6
    sizes = [each.size for each in of_type(events, "alloc")]
    assert sizes and 2 << 20 not in sizes
