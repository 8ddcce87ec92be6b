import sys
from pathlib import Path

import pytest

sys.path[:0] = [
    str(Path(__file__).parents[1] / name) for name in ("e2e", "gpu", "torch_npu", "tui")
]

from terminal import Terminal  # noqa: E402


@pytest.fixture
def small_terminal(memtop):
    terminal = Terminal(memtop, 80, 24)
    yield terminal
    terminal.close()
