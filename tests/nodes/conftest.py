import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "tui"))

from sshd import Hosts, Sshd  # noqa: E402
from terminal import Terminal  # noqa: E402


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    server = Sshd(tmp_path_factory.mktemp("sshd"))
    yield server
    server.close()


@pytest.fixture
def hosts(sshd, memtop):
    made = Hosts(sshd, memtop)
    yield made
    made.close()


@pytest.fixture
def new_terminal(memtop):
    """Call it after `hosts` is made, so that its shell has their ssh."""
    opened = []

    def open_one(columns=100, rows=30):
        opened.append(Terminal(memtop, columns, rows))
        return opened[-1]

    yield open_one
    for each in opened:
        each.close()
