"""Against NVIDIA's own headers and runtime, from PyTorch's wheels, and against PyTorch."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from gpu.simulated import torch_job
from harness import HOOK, ROOT, MiB, device, line_of, needed, stacks

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


@pytest.fixture
def toolkit():
    prefix = Path(needed("MEMTOP_TEST_TORCH_PYTHON")).parents[1]
    (found,) = prefix.glob("lib/python*/site-packages/nvidia/cu1[0-9]")
    return found


def test_signatures_constants_and_layouts_are_the_headers(toolkit):
    command = ["c++", "-std=c++17", "-fsyntax-only", f"-I{toolkit}/include", f"-I{ROOT}/src"]
    subprocess.run([*command, HERE / "abi.cc"], check=True)


def test_no_watched_call_has_a_newer_version_than_the_hook_knows(toolkit):
    rows = re.findall(
        r"(cu\w+), (?:\w*, )?(\d+), cuda_", (ROOT / "src/hook/cuda/calls.h").read_text()
    )
    header = (toolkit / "include/cudaTypedefs.h").read_text()
    (checked,) = re.findall(r"CHECKED_VERSION (\d+)", (ROOT / "src/hook/cuda/abi.h").read_text())
    assert len(rows) > 40
    for name in {name for name, _ in rows}:
        ours = {int(version) for each, version in rows if each == name}
        theirs = {int(version) for version in re.findall(rf"PFN_{name}_v(\d+)\)", header)}
        assert {version for version in theirs if min(ours) <= version <= int(checked)} == ours, name


@pytest.mark.parametrize("runtime", ["libcudart_static.a", "libcudart.so.13"])
def test_nvidias_runtime_looks_everything_up_through_the_hook(memtop, toolkit, runtime):
    program, driver = memtop.directory / "program", memtop.directory / "libcuda.so.1"
    source = (
        b"int cudaGetDeviceCount(int *); int main(void) { int n; return cudaGetDeviceCount(&n); }"
    )
    link = ["-xnone", toolkit / "lib" / runtime, "-ldl", "-lrt", "-pthread", "-lstdc++"]
    subprocess.run(["cc", "-xc", "-", *link, "-o", program], input=source, check=True)
    shared = ["-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,-Bsymbolic"]
    subprocess.run(["cc", *shared, HERE / "witness.c", "-ldl", "-o", driver], check=True)
    env = {"LD_LIBRARY_PATH": f"{memtop.directory}:{toolkit}/lib"}
    bare = memtop.run_bare([program], env=env)
    watched = memtop.record([program], env=env, status=bare.returncode)
    asked = [line.split(",") for line in watched.stdout.splitlines()]
    assert [words[:3] for words in asked] == [
        line.split(",")[:3] for line in bare.stdout.splitlines()
    ]
    assert {words[3] for words in asked} == {str(HOOK)}
    takers = {
        w[0] for w in asked if re.search(r"^cuMem(Host)?Alloc|^cuMemCreate|Array\w*Create", w[0])
    }
    assert len(takers) >= 9
    assert takers <= set(re.findall(r"cu\w+", (ROOT / "src/hook/cuda/calls.h").read_text()))


def test_nvtx_marks_and_ranges(memtop, toolkit):
    mine, theirs = memtop.directory / "libmine.so", memtop.directory / "libnccl.so.2"
    command = [
        "cc",
        "-shared",
        "-fPIC",
        f"-I{toolkit}/include",
        "-xc",
        HERE / "ranges.inc",
        "-o",
        mine,
    ]
    subprocess.run(command, check=True)
    shutil.copy(mine, theirs)
    source = f"import ctypes\nfor path in '{theirs}', '{mine}': tell(ctypes.CDLL(path).ranges())"
    recording = memtop.record(source)
    report = recording.report()
    assert recording.told == [-2, 1]
    spans = {each["name"]: each for each in report["spans"]}
    marks = {each["name"]: each["time_s"] for each in report["marks"]}
    assert set(spans) == {"started", "outer", "registered", "ex", "deep", "step", "step 2 of 3"}
    assert list(marks) == ["only the domain's is open", "wide é中😀", "ex"]
    assert all(each["finished"] for each in report["spans"])
    assert spans["outer"]["end_s"] <= marks["only the domain's is open"]
    assert spans["registered"]["end_s"] >= marks["only the domain's is open"]
    assert [each["step"] for each in report["steps"]] == [1, 2, 3]


def test_backward_is_filed_under_the_line_that_called_it(memtop):
    source = """
        import memtop
        from torch.utils.checkpoint import checkpoint

        def weight(mebibytes, device=0):
            return torch.empty(1024, 256 * mebibytes, device=f"cuda:{device}", requires_grad=True)

        def loss(weight):
            return (torch.empty(8, 1024, device=weight.device) @ weight).sum()

        class Doubled(torch.autograd.Function):
            forward = staticmethod(lambda context, x: x.view_as(x))

            @staticmethod
            def backward(context, gradient):
                kept.append(empty(40 * MiB))
                return gradient

        def train(weight):
            barrier.wait()
            loss(weight).backward()  # on a thread

        kept, barrier = [], threading.Barrier(2)
        first, second, third, fourth, fifth = (weight(size) for size in (10, 12, 14, 16, 18))
        far = weight(22, 1)
        loss(first).backward()  # starts the threads
        with torch.cuda.nvtx.range("iteration 1"), torch.cuda.nvtx.range("backward"):
            loss(second).backward()  # finds them started
        loss(Doubled.apply(third)).backward()  # has Python inside
        checkpoint(loss, fourth, use_reentrant=True).backward()  # has another inside
        thread = threading.Thread(target=train, args=(far,))
        thread.start()
        barrier.wait()
        loss(fifth).backward()  # meanwhile
        thread.join()
        memtop.snapshot("end")
    """
    command = torch_job(memtop, source)
    recording = memtop.record(command)
    report = recording.at("mark:end")

    def lines(frames):
        return [each["line"] for each in frames or [] if each["file"] == str(command[1])]

    def backward_of(mebibytes):
        (found,) = (
            each
            for each in stacks(report, "torch")
            if each["live"] == mebibytes * MiB
            and line_of(command[1], "requires_grad=True") not in lines(each["python"])
        )
        return found

    for size, text in (10, "# starts"), (12, "# finds"), (14, "# has Python"), (18, "# meanwhile"):
        assert lines(backward_of(size)["python"]) == [line_of(command[1], text)]
        assert backward_of(size)["thread_started_by"] is None
    assert lines(backward_of(22)["python"]) == [line_of(command[1], "# on a thread")]
    assert lines(backward_of(40)["thread_started_by"]) == [line_of(command[1], "# has Python")]
    assert lines(backward_of(16)["thread_started_by"]) == [line_of(command[1], "# has another")]
    row = rf"12.0 MiB +1 +torch +job.py:{line_of(command[1], '# finds')} .*> MmBackward0 > aten::mm"
    assert re.search(row, recording.text("--at", "mark:end", "--top", 0))
    assert (len(report["steps"]), [each["name"] for each in report["spans"]]) == (1, ["backward"])


def test_a_forked_worker_that_frees_a_tensor_has_reserved_nothing(memtop):
    source = """
        import memtop
        kept, inherited = empty(64 * MiB), empty(MiB)
        empty(32 * MiB)
        torch.cuda.empty_cache()
        if not os.fork():
            del inherited
            memtop.snapshot("in the child")
            os._exit(0)
        os.wait()
        tell([torch.cuda.memory_allocated(), torch.cuda.memory_reserved()])
    """
    recording = memtop.record(torch_job(memtop, source))
    pool = device(recording.at("mark:in the child"), "cuda:0")["pools"]["torch"]
    assert [[pool["used"], pool["reserved"]]] == recording.told


def test_with_no_pools_the_cache_is_the_drivers_and_the_report_says_why(memtop):
    source = "kept = empty(64 * MiB)\ntell(torch.cuda.memory_reserved())"
    recording = memtop.record(torch_job(memtop, source), "--no-pools")
    card = device(recording.report(), "cuda:0")
    assert (card["pools"], [card["modules"]["PyTorch"]["live"]]) == ({}, recording.told)
    assert "the pool shows as the driver's PyTorch" in " ".join(recording.text().split())
