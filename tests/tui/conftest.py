import pytest
from terminal import Terminal


@pytest.fixture
def open_terminal(memtop):
    opened = []

    def open_one(columns=100, rows=30):
        opened.append(Terminal(memtop, columns, rows))
        return opened[-1]

    yield open_one
    for each in opened:
        each.close()


@pytest.fixture
def terminal(open_terminal):
    return open_terminal()
