"""Recordings that many tests export, each made once, and a browser."""

import functools
import http.server
import os
import sys
import threading
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))
pytest.register_assert_rewrite("readers", "exporting", "browser")

import exporting  # noqa: E402
from browser import Browser  # noqa: E402
from harness import Memtop, needed  # noqa: E402


def record(factory, job, *args):
    harness = Memtop(factory.mktemp("recorded"))
    recording = harness.record(job, *args)
    recording.script = harness.directory / "job.py"
    yield recording
    harness.close()


@pytest.fixture(scope="session")
def training(tmp_path_factory):
    yield from record(tmp_path_factory, exporting.TRAINING)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    yield from record(tmp_path_factory, exporting.AWKWARD_JOB)


@pytest.fixture(scope="session")
def operators(tmp_path_factory):
    yield from record(tmp_path_factory, exporting.OPERATORS, "--ops")


class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """`served` is a directory that it can fetch at `site`, and Perfetto's viewer is in there."""
    served = tmp_path_factory.mktemp("served")
    os.symlink(needed("MEMTOP_TEST_PERFETTO_VIEWER"), served / "perfetto")
    handler = functools.partial(Files, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        port = server.server_port
        opened = Browser(needed("MEMTOP_TEST_CHROMIUM"), tmp_path_factory.mktemp("profile"), port)
        opened.served, opened.site = served, f"http://localhost:{port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield opened
        opened.close()
        server.shutdown()
