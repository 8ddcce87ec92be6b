"""ATB's operations, kernels and tensors."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import SIM, MiB, line_of
from op_records import (
    ATB,
    ATB_KERNEL,
    BLIND,
    NPU,
    READ,
    WRITE,
    names,
    of_type,
    operators,
    records,
    uses,
    watches,
)

LAYER = """
    from simnpu.atb import Node, View
    set_device(1)
    blocks = [empty(MiB, 1) for _ in range(4)]
    x, weight, out, workspace = blocks
    x, out = View(x.address, (4, 64)), View(out.address, (4, 32), "float32")
    weight, between = View(weight.address, (32, 64), "int8"), View(workspace.address, (4, 64))
    norm = Node("RmsNormOperation", [x], [between], [Node("RmsNormKernel", [x], [between])])
    kernel = Node("PpMatMulKernel", [between, weight], [out])
    linear = kernel._replace(name="LinearOperation", parts=[kernel])
    layer = Node("DecoderLayer", [x, weight], [out], [norm, linear])
    stream = kernels.stream()
    tell([stream, *(block.address for block in blocks)])
"""


@pytest.mark.parametrize("in_two_calls", [False, True])
def test_a_graph_with_its_nodes_kernels_and_tensors(memtop, in_two_calls):
    job = memtop.record(f"{LAYER}    atb.run(layer, workspace, stream, {in_two_calls})", "--ops")
    ((stream, x, weight, out, workspace),) = job.told
    x, weight = (x, 512, "float16[4,64]"), (weight, 2048, "int8[32,64]")
    out, between = (out, 512, "float32[4,32]"), (workspace, 512, "float16[4,64]")

    (layer,) = operators(records(job))
    assert (layer.name, layer.begin.kind) == ("DecoderLayer", ATB)
    assert (layer.begin.addr, layer.begin.size) == (workspace, MiB)
    assert layer.begin.line == line_of(SIM / "site-packages/simnpu/atb.py", "status = _execute(")
    assert uses(layer.events) == [(READ, *x), (READ, *weight), (WRITE, *out)]
    expected = [
        ("RmsNormOperation", "RmsNormKernel", [(READ, *x), (WRITE, *between)]),
        ("LinearOperation", "PpMatMulKernel", [(READ, *between), (READ, *weight), (WRITE, *out)]),
    ]
    assert len(layer.inner) == len(expected)
    for node, (name, kernel_name, tensors) in zip(layer.inner, expected):
        (kernel,) = node.inner
        (launch,) = of_type(kernel.events, "launch")
        assert (node.name, node.begin.kind, uses(node.events)) == (name, ATB, tensors)
        assert (kernel.name, kernel.begin.kind) == (kernel_name, ATB_KERNEL)
        assert uses(kernel.events) == tensors
        assert (launch.text, launch.addr) == (kernel_name, stream)
    assert {each.device for each in of_type(records(job), "access")} == {NPU + 1}


def test_more_tensors_than_a_list_holds_within_itself(memtop):
    script = """
    many = [View(x.address + 2 * n, (1,)) for n in range(200)]
    atb.run(Node("Many", many, [out], [kernel]))
    """
    job = memtop.record(LAYER + script, "--ops")
    (operation,) = operators(records(job))
    first = job.told[0][1]
    assert uses(operation.events)[:-1] == [
        (READ, first + 2 * n, 2, "float16[1]") for n in range(200)
    ]


def test_only_the_chosen_steps_and_nothing_without_ops(memtop):
    script = """
    import memtop
    for step in "123":
        memtop.step()
        atb.run(linear._replace(name=step))
    """
    assert names(records(memtop.record(LAYER + script, "--ops", "--steps", 2))) == ["2"]
    assert names(records(memtop.record(LAYER + script))) == []


@pytest.mark.parametrize(
    ("directory", "branch", "is_checked"),
    [
        ("output", "br_release_cann_8.2.RC1_20251226", True),
        ("8.5.0", "", True),
        ("9.2.0", "master", False),
        ("19.1.0", "br_release_cann_8.5.01", False),
    ],
)
def test_tensors_are_read_only_from_checked_releases(memtop, directory, branch, is_checked):
    libraries = memtop.directory / directory / "atb/cxx_abi_1/lib"
    libraries.mkdir(parents=True)
    shutil.copy(SIM / "lib64/libatb.so", libraries)
    (libraries.parents[2] / "version.info").write_text(f"    branch : {branch}\n")
    (memtop.directory / "latest").symlink_to(directory)
    start = "import ctypes, runpy; ctypes.CDLL('latest/atb/cxx_abi_1/lib/libatb.so'); "
    script = memtop.script(f"{LAYER}    atb.run(linear)")
    command = [sys.executable, "-c", f"{start}runpy.run_path('{script}')"]
    job = memtop.record(command, "--ops", env={"LD_LIBRARY_PATH": SIM / "lib64"})
    events = records(job)
    assert [each.text for each in of_type(events, "begin")] == ["LinearOperation", "PpMatMulKernel"]
    assert len(uses(events)) == 6 * is_checked
    assert (BLIND in watches(events)) == ("cannot see the tensors" in job.stderr) != is_checked


@pytest.mark.parametrize("abi", [0, 1])
def test_real_cxx_strings_and_exceptions(memtop, abi):
    library, source = memtop.directory / "libatb.so", Path(__file__).with_name("atb.cc")
    options = ["-shared", "-fPIC", f"-D_GLIBCXX_USE_CXX11_ABI={abi}"]
    subprocess.run(["c++", *options, source, "-o", library], check=True)
    calls = [("Short", "Kernel"), ("Long" * 9, "Throws"), ("After", "Long" * 8), ("x" * 999, "y")]
    script = f"""if True:
        import ctypes
        run = ctypes.CDLL("{library}").run
        for size, names in enumerate({calls}):
            print(run(*map(str.encode, names), ctypes.c_uint64(size)))
    """
    job = memtop.record([sys.executable, "-c", script], "--ops")
    assert job.told == [0, -1, 2, 3]
    found = [(each.name, *(x.name for x in each.inner)) for each in operators(records(job))]
    assert found == [*calls[:3], ("x" * 95, "y")]
