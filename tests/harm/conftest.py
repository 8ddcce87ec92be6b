"""Every promise holds under --heap too, so each test here runs in its two modes as well."""

import os
import re

import pytest

OTHER_PYTHONS = re.compile(r"py3\.(9|10|11|13|14)\]")  # than 3.8, 3.12 and free-threaded 3.14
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
    """Under --heap, slow tests and most Pythons run only if MEMTOP_TEST_EVERY_HEAP is set."""

    def is_spared(item):
        reasons = {mark.args for mark in item.iter_markers("slow")}
        return ("heap",) in reasons and (len(reasons) > 1 or OTHER_PYTHONS.search(item.name))

    if not os.environ.get("MEMTOP_TEST_EVERY_HEAP"):
        items[:] = [item for item in items if not is_spared(item)]
