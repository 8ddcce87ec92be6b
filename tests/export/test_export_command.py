"""What people type, and what becomes of their files."""

import contextlib
import os
import pty
import resource
import signal
import stat
import subprocess

import pytest
from exporting import ENDINGS, exported
from harness import BUILD, NATIVE_JOB, PATIENCE, wait_for

NO_TMPFILE = BUILD / "tests/export/no_tmpfile.so"
STARTS = {"torch": b"\x80\x02", "html": b"<!DOCTYPE", "csv": b"ID,", "db": b"SQLite"}


@pytest.mark.parametrize(
    "words, name, kind",
    [
        (["-o", "a.PKL"], "a.PKL", "torch"),
        (["--output=a.b.htm"], "a.b.htm", "html"),
        (["--format", "Memscope_CSV", "-o", "a.html"], "a.html", "csv"),
        (["-f", "insight", "-o", "leaks_dump_7.db"], "leaks_dump_7.db", "db"),
        (["-f", "pytorch"], "job.py.pickle", "torch"),
        (["-f", "html", "-o", "./"], "./job.py.html", "html"),
    ],
)
def test_the_format_and_the_name_follow_from_each_other(memtop, training, words, name, kind):
    result = memtop.run("export", training.path, *words)
    assert result.stderr.startswith(f"memtop: wrote {name} (") and not result.returncode
    (path,) = memtop.directory.iterdir()
    assert path.read_bytes().startswith(STARTS[kind]) and stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "words, status, complaint",
    [
        ("", 2, "needs --format torch, perfetto"),
        ("-o a.txt", 2, "a name that ends in .pickle"),
        ("-f svg -o a.html", 2, "not 'svg'"),
        ("-o a.html --at soon", 2, "--at takes now, peak"),
        ("-o a.html --from 1s", 2, "no --from"),
        ("-o a.csv --device tpu", 2, "--device takes"),
        ("-o a.csv --device npu:7", 1, "never used npu:7"),
        ("-o a.csv --process 1", 1, "no process 1"),
        ("-o a.csv --at step:9", 1, "there is no step 9"),
        ("-o a.csv --from step:3 --at step:1", 1, "Give a later --at"),
        ("-o nowhere/a.csv", 1, "No such file or directory"),
        ("-f db -o -", 1, "cannot go down a pipe"),
        ("-f csv -o /dev/full", 1, "No space left"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(memtop, training, words, status, complaint):
    result = memtop.run("export", *words.split(), training.path)
    assert (result.returncode, result.stdout) == (status, "")
    assert complaint in result.stderr and result.stderr.count("\n") == 1
    assert not list(memtop.directory.iterdir())


def test_nothing_is_overwritten(memtop, training):
    (memtop.directory / "mine.html").write_text("mine")
    (memtop.directory / "link.html").symlink_to("elsewhere")
    before = training.path.read_bytes()
    for name in "mine.html", "link.html", training.path:
        result = memtop.run("export", "-f", "html", "-o", name, training.path)
        assert result.returncode == 1 and "is left as it is" in result.stderr
    assert (memtop.directory / "mine.html").read_text() == "mine"
    assert training.path.read_bytes() == before and len(os.listdir(memtop.directory)) == 2


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_write_that_fails_leaves_no_file(memtop, training, ending):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    result = memtop.run("export", "-o", f"a.{ending}", training.path, preexec_fn=limit)
    assert result.returncode == 1 and "File too large" in result.stderr
    assert not list(memtop.directory.iterdir())


@pytest.mark.parametrize("ending", ["pickle", "pftrace", "html", "csv"])
def test_stdout_gets_the_same_bytes(memtop, training, ending):
    result = memtop.run("export", "-f", ending, "-o-", training.path, encoding=None, input=b"")
    assert (result.stdout, result.stderr) == (
        exported(memtop, ending, training.path).read_bytes(),
        b"",
    )


def test_a_terminal_gets_no_binary(memtop, training):
    ends = pty.openpty()
    result = memtop.run("export", "-f", "torch", "-o", os.ttyname(ends[1]), training.path)
    for end in ends:
        os.close(end)
    assert result.returncode == 1 and "not for a terminal" in result.stderr


def is_writing(pid, directory):
    with contextlib.suppress(FileNotFoundError):
        entries = list(os.scandir(f"/proc/{pid}/fd"))
        return any(f"{directory}/" in os.readlink(e) and e.stat().st_size for e in entries)


@pytest.mark.slow
@pytest.mark.parametrize("nameless", [True, False], ids=["local", "like-nfs"])
def test_an_export_that_is_ended_or_overtaken_leaves_no_file(memtop, nameless):
    run, out = memtop.record([NATIVE_JOB, "churn"], input="\n"), memtop.directory / "out"
    out.mkdir()
    env = memtop.env if nameless else {**memtop.env, "LD_PRELOAD": str(NO_TMPFILE)}

    def start():
        words = [memtop.binary, "export", "-o", out / "a.db", run.path]
        process = subprocess.Popen(words, env=env, stderr=subprocess.PIPE, text=True)
        wait_for(lambda: is_writing(process.pid, out))
        process.send_signal(signal.SIGSTOP)
        assert len(os.listdir(out)) == (0 if nameless else 1)
        return process

    process = start()
    process.send_signal(signal.SIGKILL if nameless else signal.SIGTERM)
    process.send_signal(signal.SIGCONT)
    process.communicate(timeout=PATIENCE)
    assert process.returncode < 0 and not os.listdir(out)
    process = start()
    (out / "a.db").write_text("mine")
    process.send_signal(signal.SIGCONT)
    assert "is left as it is" in process.communicate(timeout=PATIENCE)[1]
    assert [path.read_text() for path in out.iterdir()] == ["mine"]
