"""configure, `make check` and the scripts, on machines that lack something."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = re.findall(
    r"^MEMTOP_PACKAGE\(\[\w+\], \[(.*?)\]", (ROOT / "configure.ac").read_text(), re.M
)
MODULES = [module for each in PACKAGES for module in each.split() if module != "cmocka"]


def run(*command, cwd=None, **variables):
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def configure(directory, modules):
    """Configures on a machine where pkg-config knows only these modules."""
    known = directory / "pkgconfig"
    known.mkdir()
    for module in modules:
        (known / f"{module}.pc").write_text(f"Name: {module}\nDescription: -\nVersion: 1\n")
    (directory / "source").symlink_to(ROOT)
    return run(
        "source/configure",
        "--disable-dependency-tracking",
        cwd=directory,
        PKG_CONFIG_LIBDIR=known,
        PKG_CONFIG_PATH="",
    )


def test_configure_names_each_missing_package_and_how_to_install_it(tmp_path):
    result = configure(tmp_path, set(MODULES) - {"libzstd", "jansson"})
    assert result.returncode == 1
    assert "missing: libzstd jansson." in result.stderr
    assert "apt-get install libzstd-dev libjansson-dev " in result.stderr
    assert "dnf install libzstd-devel jansson-devel " in result.stderr


def test_without_cmocka_configure_passes_and_make_check_says_what_to_install(tmp_path):
    assert configure(tmp_path, MODULES).returncode == 0
    # Nothing needs to be compiled to get as far as the message.
    result = run("make", "check", "-o", "all-am", "check_PROGRAMS=Makefile", cwd=tmp_path)
    assert result.returncode != 0
    assert "apt-get install libcmocka-dev" in result.stderr


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    """A checkout and a PATH of stand-ins, which lacks only zstd. Each notes how it was called."""
    tools = tmp_path / "bin"
    checkout = tmp_path / "a checkout"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    (checkout / "Makefile.in").touch()
    script(checkout / "configure", ": > Makefile")
    script(checkout / "build/memtop", 'printf "%s|" "$PWD" "$@"; exit 7')
    for name in ("cc", "make", "autoreconf", "automake", "python3"):
        script(tools / name, "echo noise")
    script(tools / "pkg-config", 'test "$2" != libzstd')
    script(tools / "sudo", 'exec "$@"')
    for name in "bash cat dirname env flock mkdir mktemp nproc readlink realpath rm".split():
        (tools / name).symlink_to(shutil.which(name))
    return tmp_path


def add_installer(machine, name):
    script(machine / "bin" / name, f'echo "$*" >> "{machine}/installed"')


def quickstart(machine, *arguments):
    path = machine / "a checkout/scripts/quickstart"
    return run(path, *arguments, cwd=machine, PATH=machine / "bin")


@pytest.mark.parametrize(
    ("installer", "calls"),
    [("apt-get", ["update", "install -y libzstd-dev"]), ("dnf", ["install -y libzstd-devel"])],
)
def test_quickstart_says_what_it_installs_and_runs_the_demo(machine, installer, calls):
    add_installer(machine, installer)
    result = quickstart(machine)
    assert (machine / "installed").read_text().splitlines() == calls
    assert f"{installer} {calls[-1]}" in result.stderr
    assert "noise" not in result.stderr
    assert (result.stdout, result.returncode) == (f"{machine}|demo|", 7)


def test_quickstart_passes_its_arguments_on_in_the_callers_directory(machine):
    script(machine / "bin/pkg-config", "true")
    result = quickstart(machine, "run", "--", "two words", "")
    assert (result.stdout, result.stderr) == (f"{machine}|run|--|two words||", "")


def test_quickstart_without_an_installer_names_what_is_missing(machine):
    result = quickstart(machine)
    assert (result.stdout, result.returncode) == ("", 1)
    assert "missing: libzstd." in result.stderr


def test_quickstart_shows_the_log_of_a_failed_build_and_runs_nothing(machine):
    add_installer(machine, "dnf")
    script(machine / "bin/make", "echo main.c: error; exit 2")
    result = quickstart(machine)
    assert (result.stdout, result.returncode) == ("", 2)
    assert "main.c: error" in result.stderr


def test_a_download_is_repeated_only_if_it_did_not_finish_or_its_recipe_changed(tmp_path):
    steps = f"""
        source '{ROOT}/scripts/common.sh'
        fetch() {{
            [[ ! -e $cache/env ]] && mkdir -p "$cache/env/bin" || return
            ln -s '{sys.executable}' "$cache/env/bin/python"
            echo "$1" >> fetched
            [[ $1 != cut ]]
        }}
        prepare env one fetch cut && exit 1
        prepare env one fetch whole && prepare env one fetch again && prepare env two fetch newer
    """
    assert run("bash", "-c", steps, cwd=tmp_path, XDG_CACHE_HOME=tmp_path).returncode == 0
    assert (tmp_path / "fetched").read_text().split() == ["cut", "whole", "newer"]


@pytest.mark.parametrize(
    ("file", "header", "is_allowed"),
    [
        ("store/a.c", '"model/model.h"', True),
        ("model/a.c", '"store/stream.h"', False),
        ("model/a.h", '"../store/stream.h"', False),
        ("hook/ascend/a.c", '"ipc/wire.h"', True),
        ("hook/ascend/a.c", '"util/buf.h"', False),
        ("collector/a.c", '"hook/hook.h"', False),
        ("tui/a.c", "<curses.h>", True),
        ("cli/a.c", "<ncursesw/curses.h>", False),
    ],
)
def test_includes_may_only_point_down_the_layers(tmp_path, file, header, is_allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include <stdio.h>\n#include {header}\n")
    result = run(ROOT / "scripts/check-includes", tmp_path)
    assert result.returncode == (0 if is_allowed else 1)
    assert (f"{file}:2:" in result.stdout) != is_allowed
