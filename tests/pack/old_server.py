"""A plug-in for pytest on an old server: it skips a test that needs a tool which is not there."""

import sys

import pytest

MISSING = {"cc", "c++", "make", "readelf", "tmux"}


def skip_for_lack_of_tools(event, arguments):
    if event == "subprocess.Popen" and str(arguments[0]) in MISSING:
        pytest.skip(f"this machine has no {arguments[0]}")


sys.addaudithook(skip_for_lack_of_tools)
