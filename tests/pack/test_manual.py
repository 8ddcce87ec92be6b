"""The man page, the workflow, and the version that several files state."""

import re
import subprocess

import pytest
from harness import ROOT, needed
from usage import commands_in, options_in

PAGE = ROOT / "man/memtop.1"


def output(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def section(name):
    return re.search(rf"^\.Sh {name}\n(.*?)^\.Sh ", PAGE.read_text(), re.M | re.S)[1]


def flags_in(text):
    return {f"-{name}" for name in re.findall(r"\bFl (-[a-z][a-z-]*)", text)}


def test_the_man_page_passes_mandoc():
    assert output("mandoc", "-Tlint", "-W", "warning", PAGE) == ""


def test_the_man_page_has_the_commands_of_help_in_its_order(memtop):
    commands = commands_in(memtop.output("--help"))
    assert re.findall(r"^\.Nm\n\.Cm (\w+)$", section("SYNOPSIS"), re.M) == commands
    described = re.findall(r"^\.It Cm (\w+)$", section("DESCRIPTION"), re.M)
    assert described[: len(commands)] == commands


def test_the_man_page_has_the_options_of_help_and_no_other(memtop):
    usage = memtop.output("--help")
    headings = re.findall(r"^\.It .*", section("DESCRIPTION"), re.M)
    assert flags_in(section("SYNOPSIS") + "\n".join(headings)) == options_in(usage)
    for short, long in re.findall(r"(?<![\w-])-(\w), -(-[a-z-]+)", usage):
        assert f"Fl {short} , Fl {long}" in PAGE.read_text()


def test_the_python_module_has_memtops_version(memtop):
    version = memtop.output("--version").split()[1]
    for name in ("pyproject.toml", "python/pyproject.toml"):
        assert f'\nversion = "{version}"\n' in (ROOT / name).read_text()


@pytest.mark.slow
def test_the_workflow_passes_actionlint_and_runs_every_test():
    workflow = ROOT / ".github/workflows/test.yml"
    assert output(needed("MEMTOP_TEST_ACTIONLINT"), workflow) == ""
    assert re.search(r"^ +- run: scripts/test$", workflow.read_text(), re.M)
