"""What the tests of --heap share."""

from __future__ import annotations

import sys
from collections import Counter
from typing import Any

from harness import BUILD, ROOT, device, wait_for

sys.path += [str(ROOT / "tests" / folder) for folder in ("harm", "answers")]

from compare import Terminal as Terminal  # noqa: E402
from compare import check_stacks as check_stacks  # noqa: E402
from compare import slow as slow  # noqa: E402
from compare import system_library  # noqa: E402

HEAP_JOB = BUILD / "tests/heap/heap_job"
SAMPLE_BYTES = 1 << 19
SONAMES = {
    "jemalloc": "libjemalloc.so.2",
    "tcmalloc": "libtcmalloc_minimal.so.4",
    "mimalloc": "libmimalloc.so.2",
}
ALLOCATORS = ["glibc", *SONAMES]
MODES = ["--heap=all", "--heap=sampled"]

# For a Python job.
LIBC = """
    import ctypes, mmap
    libc = ctypes.CDLL(None)
    libc.malloc.restype = libc.syscall.restype = ctypes.c_void_p
    libc.free.argtypes = [ctypes.c_void_p]

    def written(size):
        return ctypes.memset(libc.malloc(size), 1, size)
"""


def preloaded(allocator: str) -> dict[str, str]:
    return {"LD_PRELOAD": system_library(SONAMES[allocator])} if allocator in SONAMES else {}


def beneath(report: Any, function: str, source: str = "heap") -> Counter[str]:
    """The figures of all stacks that have that C or Python function."""
    total: Counter[str] = Counter()
    for stack in report["stacks"]:
        names = [frame["function"] for frame in stack["native"] + stack["python"]]
        if stack["source"] == source and function in names:
            total.update({field: stack[field] for field in ("allocs", "frees", "live", "blocks")})
    return total


def surveyed(memtop: Any, condition: Any = lambda parts: True) -> Any:
    """The host of a job that is paused, once the parts of its RSS meet the condition."""
    seen = []

    def look() -> Any:
        host = device(memtop.report("job.py"), "host")
        seen[:] = [host["resident"]]
        return (
            host["resident"]
            and abs(seen[0]["unsurveyed"]) < 1 << 20
            and condition(seen[0])
            and host
        )

    try:
        return wait_for(look)
    finally:
        print(seen)
