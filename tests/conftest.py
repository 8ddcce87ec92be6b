"""Fixtures for the tests that run the real binary. harness.py has their workings."""

import os
import sys
from pathlib import Path
from typing import Iterator

import pytest

sys.path.insert(0, str(Path(__file__).parent))
pytest.register_assert_rewrite("harness", "books", "compare")

from harness import Memtop  # noqa: E402

PYTHONS = (os.environ.get("MEMTOP_TEST_PYTHONS") or sys.executable).split(":")


@pytest.fixture
def memtop(tmp_path: Path) -> Iterator[Memtop]:
    """The built memtop, with directories of its own. What the test leaves running is ended."""
    harness = Memtop(tmp_path)
    yield harness
    harness.close()


@pytest.fixture(params=PYTHONS, ids=lambda path: Path(path).parent.parent.name)
def python(request: pytest.FixtureRequest) -> str:
    """Each supported interpreter in turn."""
    return str(request.param)
