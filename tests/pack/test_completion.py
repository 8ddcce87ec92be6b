"""The completions, in the real shells, held to what memtop itself says and accepts."""

import re
import shlex

import pytest
from shells import SHELLS, Shell
from usage import commands_in, options_in

INSTANTS = {"now", "peak", "oom", "exit", "step:", "mark:"}


@pytest.fixture(params=SHELLS)
def shell(request, memtop):
    started = Shell(memtop, request.param)
    yield started
    started.close()


def accepts(memtop, command, option):
    """An option that needs a value takes the first --help for it."""
    result = memtop.run(*command.split(), option, "--help", "--help")
    return f"unknown option {option}" not in result.stderr


@pytest.mark.slow
def test_each_command_is_offered_with_the_options_that_it_accepts(memtop, shell):
    usage = memtop.output("--help")
    assert shell.offers("memtop ") == set(commands_in(usage))
    for command in ("", *commands_in(usage)):
        offered = {word.rstrip("=") for word in shell.offers(f"memtop {command} --")}
        accepted = {option for option in options_in(usage) if accepts(memtop, command, option)}
        # getopt takes one command's --device for short for another's --devices.
        shortened = {a for a in accepted for b in accepted if a != b and b.startswith(a)}
        assert offered - shortened == accepted - shortened and offered <= accepted, command


@pytest.mark.parametrize(
    "start", ["run --stacks ", "run --oom ", "run --heap=", "export --format "]
)
def test_the_values_are_those_that_memtop_asks_for(memtop, shell, start):
    complaint = memtop.run(*f"{start}wrong -o out job".split()).stderr
    asked_for = set(re.split(r",? or =?|, ", re.search(r"takes =?(.*), not", complaint)[1]))
    assert {word.split("=")[-1] for word in shell.offers(f"memtop {start}")} == asked_for


def test_values_are_completed_in_each_way_of_writing_them(memtop, shell):
    (memtop.directory / "folder").mkdir()
    (memtop.directory / "fold.txt").touch()
    for typed, completed in [
        ("run --stacks py", "run --stacks python "),
        ("--stacks=na", "--stacks=native "),
        ("run --devices npu:0,ho", "run --devices npu:0,host "),
        ("run --dir fol", "run --dir folder/"),
        ("run -o fold.", "run -o fold.txt "),
        ("report --at st", "report --at step:"),
        ("report --top 3 --at=pe", "report --top 3 --at=peak "),
        ("report --top ", "report --top "),
        ("diff a.memtop@step:1 a.memtop@ex", "diff a.memtop@step:1 a.memtop@exit "),
        ("ctl job sn", "ctl job snapshot "),
        ("ctl job save fold.", "ctl job save fold.txt "),
        ("demo --name x big", "demo --name x big-batch "),
    ]:
        assert shell.tab(f"memtop {typed}") == f"memtop {completed}"
    assert shell.offers("memtop report --at ") == INSTANTS
    scenarios = {line.split()[0] for line in memtop.output("demo", "--list").splitlines()}
    assert shell.offers("memtop demo ") == scenarios


def test_the_jobs_command_line_is_its_own(memtop, shell):
    (memtop.directory / "notes.txt").touch()
    for start in ("memtop --", "memtop run --name x --", "memtop run -q"):
        assert shell.tab(f"{start} sha256s") == f"{start} sha256sum "
        assert shell.tab(f"{start} cat not") == f"{start} cat notes.txt "
        assert shell.tab(f"{start} true --stac") == f"{start} true --stac"


def test_jobs_and_recordings_are_offered_where_they_fit(memtop, shell):
    odd = 'zz $(touch ran) "it\'s" a:b'
    for name in ("train.py", odd):
        memtop.start(["sh", "-c", "echo 1; read line"], "--name", name).hear()
    memtop.run("run", "--", "false")
    (kept,) = map(str, memtop.kept.glob("false-*.memtop"))
    (memtop.directory / "a run.memtop").touch()
    (memtop.directory / "a script.py").touch()

    for command in ("attach", "ctl", "doctor"):
        assert shell.offers(f"memtop {command} ") == {"train.py", odd}
    assert shell.tab("memtop report tr") == "memtop report train.py "
    assert shell.tab("memtop replay tr") == "memtop replay tr"
    assert shlex.split(shell.tab("memtop attach zz"))[2:] == [odd]
    for start in ("a", "a\\ r", "'a r"):
        assert shlex.split(shell.tab(f"memtop replay {start}"))[2:] == ["a run.memtop"]
    assert kept in shell.offers("memtop check ")
    assert not (memtop.directory / "ran").exists()
