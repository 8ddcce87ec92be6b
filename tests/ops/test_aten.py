"""ATen's operators on the real PyTorch. What is expected is what its tensors say of themselves."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import real_npu
import simulated
from harness import HOOK, line_of, needed
from op_records import (
    BLIND,
    BOTH,
    CUDA,
    ESCAPE,
    FAILURE,
    FORK,
    HOST,
    NPU,
    OFF,
    ON,
    READ,
    WRITE,
    by_mark,
    names,
    of_type,
    operators,
    records,
    uses,
    watches,
)

slow = pytest.mark.slow
NPUS = [f"npu {each}" for each in os.environ.get(real_npu.VARIABLE, "none").split()]

PRELUDE = """
    import contextlib, json, os, sys, threading, memtop, torch

    def tell(value):
        os.write(1, json.dumps(value).encode() + b"\\n")

    def facts(x):
        span = 1 + sum((size - 1) * stride for size, stride in zip(x.shape, x.stride()))
        shape = ",".join(map(str, x.shape))
        return x.data_ptr(), span * x.element_size(), f"{str(x.dtype)[6:]}[{shape}]"

    @contextlib.contextmanager
    def case(name):
        memtop.mark(name)
        yield
        memtop.mark("between")
"""


def job_on(memtop, where, source):
    source = f"{PRELUDE}\n    DEVICE = {where.split()[0]!r}{source}"
    if where == "cuda":
        return simulated.torch_job(memtop, source)
    if where != "cpu":
        return real_npu.job_for(memtop, where.split()[1], source)
    return [needed("MEMTOP_TEST_TORCH_PYTHON"), memtop.script(source)]


OPERATORS = """
    def expect(name, function, *roles):
        "A role is flags and a tensor, or None for the result."
        with case(name):
            result = function()
        tell([name, [[flags, *facts(result if x is None else x)] for flags, x in roles]])

    def new(*shape, dtype=torch.float32):
        return torch.empty(shape, dtype=dtype, device=DEVICE)

    a, b, c, out = new(4, 8), new(8, 16), new(4, 8), new(4, 8)
    part, deep = a[1:3, 2:5], new(2, 1, 3, 1, 2, 2, dtype=torch.bfloat16)
    R, W, RW = 1, 2, 3
    expect("aten::mm", lambda: torch.mm(a, b), (R, a), (R, b), (W, None))
    expect("aten::mul_", lambda: a.mul_(c), (RW, a), (R, c))
    expect("aten::add", lambda: torch.add(a, c, out=out), (R, a), (R, c), (W, out))
    expect("aten::copy_", lambda: out.copy_(a), (W, out), (R, a))
    expect("aten::cat", lambda: torch.cat([a, c]), (R, a), (R, c), (W, None))
    expect("aten::abs", lambda: deep.abs(), (R, deep), (W, None))
    expect("aten::zeros_like", lambda: torch.zeros_like(a), (W, None))
    expect("aten::empty", lambda: new(5))
    expect("aten::empty_like", lambda: torch.empty_like(a))
    expect("aten::t", lambda: a.t())
    expect("aten::reshape", lambda: a.reshape(32))
    expect("aten::to", lambda: a.to(DEVICE))
    expect("aten::dropout", lambda: torch.dropout(a, 0.5, False), (R, a))
    if DEVICE == "cpu":
        expect("aten::neg", lambda: -part, (R, part), (W, None))
        expect("aten::contiguous", lambda: part.contiguous(), (R, part), (W, None))
        expect("aten::_foreach_neg_", lambda: torch._foreach_neg_([a, c]), (RW, a), (RW, c))

    with case("linear"):
        result = torch.nn.functional.linear(a.view(2, 2, 8), c)
    weight = new(8, 16).requires_grad_()
    loss = torch.mm(a, weight)
    seed = torch.ones_like(loss)
    with case("backward"):
        loss.backward(seed)
    with case("thread"):
        thread = threading.Thread(target=a.abs_)
        thread.start()
        thread.join()
    kept = facts(a), facts(result), facts(weight.grad), thread.native_id, os.getpid()
    with case("free"):
        del out  # here
    with case("failure"), contextlib.suppress(RuntimeError):
        a.view(5)
    if DEVICE != "cpu":
        getattr(torch, DEVICE).synchronize()
    tell(kept)
"""


@slow
@pytest.mark.parametrize("where", ["cpu", "cuda", *NPUS])
def test_operators_and_their_tensors(memtop, where):
    command = job_on(memtop, where, OPERATORS)
    job = memtop.record(command, "--ops")
    *expected, (a, result, gradient, thread, main) = job.told
    events = records(job)
    parts = by_mark(events)
    device = {"cpu": HOST, "npu": NPU, "cuda": CUDA}[where.split()[0]]
    assert len(expected) >= 13
    for name, accesses in expected:
        assert (names(parts[name]), uses(parts[name])) == ([name], list(map(tuple, accesses)))
        assert {each.device for each in of_type(parts[name], "access")} == {device}
    assert operators(parts["aten::mm"])[0].begin.line == line_of(command[1], "torch.mm(a, b)")
    assert uses(parts["linear"])[-1] == (WRITE, *result)

    (product,) = (each for each in operators(parts["backward"]) if each.name == "aten::mm")
    assert uses(product.events)[-1] == (WRITE, *gradient)
    assert (product.begin.tid == main) == (where == "cpu")
    (in_thread,) = operators(parts["thread"])
    assert (in_thread.begin.tid, uses(in_thread.events)) == (thread, [(BOTH, *a)])
    assert [each.line for each in of_type(parts["free"], "free")] == [line_of(command[1], "# here")]
    assert watches(parts["failure"]) == [FAILURE]
    if device == NPU:
        assert [each.text for each in of_type(events, "launch")] == ["MatMulV2"] * 4


UNSEEN = """
    import ctypes, io
    x = torch.ones(6)
    caster = ctypes.PyDLL(None)["_ZN8pybind116detail11type_casterIN2at6TensorEvE4loadENS_6handleEb"]
    singleton = ctypes.CDLL("libc10.so")._ZN3c1019UndefinedTensorImpl10_singletonE
    undefined = ctypes.pointer(ctypes.cast(singleton, ctypes.c_void_p))
    handle = ctypes.pointer(ctypes.c_void_p(x._cdata))
    for name, function in {
        "data_ptr": x.data_ptr, "numpy": x.numpy, "tolist": x.tolist, "dlpack": x.__dlpack__,
        "array": x.__array__, "save": lambda: torch.save(x, io.BytesIO()),
        "extension": lambda: caster(undefined, ctypes.py_object(x), False),
        "aoti": lambda: ctypes.CDLL(None).aoti_torch_get_data_ptr(handle, ctypes.c_buffer(8)),
        "label": lambda: memtop.label("weights", x),
        "pytorch's own": lambda: torch._C._functorch.is_functorch_wrapped_tensor(x),
    }.items():
        with case(name):
            function()
    with case("random state"):
        state = torch.get_rng_state()
        torch.set_rng_state(state)
    sparse = x.to_sparse()
    with case("sparse"):
        sparse.sum()

    compiled = torch.compile(lambda x: x.sin().cos() * x * 2, backend="aot_eager")
    leaf = torch.ones(6, requires_grad=True)
    compiled(leaf).sum().backward()
    with case("compiled"):
        y = compiled(leaf)
    with case("its backward"):
        y.backward(x)

    with case("inductor's buffer"):
        buffer = torch._C._dynamo.guards._empty_strided_cpu((2,), (1,), torch.float32)

    library = torch.library.Library("mine", "DEF")
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: x + x, "CPU")
    with case("custom"):
        torch.ops.mine.twice(x)
    with case("plain"):
        x.exp()
    tell(facts(x))
    memtop.mark("uncaught")
    raise KeyError
"""


@slow
@pytest.mark.parametrize("where", ["cpu", NPUS[-1]], ids=["newest", "oldest"])
def test_what_cannot_be_seen_is_said(memtop, where):
    job = memtop.record(job_on(memtop, where, UNSEEN), "--ops", status=1)
    (x,), parts = job.told, by_mark(records(job))
    for name in "data_ptr", "numpy", "tolist", "dlpack", "array", "save", "extension", "aoti":
        assert (ESCAPE, *x) in uses(parts[name]), name
    assert uses(parts["label"]) == uses(parts["pytorch's own"]) == []
    (state,) = of_type(parts["random state"], "alloc")
    assert [each[:2] for each in uses(parts["random state"])] == [(ESCAPE, state.addr)] * 2
    assert BLIND in watches(parts["sparse"])
    for name in "compiled", "its backward":
        told = [each.text or each.kind for each in parts[name] if each.type in ("begin", "watch")]
        inside = told[told.index(BLIND) : len(told) - told[::-1].index(BLIND)]
        assert inside.count("aten::mul") == told.count("aten::mul") > 0
        kinds = [each.kind if each.type == "watch" else each.type for each in parts[name]]
        inside = kinds[kinds.index(BLIND) : len(kinds) - kinds[::-1].index(BLIND)]
        assert {before for before, each in zip(inside, inside[1:]) if each == "free"} == {BLIND}
    assert [each.type for each in parts["inductor's buffer"]] == ["alloc", "watch"]
    (custom,) = operators(parts["custom"])
    assert (custom.name, [each.name for each in custom.inner]) == ("mine::twice", ["aten::add"])
    assert (READ, *x) in uses(custom.events)
    assert watches(parts["plain"]) == []
    assert watches(parts["uncaught"]) == [FAILURE]


TRAINING = """
    import hashlib, sitecustomize
    from torch._dynamo.utils import counters

    torch.manual_seed(0)
    torch.set_num_threads(1)
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    optimizer = torch.optim.AdamW(layer.parameters())
    x = torch.randn(2, 5, 16)
    with case("training"):
        for _ in range(2):
            layer(x).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
    layer.eval()
    with torch.no_grad(), torch.profiler.profile(record_shapes=True) as profile:
        y = layer(x)

    graphs = []
    def backend(graph, inputs):
        graphs.append(graph.code)
        return graph

    @torch.compile(backend=backend)
    def function(x):
        y = x.relu() + 1
        return y * 2 if y.sum().item() > 0 else y

    z = [function(each) for each in (y, y, y[:1])]
    tell({
        "digest": hashlib.sha256(b"".join(each.numpy().tobytes() for each in [y, *z])).hexdigest(),
        "profile": [[each.name, each.input_shapes] for each in profile.events()],
        "graphs": graphs,
        "dynamo": dict(counters["stats"]),
        "sitecustomize": sitecustomize.OWNER,
    })
"""


@slow
def test_the_job_does_just_what_it_did(memtop):
    command = job_on(memtop, "cpu", TRAINING)
    (memtop.directory / "site").mkdir()
    (memtop.directory / "site/sitecustomize.py").write_text("OWNER = 'the job'")
    memtop.env["PYTHONPATH"] += f":{memtop.directory / 'site'}"
    plain, watched = memtop.record(command), memtop.record(command, "--ops")
    assert watched.told == plain.told
    (facts,) = plain.told
    assert facts["sitecustomize"] == "the job" and len(facts["graphs"]) >= 2
    assert "aten::_transformer_encoder_layer_fwd" in dict(facts["profile"])  # the fast path

    def blocks(job):
        part = by_mark(records(job))["training"]
        sizes = {}
        for each in (each for each in part if each.type in ("alloc", "free")):
            sizes[each.addr] = each.size if each.type == "alloc" else sizes.get(each.addr)
            yield each.type, sizes[each.addr]

    assert list(blocks(watched)) == list(blocks(plain)) != []
    assert {each.type for each in records(plain)} == {"alloc", "free", "mark"}
    assert not any(each.line for each in of_type(records(plain), "free"))


AGAINST_A_MODE = """
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    class Mode(TorchDispatchMode):
        "Marks the blocks of each operator that computes, as it ends."
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            result = function(*arguments, **options or {})
            is_inert = any(word in str(function) for word in ("empty", "_like", "view"))
            if not function.is_view and not is_inert:
                for x in tree_leaves([arguments, options, result]):
                    if isinstance(x, torch.Tensor) and x.numel():
                        memtop.mark(str(x.untyped_storage().data_ptr()))
            return result

    model = torch.nn.Sequential(
        torch.nn.Embedding(50, 16), torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True),
        torch.nn.Conv1d(5, 4, 3), torch.nn.BatchNorm1d(4), torch.nn.LSTM(14, 8),
    )
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
    with Mode():
        y = model(torch.randint(50, (3, 5)))[0]
        torch.nn.functional.cross_entropy(y.flatten(1), torch.arange(3)).backward()
        optimizer.step()
"""


@slow
def test_every_block_that_a_dispatch_mode_sees_used_was_accessed(memtop):
    job = memtop.record(job_on(memtop, "cpu", AGAINST_A_MODE), "--ops")
    sizes, used, checked = {}, set(), 0
    for event in records(job):
        if event.type == "alloc":
            sizes[event.addr] = event.size
        elif event.type == "free":
            sizes.pop(event.addr, None)
            used.discard(event.addr)
        elif event.type == "access" and event.flags & BOTH:
            used.update(start for start, size in sizes.items() if 0 <= event.addr - start < size)
        elif event.type == "mark" and int(event.text) in sizes:
            assert int(event.text) in used
            checked += 1
    assert checked > 500


CONFINED = """
    import multiprocessing
    x = torch.ones(3)

    def in_child():
        x.tan()

    def main():
        for step, function in enumerate([x.sin, x.cos, x.exp, x.log], 1):
            memtop.step()
            function()
            if step == 3:
                memtop.pause()
                x.abs()
                memtop.resume()
                child = multiprocessing.get_context("fork").Process(target=in_child)
                child.start()
                child.join()
                tell(child.pid)
                os.read(0, 1)
                x.sqrt()

    main()
"""


@slow
def test_steps_and_pauses_confine_it_and_a_forked_child_goes_on(memtop):
    path = memtop.directory / "confined.memtop"
    job = memtop.start(job_on(memtop, "cpu", CONFINED), "--ops", "--steps", "2-3", "-o", path)
    child = job.hear()
    assert memtop.run("ctl", "job.py", "pause").returncode == 0
    assert job.finish() == 0
    events = records(path)
    own = [each for each in events if each.pid != child and each.type in ("begin", "watch")]
    told = [each.text or each.kind for each in own]
    assert told[told.index(ON) :] == [ON, "aten::cos", "aten::exp", OFF, ON, FORK, OFF]
    in_child = [each for each in events if each.pid == child]
    assert (watches(in_child)[-1], names(in_child)) == (ON, ["aten::tan"])


@slow
def test_a_spawned_child_is_watched_too(memtop):
    inner = "import os, torch; torch.ones(2); print(os.getpid())"
    outer = (
        f"import subprocess; subprocess.run({[needed('MEMTOP_TEST_TORCH_PYTHON'), '-c', inner]})"
    )
    job = memtop.record(outer, "--ops")
    assert [(x.pid, x.text) for x in of_type(records(job), "begin")] == [(*job.told, "aten::ones")]


LINKED = """
    #include <stdint.h>
    int aoti_torch_empty_strided(int64_t, int64_t *, int64_t *, int, int, int, void **);
    int aoti_torch_zero_(void *);
    int main(void)
    {
        int64_t size = 5, stride = 1;
        void *x;
        return aoti_torch_empty_strided(1, &size, &stride, 6, 0, 0, &x) || aoti_torch_zero_(x);
    }
"""


@slow
def test_a_program_that_links_libtorch(memtop):
    home = Path(needed("MEMTOP_TEST_TORCH_PYTHON")).parents[1]
    (library,) = home.glob("lib/*/site-packages/torch/lib/libtorch_cpu.so")
    program, path = memtop.directory / "program", f"-Wl,-rpath,{library.parent}"
    subprocess.run(
        ["cc", "-Wl,--no-as-needed", library, path, "-o", program, "-xc", "-"],
        input=LINKED,
        text=True,
        check=True,
    )
    events = records(memtop.record([program], "--ops"))
    (block,) = of_type(events, "alloc")
    assert (names(events)[-1], uses(events)) == (
        "aten::zero_",
        [(WRITE, block.addr, 20, "float32[5]")],
    )


def test_an_unknown_pytorch_is_left_alone(memtop):
    library = memtop.directory / "libtorch_cpu.so"
    subprocess.run(
        ["cc", "-shared", "-Wl,-soname,libtorch_cpu.so", "-o", library, "-xc", os.devnull],
        check=True,
    )
    script = f"import ctypes; ctypes.CDLL('{library}'); ctypes.CDLL(None)._ZN3c1011initLoggingEv()"
    job = memtop.record([sys.executable, "-c", script], "--ops")
    assert "--ops cannot see this PyTorch's operators" in job.stderr
    assert watches(records(job)) == []


@slow
@real_npu.RELEASES
def test_no_framework_takes_one_of_our_names_for_a_function_that_is_there(release):
    """A weak import would find the hook's. A dlsym() on the vendor's own handle would not."""

    def symbols(kinds, *files):
        lines = subprocess.check_output(["nm", "--dynamic", *files], text=True).splitlines()
        return {words[-1] for words in map(str.split, lines) if words[1:] and words[-2] in kinds}

    home = Path(real_npu.environment(release)["ASCEND_HOME_PATH"]).parent
    libraries = list(home.glob("lib/*/site-packages/torch*/lib/libtorch*.so"))
    hook = HOOK.with_name(f"ops-{HOOK.name}")
    weak = symbols("wv", "--undefined-only", *libraries)
    assert "__gmon_start__" in weak and weak & symbols("T", hook) <= {"pthread_create"}


@pytest.mark.slow
def test_compiled_code_hides_its_buffers_under_cuda_malloc_async_too(memtop):
    source = """
        class CompiledFunction(torch.autograd.Function):  # as AOTAutograd names its own
            @staticmethod
            def forward(context):
                tell(empty(MiB).data_ptr())

        CompiledFunction.apply()
    """
    command = simulated.torch_job(memtop, source, PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync")
    job = memtop.record(command, "--ops")
    events = records(job)
    (free,) = (each for each in of_type(events, "free") if each.addr == job.told[0])
    assert watches([events[events.index(free) - 1]]) == [BLIND]
