import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "tui"))

from terminal import Terminal  # noqa: E402


@pytest.fixture
def small_terminal(memtop):
    terminal = Terminal(memtop, 80, 24)
    yield terminal
    terminal.close()
