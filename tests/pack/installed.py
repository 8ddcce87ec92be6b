"""What scripts/package has made, installed outside the checkout and used as its users would.

scripts/package-test makes the packages and runs this file, which pytest does not find by itself.
"""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from harness import PATIENCE, ROOT, MiB, needed, stacks

PACKAGES = ROOT / "build-packages"
VERSION = re.search(r"AC_INIT\(\[memtop\], \[(.*)\]\)", (ROOT / "configure.ac").read_text())[1]
SOURCE = PACKAGES / f"memtop-{VERSION}.tar.gz"
DEB = PACKAGES / f"memtop_{VERSION}_amd64.deb"
WHEEL = PACKAGES / f"memtop-{VERSION}-py3-none-any.whl"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memtop-test"
MACHINES = ("x86_64", "aarch64")
GLIBC = r"lib(c|dl|m|pthread|rt|util)\.so\.\d|ld-linux-.*"
BUILD_PATIENCE = 1800

TORCH_JOB = """\
import memtop, torch
kept = []
for _ in range(3):
    memtop.step()
    kept.append(torch.empty(5 << 20, dtype=torch.uint8))
print(memtop.__file__)
"""


def run(*command, **options):
    result = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=BUILD_PATIENCE,
        check=False,
        **options,
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def files_under(directory):
    return sorted(path for path in directory.rglob("*") if not path.is_dir())


def dpkg(root, *args):
    """On a root of its own, where no dependency is installed."""
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    forced = "--force-depends,not-root,bad-path"
    run("dpkg", f"--root={root}", f"--log={root}/var/log", forced, *args)


def unpack(machine, directory):
    """Into a folder whose name LD_PRELOAD cannot hold."""
    run("tar", "-xf", PACKAGES / f"memtop-{VERSION}-linux-{machine}.tar.gz", "-C", directory)
    (tree,) = directory.glob("memtop-*")
    return tree.rename(directory / "my tools")


@pytest.fixture(scope="module")
def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("this machine has the source without its history")
    return ROOT.as_uri()


@pytest.fixture(scope="module")
def from_git(tmp_path_factory, git_url):
    """Built from a clone that then goes, and moved. What make left behind is listed beside it."""
    top = tmp_path_factory.mktemp("git")
    clone, build = top / "clone", top / "build"
    run("git", "clone", git_url, clone)
    run("autoreconf", "--install", clone)
    before = files_under(clone)
    build.mkdir()
    run("../clone/configure", f"--prefix={top}/first", "CFLAGS=-O0", cwd=build)
    run("make", f"-j{os.cpu_count()}", "install", cwd=build)
    shutil.copytree(top / "first", top / "moved")
    run("make", "uninstall", "distclean", cwd=build)
    left = [*files_under(top / "first"), *files_under(build), *{*files_under(clone)} - {*before}]
    (top / "left").write_text("".join(f"{path}\n" for path in left))
    for directory in (clone, build, top / "first"):
        shutil.rmtree(directory)
    return top / "moved"


@pytest.fixture(scope="module")
def from_deb(tmp_path_factory):
    root = tmp_path_factory.mktemp("deb")
    dpkg(root, "--install", DEB)
    return root / "usr"


@pytest.fixture(scope="module")
def from_tarball(tmp_path_factory):
    return unpack("x86_64", tmp_path_factory.mktemp("tarball"))


@pytest.fixture(params=["deb", "tarball", "git"])
def prefix(request, memtop):
    """Also makes `memtop` that installation's, and leaves it no way back to the build."""
    found = request.getfixturevalue(f"from_{request.param}")
    memtop.binary = found / "bin/memtop"
    del memtop.env["PYTHONPATH"], memtop.env["ASCEND_HOME_PATH"]
    return found


def check_demo(report, prefix):
    (oom,) = (each for each in report["ooms"] if not each["recovered"])
    assert oom["cause"] == "growth" and report["job"]["lost_events"] == 0
    assert oom["python"][-1]["file"] == f"{prefix}/lib/memtop/examples/loss_history.py"
    in_simulator = [frame for frame in oom["native"] if frame["module"] == "libnpu_caching.so"]
    assert in_simulator and all(frame["function"] and frame["line"] for frame in in_simulator)


def check_torch_job(report, printed, prefix):
    (kept,) = (each for each in stacks(report, "torch") if each["live"] >= MiB)
    assert (kept["live"], kept["blocks"], kept["python"][0]["line"]) == (15 * MiB, 3, 5)
    assert "libtorch_cpu.so" in {frame["module"] for frame in kept["native"]}
    assert len(report["steps"]) == 3
    assert Path(printed.strip()).is_relative_to(prefix)


def test_the_demo_runs(memtop, prefix):
    result = memtop.run("demo", "-o", "demo.memtop", "loss-history", "--", "--seconds", 0)
    assert result.returncode == 1, result.stderr
    check_demo(memtop.report("demo.memtop"), prefix)


def test_a_pytorch_job_runs(memtop, prefix):
    job = memtop.record([needed("MEMTOP_TEST_TORCH_PYTHON"), "-c", TORCH_JOB], "--heap")
    check_torch_job(job.at("peak"), job.stdout, prefix)


def test_the_manual_the_header_and_the_completions_are_there(prefix):
    assert list(prefix.glob("share/man/man1/memtop.1*"))
    for pattern, source in [
        ("include/memtop.h", "include/memtop.h"),
        ("share/bash-completion/completions/memtop", "completions/memtop"),
        ("share/zsh/*/_memtop", "completions/_memtop"),
    ]:
        (path,) = prefix.glob(pattern)
        assert path.read_text().splitlines()[0] == (ROOT / source).read_text().splitlines()[0]


def test_uninstall_and_distclean_leave_nothing(from_git):
    assert (from_git.parent / "left").read_text() == ""


def test_the_source_tarball_has_every_file_and_nothing_stray(git_url):
    with tarfile.open(SOURCE) as archive:
        packed = {each.name.partition("/")[2] for each in archive if not each.isdir()}
    tracked = run("git", "ls-files", ":!.gitignore", ":!.ci", cwd=ROOT).splitlines()
    assert sorted({*tracked} - packed) == [], "list these in a local.mk"
    generated = {"Makefile.in", "aclocal.m4", "config.h.in", "configure"}
    known = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    stray = packed - generated - {*known.splitlines()}
    assert [name for name in stray if not name.startswith("build-aux/")] == []


def test_the_deb_passes_lintian():
    # The address is that of whoever made the package.
    assert run("lintian", "--fail-on", "warning", "--suppress-tags", "bogus-mail-host", DEB) == ""


def test_the_deb_asks_for_what_it_needs_and_can_be_removed(tmp_path):
    assert "Inst memtop " in run("apt-get", "install", "--simulate", DEB)
    assert "libunwind8" in run("dpkg-deb", "--field", DEB, "Depends")  # which the hook dlopens
    dpkg(tmp_path, "--install", DEB)
    assert (tmp_path / "usr/share/zsh/vendor-completions/_memtop").exists()
    dpkg(tmp_path, "--purge", "memtop")
    assert not (tmp_path / "usr").exists()


@pytest.mark.parametrize("way", ["git", "git subdirectory", "source", "wheel"])
def test_pip_installs_the_python_module_alone(memtop, request, way):
    target = memtop.directory / "site"
    what = {"source": [SOURCE], "wheel": ["--no-index", WHEEL]}.get(way) or [
        f"git+{request.getfixturevalue('git_url')}" + "#subdirectory=python" * (way != "git")
    ]
    run(sys.executable, "-m", "pip", "install", "--no-compile", "--target", target, *what)
    assert {each.name for each in target.iterdir()} == {"memtop", f"memtop-{VERSION}.dist-info"}
    assert [each.name for each in files_under(target / "memtop")] == ["__init__.py", "py.typed"]
    # With -I, which ignores the copy that memtop offers.
    code = f"import sys; sys.path.append({str(target)!r}); import memtop; memtop.step()"
    job = [sys.executable, "-I", "-c", code]
    assert memtop.run_bare(job).returncode == 0
    assert len(memtop.record(job).report()["steps"]) == 1


class Server:
    """The portable tarball on a machine with glibc 2.28 and nothing else: packaging/machine.sh."""

    def __init__(self, machine, directory):
        self.machine, self.directory = machine, directory
        self.tree = unpack(machine, directory)

    def command(self, script):
        line = f'PATH="{self.tree}/bin:$PATH"; {script}'
        return [ROOT / "packaging/on-machine", self.machine, "sh", "-c", line]

    def run(self, script):
        return run(*self.command(script), cwd=self.directory)

    def report(self, recording):
        return json.loads(self.run(f"memtop report --json --top 0 {recording}"))


@pytest.fixture(scope="module", params=MACHINES)
def server(request, tmp_path_factory):
    return Server(request.param, tmp_path_factory.mktemp(request.param))


def test_the_server_is_as_poor_as_it_is_meant_to_be(server):
    code = "import os, socket; print(os.confstr('CS_GNU_LIBC_VERSION'), socket.if_nameindex())"
    assert server.run(f'python3 -c "{code}"').startswith("glibc 2.28 [(1, 'lo')")
    assert server.run("uname -m; id -u; ip route") == f"{server.machine}\n1000\n"
    assert server.run("find /etc /lib64 /usr -name terminfo -o -name '*unwind*'; true") == ""


def test_the_demo_runs_on_an_old_server_and_its_recording_opens_here(server, memtop):
    server.run("memtop demo -o demo.memtop loss-history -- --seconds 0; test $? = 1")
    report = server.report("demo.memtop")
    check_demo(report, server.tree)
    assert memtop.report(server.directory / "demo.memtop", "--top", 0)["stacks"] == report["stacks"]


def test_a_pytorch_job_runs_on_an_old_server(tmp_path):
    server = Server("x86_64", tmp_path)
    (tmp_path / "job.py").write_text(TORCH_JOB)
    python = needed("MEMTOP_TEST_TORCH_PYTHON")
    printed = server.run(f"memtop run --heap -o job.memtop -- {python} job.py")
    check_torch_job(server.report("job.memtop"), printed, server.tree)


def test_the_hook_finds_the_tarballs_own_libunwind(server):
    compiler = CACHE / f"toolchain-{server.machine}/bin/{server.machine}-conda-linux-gnu-gcc"
    sources = (ROOT / "tests/pack/odd_frame.c", ROOT / "tests/capture/frames.c")
    run(compiler, f"-I{server.tree}/include", *sources, "-ldl", "-o", server.directory / "odd")

    def functions():
        server.run("memtop run -o odd.memtop -- ./odd")
        (stack,) = (each for each in server.report("odd.memtop")["stacks"] if each["live"])
        return [frame["function"] for frame in stack["native"]]

    assert "main" in functions()
    library = server.tree / "lib/memtop/memtop-libunwind.so"
    hidden = library.rename(server.directory / "hidden")
    try:
        assert "main" not in functions()
    finally:
        hidden.rename(library)


def test_the_screen_needs_no_terminfo_and_the_job_gets_none_of_the_tarballs(server):
    job = "env >watched; cat /proc/self/maps >maps; echo the-job-ran; sleep 600"
    command = server.command(f"env >bare; memtop -- sh -c '{job}'")
    terminal, other_end = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    env = {**os.environ, "TERM": "tmux-256color", "LINES": "24", "COLUMNS": "80"}
    process = subprocess.Popen(command, cwd=server.directory, env=env, **streams)
    os.close(other_end)
    try:
        seen, maps = b"", server.directory / "maps"
        while not (b"Overview" in seen and maps.exists() and maps.read_text()):
            assert select.select([terminal], [], [], PATIENCE)[0], seen
            seen += os.read(terminal, 65536)
    finally:
        process.kill()  # and with it the whole machine
        process.wait()
        os.close(terminal)
    bare, watched = (
        set((server.directory / name).read_text().splitlines()) for name in ("bare", "watched")
    )
    changed = {line.partition("=")[0] for line in bare ^ watched if not line.startswith("MEMTOP_")}
    changed -= {"SHLVL", "_", "PYTHONUNBUFFERED"}
    assert changed == {"LD_PRELOAD", "PYTHONPATH", "ASAN_OPTIONS", "NVTX_INJECTION64_PATH"}


def test_the_tarball_asks_the_machine_for_glibc_alone(server):
    binaries = [path for path in files_under(server.tree) if path.read_bytes()[:4] == b"\x7fELF"]
    assert server.tree / "bin/memtop" in binaries
    for path in binaries:
        text = run("readelf", "--wide", "--dynamic", "--version-info", "--segments", path)
        foreign = [n for n in re.findall(r"NEEDED.*\[(.*)\]", text) if not re.fullmatch(GLIBC, n)]
        search = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", text)
        if "sim" in path.relative_to(server.tree).parts:
            assert all(list(server.tree.rglob(name)) for name in foreign), path
            assert all(part.startswith("$ORIGIN") for s in search for part in s.split(":")), path
        else:
            assert (foreign, search) == ([], []), path
            # A job that asks for a library by its name must never be handed ours.
            assert all(n.startswith("memtop-") for n in re.findall(r"SONAME.*\[(.*)\]", text))
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", text)), default=0) <= 28, path
        assert set(re.findall(r"^ +LOAD .* (\w+)$", text, re.M)) == {"0x10000"}, path
    unwinder = server.tree / "lib/memtop/memtop-libunwind.so"
    symbols = run("readelf", "--wide", "--dyn-syms", unwinder)
    exported = re.findall(r"(?:GLOBAL|WEAK) +\w+ +\d+ (\S+)$", symbols, re.M)
    assert exported and all(name.startswith(f"_U{server.machine}_") for name in exported)


def test_the_tarball_has_the_licence_of_each_library_in_it(server):
    licences = server.tree / "share/doc/memtop/third-party"
    sources = {"bzip2", "elfutils", "jansson", "libevent", "libunwind", "libzstd", "ncurses"}
    sources |= {"sqlite3", "xz-utils", "zlib"}
    assert {path.stem for path in licences.glob("*.copyright")} == sources
    assert set(re.findall(r"^  (\S+) +\d", (licences / "README").read_text(), re.M)) == sources
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in (licences / "LGPL-3").read_text()
    assert (licences / "GPL-3").exists() and (licences.parent / "LICENSE").exists()
