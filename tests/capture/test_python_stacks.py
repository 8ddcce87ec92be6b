"""Python stacks on each interpreter in MEMTOP_TEST_PYTHONS, with the probe from `make check`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("MEMTOP_BUILD", ROOT / "build")).resolve()
PROBE = BUILD / "tests/capture/probe.so"
PYTHONS = (os.environ.get("MEMTOP_TEST_PYTHONS") or sys.executable).split(":")
SCENARIOS = re.findall(r"@scenario\ndef (\w+)", (HERE / "scenarios.py").read_text("utf-8"))


@pytest.fixture(params=PYTHONS, ids=lambda path: Path(path).parent.parent.name)
def python(request):
    return request.param


def run(*command, **variables):
    env = dict(os.environ, MEMTOP_PROBE=str(PROBE), PYTHONDONTWRITEBYTECODE="1", **variables)
    env.pop("PYTHONOPTIMIZE", None)
    result = subprocess.run(
        command, check=False, env=env, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def configuration(python):
    code = "import json, sysconfig; print(json.dumps(sysconfig.get_config_vars()))"
    return json.loads(run(python, "-c", code).stdout)


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(python, name):
    # An exception in __del__ or in a thread shows only on stderr.
    assert run(python, HERE / "scenarios.py", name).stderr == ""


def test_offsets_match_the_headers(python, tmp_path):
    include = Path(configuration(python)["INCLUDEPY"])
    if not (include / "Python.h").exists():
        pytest.skip(f"{python} has no headers")
    sources = [HERE / "offsets.c", ROOT / "src/hook/capture/python_layout.c"]
    flags = [f"-I{path}" for path in (include, include / "internal", ROOT / "src")]
    run("cc", "-std=gnu11", *flags, *sources, "-o", tmp_path / "offsets")
    assert run(tmp_path / "offsets").stdout == ""


def test_an_interpreter_that_is_loaded_late_is_found(python):
    config = configuration(python)
    library = Path(config["LIBDIR"]) / f"libpython{config['LDVERSION']}.so.1.0"
    if not library.exists():
        pytest.skip(f"{python} has no shared library")
    code = "import scenarios; scenarios.embedded()"
    host = BUILD / "tests/capture/embed"
    result = run(host, PROBE, library, code, PYTHONHOME=config["prefix"], PYTHONPATH=str(HERE))
    assert result.stderr == ""


def test_an_unknown_version_says_so_and_gives_native_stacks():
    python = os.environ.get("MEMTOP_TEST_UNKNOWN_PYTHON")
    if not python:
        pytest.skip("MEMTOP_TEST_UNKNOWN_PYTHON does not name a CPython 3.15")
    assert run(python, HERE / "scenarios.py", "unsupported").stderr == ""
