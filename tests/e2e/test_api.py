"""`import memtop` and <memtop.h>."""

import json
import re
import subprocess
import sys

import pytest
from books import check_ledger, check_stacks
from harness import ROOT, GiB, MiB, device, line_of, needed, stacks

SOURCE = ROOT / "tests/e2e/api_job.c"
STRICT = ["-g", "-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{ROOT}/include"]


def by_labels(report, source="pta"):
    return {tuple(stack["labels"]): stack["live"] for stack in stacks(report, source)}


@pytest.mark.parametrize(
    "compiler",
    [["cc", "-std=c99"], ["cc", "-O2", "-fno-pie", "-no-pie"], ["c++", "-O2", "-x", "c++"]],
    ids=" ".join,
)
def test_the_header_needs_nothing_linked_and_does_nothing_by_itself(memtop, compiler):
    program = memtop.directory / "api_job"
    subprocess.run([*compiler, *STRICT, SOURCE, "-o", program], check=True)
    assert memtop.run_bare([program]).stdout == "0 1\n"
    job = memtop.record([program])
    assert job.stdout == "1 1\n"
    full = job.at("mark:full")
    check_stacks(full)
    assert [(stack["labels"], stack["live"]) for stack in stacks(full, "custom")] == [
        (["arena", "index"], 1000),
        (["arena", "largest"], 300),
        (["arena"], 200),
        (["arena"], 7),
    ]
    host = device(full, "host")
    assert host["owners"] == {"index": 1000, "largest": 300, "arena": 207}
    assert (host["pools"]["custom"]["used"], host["pools"]["custom"]["reserved"]) == (1507, MiB)
    first, *_, paused = stacks(full, "custom")
    assert first["native"][0]["function"] == first["site"]["function"] == "main"
    assert first["site"]["line"] == line_of(SOURCE, "the first block") and not paused["native"]
    assert [step["host"]["growth"] for step in full["steps"][:2]] == [100, 200]
    assert [(span["name"], span["host"]["growth"]) for span in full["spans"]] == [("setup", 1000)]
    assert device(job.at("mark:empty"), "host")["pools"]["custom"]["used"] == 0


EVERYTHING = """
    import asyncio, memtop

    @memtop.span
    def plain(value): return value
    @memtop.span("stream")
    def generator(): yield (yield 1)
    @memtop.span("request")
    async def coroutine(): await asyncio.sleep(0); return 3

    stream = generator()
    with memtop.span("all"), memtop.label("x"):
        memtop.step(), memtop.mark("a\\0b\\udcff"), memtop.snapshot()
        memtop.pause(), memtop.resume()
        results = [plain(value=5), next(stream), stream.send(2), asyncio.run(coroutine())]
    memtop.Pool("p").free(1)
    tell([memtop.is_watching(), plain.__name__, memtop.label("x", 7), *results])
    os._exit(0)
"""


def test_the_module_is_there_for_every_python(memtop, python):
    job = memtop.record([python, memtop.script(EVERYTHING)])
    assert job.told == [[True, "plain", 7, 5, 1, 2, 3]]
    report = job.report()
    spans = [(span["name"], span["finished"]) for span in report["spans"]]
    assert spans == [("all", True), ("plain", True), ("stream", False), ("request", True)]
    assert [mark["kind"] for mark in report["marks"]] == ["mark", "snapshot", "pause", "resume"]
    assert report["marks"][0]["name"] == "a\\0b\\udcff"


@pytest.mark.slow
def test_installed_by_pip_it_does_nothing_outside_memtop(memtop):
    source, target = memtop.directory / "source", memtop.directory / "installed"
    subprocess.run(["cp", "-r", ROOT / "python", source], check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "-t", target, source], check=True)
    variables = {"PYTHONPATH": f"{memtop.env['PYTHONPATH']}:{target}"}
    result = memtop.run_bare(EVERYTHING, env=variables)
    assert (json.loads(result.stdout), result.stderr) == ([False, "plain", 7, 5, 1, 2, 3], "")
    assert memtop.record(EVERYTHING, env=variables).told[0][0]


def test_the_users_own_path_comes_first(memtop):
    (memtop.directory / "memtop.py").write_text("OWN = True")
    path = f"{memtop.env['PYTHONPATH']}:{memtop.directory}"
    job = memtop.record(
        [sys.executable, "-P", "-c", "from memtop import OWN"], env={"PYTHONPATH": path}
    )
    assert "exited with 0" in job.stderr


@pytest.mark.parametrize("options", [[], ["--stacks", "none"]], ids=repr)
def test_labels_nest_and_keep_to_their_thread(memtop, options):
    job = memtop.record(
        """
        import memtop
        kept = {}
        def keep(name, size): kept[name] = empty(size * MiB - 512)
        with memtop.label("model"):
            keep("outer", 10)
            memtop.label("layer")(keep)("inner", 20)
            thread = threading.Thread(target=keep, args=("thread", 40))
            thread.start(), thread.join()
            try:
                with memtop.label("failing"):
                    raise KeyError
            except KeyError:
                keep("relabelled", 80)
        for _ in range(3):
            memtop.label("cache", [kept["relabelled"]])
        os._exit(0)
        """,
        *options,
    )
    for report in job.at("exit"), job.at("peak"):
        expected = {("model",): 10, ("model", "layer"): 20, (): 40, ("model", "cache"): 80}
        assert by_labels(report) == {labels: size * MiB for labels, size in expected.items()}
        owners = {"cache": 80 * MiB, "other": 40 * MiB, "layer": 20 * MiB, "model": 10 * MiB}
        assert device(report)["owners"] == owners
        files = {frame["file"] for stack in report["stacks"] for frame in stack["python"]}
        assert not any(file.endswith("memtop/__init__.py") for file in files)


def test_labelling_what_is_no_tensor_says_so(memtop):
    job = memtop.record("import memtop; memtop.label('x', 1.5)", status=1)
    assert "takes a tensor, a module, an address" in job.stderr


def test_a_custom_pool_on_the_drivers_memory_and_inside_a_tensor(memtop):
    job = memtop.start("""
        import memtop
        own, paged = memtop.Pool("own"), memtop.Pool("paged")
        slab, tensor = acl.malloc_aligned(GiB, 1), empty(2 * GiB, 1)
        own.reserve(slab, GiB), own.alloc(slab, 100 * MiB), own.alloc(slab + 512 * MiB, MiB)
        paged.reserve(tensor.address, 2 * GiB), paged.alloc(tensor.address, 300 * MiB)
        pause(counters())
        own.free(slab), paged.release(tensor.address)
        pause(counters())
        own.release(slab), acl.free(slab)
        pause(counters())
    """)
    for expected in (101, 1024, 300, 2048), (1, 1024, 0, 0), (0, 0, 0, 0):
        counters = job.hear()
        report = memtop.report("job.py", "--top", 0)
        figures = device(report, "npu:1")
        check_ledger(figures), check_stacks(report)
        pools = figures["pools"]
        seen = [
            pools[name][key] for name in ("custom", "custom_nested") for key in ("used", "reserved")
        ]
        assert seen == [size * MiB for size in expected]
        assert figures["driver"]["live"] == counters["driver"]["1"]["live"]
        assert pools["pta"]["used"] == counters["pool"]["1"]["used"]
        assert figures["unbacked"] == 0 and pools["custom_nested"]["nested"]
        job.resume()


def test_a_snapshot_asks_the_device_afresh(memtop):
    job = memtop.record("""
        import memtop
        kept = empty(GiB)
        hide(3 * GiB)
        memtop.snapshot("hidden")
        unhide(3 * GiB), empty(2 * GiB)
    """)
    assert device(job.at("mark:hidden"))["unexplained"] == 3 * GiB


def test_a_job_that_starts_paused_can_resume_itself(memtop):
    job = memtop.record(
        """
        import memtop
        before = empty(GiB)
        memtop.resume()
        during = empty(2 * GiB)
        memtop.pause()
        after = empty(4 * GiB)
        os._exit(0)
        """,
        "--paused",
    )
    held = [(stack["live"] // GiB, bool(stack["python"])) for stack in stacks(job.at("exit"))]
    assert held == [(5, False), (2, True)]


def test_spans_are_saved_when_the_job_is_killed(memtop):
    job = memtop.record(
        """
        import memtop
        with memtop.span("load"):
            kept = empty(GiB - 512)
        with memtop.span("run"):
            more = empty(2 * GiB - 512)
            os.kill(os.getpid(), signal.SIGKILL)
        """,
        status=137,
    )
    spans = [(s["name"], s["finished"], s["accelerators"]["peak"]) for s in job.report()["spans"]]
    assert spans == [("load", True, GiB), ("run", False, 3 * GiB)]


def test_a_label_on_a_function_that_is_suspended_names_only_what_it_allocates(memtop, python):
    script = memtop.script("""
        import asyncio, inspect, memtop
        kept = []
        def keep(size): kept.append(empty(size * MiB - 512))

        @memtop.label("generator")
        def generator():
            try:
                keep(10); yield
            finally:
                keep(20)
        @memtop.label("coroutine")
        async def coroutine():
            keep(40); await asyncio.sleep(0); keep(80)
        @memtop.span("stream")
        @memtop.label("stream")
        async def stream():
            try:
                keep(160); await asyncio.sleep(0)
                tell((yield 1))
                yield 2
            finally:
                await asyncio.sleep(0); keep(320)
        @memtop.label("endless")
        async def endless():
            try:
                yield
            finally:
                await asyncio.sleep(0)
        async def bystander(): keep(12)
        async def main():
            await asyncio.gather(coroutine(), bystander())
            running = stream()
            tell(await running.__anext__()), keep(14), tell(await running.asend("sent"))
            await running.aclose()
            kept.append(endless())
            await kept[-1].__anext__()

        running = generator()
        next(running), keep(16), running.close()
        asyncio.run(main())
        tell(inspect.isasyncgenfunction(stream))
        os._exit(0)
    """)
    job = memtop.record([python, script])
    assert job.told == [1, "sent", 2, True] and "Traceback" not in job.stderr
    report = job.at("exit")
    owners = {"generator": 30, "coroutine": 120, "stream": 480, "other": 42}
    assert device(report)["owners"] == {name: size * MiB for name, size in owners.items()}
    assert [span["accelerators"]["growth"] for span in report["spans"]] == [494 * MiB]


def test_the_module_changes_nothing_that_the_job_can_see(memtop):
    job = memtop.record("""
        import memtop, pickle, weakref
        class Thing: pass
        @memtop.label("x")
        def things():
            yield Thing()
        @memtop.span
        def plain(): pass

        running = things()
        state = {"lr": 0.1, "name": "adam", "state": [empty(GiB - 512)]}
        tell([
            weakref.ref(next(running))() is None,
            memtop.label("absent", None) is None,
            memtop.label("state", state) is state,
            pickle.loads(pickle.dumps(plain)) is plain,
        ])
        os._exit(0)
    """)
    assert job.told == [[True] * 4]
    assert device(job.at("exit"))["owners"] == {"state": GiB}


COMPILED = """
import json, torch, memtop

def bare(x): return x.sin() + 1
def inside(x):
    with memtop.label("kv"), memtop.span("s"):
        y = x.sin()
    return y + 1
def after(x): return memtop.label("kv", x.sin()) + 1
def marked(x):
    y = x.sin()
    memtop.mark("m"), memtop.step()
    return y + 1
ready = memtop.label("kv")
def prepared(x):
    with ready:
        return x.sin() + 1
def broken(x):
    with memtop.span("s"):
        y = x.sin() + 1
        torch._dynamo.graph_break()
        return y.sin() + 1

def graphs_of(function, **options):
    graphs = []
    def backend(graph, inputs):
        graphs.append(len(graph.graph.nodes))
        return graph.forward
    with memtop.span("around"):
        torch.compile(function, backend=backend, **options)(torch.ones(2))
    return graphs

made = [eval(f"lambda x: x.sin() + {i}") for i in range(10)]  # more than one code may recompile
whole = [bare, inside, after, marked, prepared, *map(memtop.span("s"), made)]
print(json.dumps([[graphs_of(each, fullgraph=True) for each in whole], graphs_of(broken)]))
"""


@pytest.mark.slow
def test_torch_compile_makes_the_same_graphs_with_the_calls_as_without(memtop):
    script = memtop.directory / "compiled.py"
    script.write_text(COMPILED)
    job = memtop.record([needed("MEMTOP_TEST_TORCH_PYTHON"), script], timeout=300)
    whole, broken = json.loads(job.stdout)
    (bare,) = whole[0]
    assert (whole, broken) == ([[bare]] * 15, [bare, bare]) and "Dynamo" not in job.stderr
    assert [span["name"] for span in job.report()["spans"]] == ["around"] * 16


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_header_takes_memory_that_was_never_written_with_no_warning(memtop, level):
    source = memtop.directory / "fresh.c"
    source.write_text("""
        #include <stdlib.h>
        #include <memtop.h>
        void reserve(void) { memtop_pool_reserve(malloc(8), 8); }
        void release(void) { memtop_pool_release(malloc(8)); }
        void hand_out(void) { memtop_pool_alloc("pool", malloc(8), 8); }
        void take_back(void) { memtop_pool_free(malloc(8)); }
        void name(void) { memtop_label_block("name", malloc(8)); }
    """)
    subprocess.run(["cc", level, *STRICT, "-c", source, "-o", source.with_suffix(".o")], check=True)


@pytest.mark.parametrize("ending", ["pass", "memtop.step_end(); kept.clear()"])
def test_the_last_step_leaves_out_what_follows_the_loop(memtop, ending):
    job = memtop.record(f"""
        import memtop
        kept = []
        for _ in range(3):
            memtop.step()
            kept.append(empty(GiB - 512))
        {ending}
    """)
    assert [step["accelerators"]["growth"] for step in job.report()["steps"]] == [GiB] * 3
    assert device(job.at("step:3"))["pools"]["pta"]["used"] == 3 * GiB


def test_the_text_report_has_a_row_for_each_name_of_span_and_lists_the_marks(memtop):
    text = memtop.record("""
        import memtop
        kept = []
        for _ in range(30):
            with memtop.span("forward"):
                kept.append(empty(100 * MiB - 512))
            memtop.mark("tick")
        memtop.snapshot("trained")
        with memtop.span("save"):
            kept.pop()
    """).text()
    assert re.search(r" 2\.9 GiB +\+2\.9 GiB  forward x30\n.* -100(\.0)? MiB  save\n", text)
    assert re.search(r"Marks, for --at mark:NAME:\n.*  tick\n.*  trained\n", text)
