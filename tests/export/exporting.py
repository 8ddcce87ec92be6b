"""Jobs for the tests of exports, and a way to export them.

The pool adds 32 bytes to a tensor, so sizes are that much short of a round one.
"""

from __future__ import annotations

from pathlib import Path

from harness import Memtop

ENDINGS = ["pickle", "pftrace", "folded", "html", "db", "csv"]

# It tells the simulator's counters at each instant that has a name.
TRAINING = """
    import memtop

    def load_weights():
        return [empty(96 * MiB - 32) for _ in range(4)]  # WEIGHTS

    acl.init()
    buffer = acl.malloc_as("HCCL", 200 * MiB)  # BUFFER
    staging = pinned(8 * MiB)
    weights, other, kept = load_weights(), empty(40 * MiB - 32, device=1), []
    for step in range(1, 4):
        memtop.step()
        with memtop.span("forward"), memtop.label("cache"):
            kept.append(empty(30 * MiB - 32))  # KEPT
            with memtop.span("attention"):
                small = [empty(512 * n) for n in range(1, 20)]
        scratch = empty(step * 300 * MiB)
        del small, scratch
    memtop.step_end()
    memtop.label("late", weights[0])
    memtop.snapshot("full")
    tell(counters())
    empty_cache()
    memtop.mark("emptied")
    tell(counters())
    with memtop.span("failing"):
        try:
            empty(2**40 - 32)  # TOO MUCH
        except OutOfMemoryError:
            tell(mem_get_info())
    del kept[0]
    tell(counters())
    os._exit(0)
"""

# Each is a name that the job gives, and how it reads where control characters are spelled out.
AWKWARD = {
    b"</script></pre><img src=x onerror='document.title=1'>&amp;": None,
    b'=HYPERLINK("x"),a;b@c,size:9': None,
    b"two\nlines\r\tand \\ 7": r"two\nlines\x0d and \ 7",
    b"bad\xff\xfe \xe4\xb8\xad": "bad\ufffd\ufffd \u4e2d",
}
AS_GIVEN = [name.decode("utf-8", "replace") for name in AWKWARD]
AS_PRINTED = [printed or name.decode() for name, printed in AWKWARD.items()]

# Each is a mark, a span, a label, and where Python allows it, a function and its file.
AWKWARD_JOB = f"""
    import memtop

    memtop._text = os.fsencode  # or it would mend what is not UTF-8

    def make():
        return empty(4 * MiB - 32)

    kept = []
    for raw in {list(AWKWARD)}:
        name = os.fsdecode(raw)
        make.__code__ = make.__code__.replace(co_name=name, co_filename="/" + name)
        if sys.version_info >= (3, 11):
            make.__code__ = make.__code__.replace(co_qualname=name)
        memtop.mark(name)
        with memtop.span(name), memtop.label(name):
            kept.append(make())
    os._exit(0)
"""

OPERATORS = """
    set_device(0)
    x, y, workspace = empty(2 * MiB - 32), empty(2 * MiB - 32), empty(2 * MiB - 32)
    half, out = atb.View(x.address + 512, (4, 8)), atb.View(y.address, (4, 2), "float32")
    kernel = atb.Node("MatMulKernel", [half], [out])
    for _ in range(2):
        atb.run(atb.Node("Linear", [half], [out], [kernel]), workspace)
    tell([x.address, y.address])
"""


def export(memtop: Memtop, ending: str, *args: object) -> tuple[Path, list[str]]:
    """A new file with that ending, and the notes on stderr."""
    count = len(list(memtop.directory.glob("memscope_dump_*")))
    path = memtop.directory / f"memscope_dump_{count}.{ending}"
    result = memtop.run("export", "-q", "-o", path, *args)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    lines = result.stderr.splitlines()
    assert all(line.startswith("memtop: Note: ") for line in lines)
    return path, [line.partition("Note: ")[2] for line in lines]


def exported(memtop: Memtop, ending: str, *args: object) -> Path:
    return export(memtop, ending, *args)[0]
