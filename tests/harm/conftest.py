"""Every promise holds under --heap too, so each test here runs in its two modes as well."""

import os

import pytest

HEAP_MODES = [
    pytest.param(mode, marks=pytest.mark.slow("heap"), id=f"heap_{mode}")
    for mode in ("sampled", "all")
]


@pytest.fixture(params=[pytest.param(None, id="plain"), *HEAP_MODES])
def memtop(memtop, request):
    """The usual one, which adds the mode to every `memtop run`."""
    arguments = memtop._arguments

    def with_mode(args, options):
        if request.param and args[:1] == ("run",):
            args = ("run", f"--heap={request.param}", *args[1:])
        return arguments(args, options)

    memtop._arguments = with_mode
    return memtop


def pytest_collection_modifyitems(items):
    """What is slow already runs under --heap only if MEMTOP_TEST_EVERY_HEAP is set."""

    def is_slow_twice(item):
        reasons = {mark.args for mark in item.iter_markers("slow")}
        return ("heap",) in reasons and len(reasons) > 1

    if not os.environ.get("MEMTOP_TEST_EVERY_HEAP"):
        items[:] = [item for item in items if not is_slow_twice(item)]
