"""Only a job that asks for --ops meets its stand-ins."""

import re
import sys

import pytest
from harness import ROOT


def listed(path):
    return re.findall(r"^\t(\w+);", (ROOT / "src/hook" / path).read_text(), re.M)


@pytest.mark.parametrize("heap", [[], ["--heap"]], ids=["", "heap"])
@pytest.mark.parametrize("ops", [[], ["--ops"]], ids=["", "ops"])
def test_each_build_exports_its_own_lists(memtop, ops, heap):
    names = listed("ops/exports.list")
    script = f"""if True:
        import ctypes, json
        process, libc = ctypes.CDLL(None), ctypes.CDLL("libc.so.6")
        address = lambda function: ctypes.cast(function, ctypes.c_void_p).value
        print(json.dumps([name for name in {names} if hasattr(process, name)]))
        print(json.dumps(address(process.valloc) != address(libc.valloc)))
    """
    assert len(names) > 30
    job = memtop.record([sys.executable, "-c", script], *ops, *heap)
    assert job.told == [names if ops else [], bool(heap)]
