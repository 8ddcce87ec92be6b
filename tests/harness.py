"""Runs the built memtop as a user would, apart from every other test and from the user's jobs."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from typing import Any, Callable, TypeVar

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("MEMTOP_BUILD", ROOT / "build")).resolve()
SIM = BUILD / "lib/memtop/sim"
HOOK = BUILD / "lib/memtop/memtop-libascend_kernel_hook.so"
NATIVE_JOB = BUILD / "tests/e2e/native_job"

KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30
EXPANDABLE = {"PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}
PATIENCE = 60.0  # seconds: only a hang takes that long, however busy the machine

ON_HOST = os.stat("/proc/self/ns/pid").st_ino == 0xEFFFFFFC
NOBODY = 0 if ON_HOST else None  # a container cannot see who is outside it
NO_PID = 1 << 23  # above any pid_max

# What would change how memtop, the simulator or Python behaves.
FOREIGN = ("MEMTOP_", "SIMNPU_", "ASCEND_", "MSTX_", "PYTORCH_", "HCCL_", "PYTHON", "LD_PRELOAD")
RANKS = ("RANK", "RANK_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID")

# All that LeakSanitizer says when close() kills a memtop that was already on its way out.
KILLED_IN_LEAK_CHECK = re.compile(r"==\d+==Unable to get registers from thread \d+\.\n")

# What a job's script starts with: the simulator, and two ways to talk to the test.
PRELUDE = """\
import json, os, signal, sys, threading, time
import simnpu
from simnpu import *

def tell(value):
    os.write(1, json.dumps(value).encode() + b"\\n")

def pause(value=None):
    tell(value)
    os.read(0, 1)

"""

T = TypeVar("T")


def wait_for(condition: Callable[[], T], what: str = "", patience: float = PATIENCE) -> T:
    """Calls condition until it gives something true, and returns that."""
    deadline = time.monotonic() + patience
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            pytest.fail(f"waited {patience:.0f} s for {what or condition}")
        time.sleep(0.02)


def needed(variable: str) -> str:
    """The variable's value. Without one, the test is skipped."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set; scripts/test sets it")
    return os.environ[variable]


def line_of(path: Path, text: str) -> int:
    """The number of the only line that has the text."""
    (number,) = (n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return number


def device(report: Any, name: str = "npu:0") -> Any:
    (found,) = (each for each in report["devices"] if each["id"] == name)
    return found


def stacks(report: Any, source: str = "pta") -> list[Any]:
    """The source's stacks that hold something, largest first."""
    return [each for each in report["stacks"] if each["source"] == source and each["live"]]


def state_of(pid: int) -> str:
    """The kernel's letter for the process, which is X once it has gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1].decode()
    except OSError:
        return "X"


def is_running(pid: int) -> bool:
    return state_of(pid) not in "ZX"


class Job:
    """A memtop in the background, whose stderr goes to a file."""

    def __init__(self, process: subprocess.Popen[bytes], stderr: Path) -> None:
        assert process.stdin and process.stdout
        self.process = process
        self._input, self._output, self._stderr = process.stdin, process.stdout, stderr

    @property
    def stderr(self) -> str:
        return self._stderr.read_text()

    def hear(self) -> Any:
        """The next value that the script passes to tell() or pause()."""
        assert select.select([self._output], [], [], PATIENCE)[0], self.stderr
        line = self._output.readline()
        assert line, self.stderr
        return json.loads(line)

    def resume(self) -> None:
        """Ends one pause()."""
        self._input.write(b"\n")

    def finish(self) -> int:
        """Ends every pause(), and returns memtop's exit status."""
        self._input.close()
        return self.process.wait(PATIENCE)

    def close(self) -> None:
        self.finish()
        self._output.close()


class Recording:
    """A job that has run to its end under `memtop run -o`."""

    def __init__(self, memtop: Memtop, path: Path, result: subprocess.CompletedProcess[str]):
        self._memtop = memtop
        self.path, self.stdout, self.stderr = path, result.stdout, result.stderr

    @property
    def told(self) -> list[Any]:
        """What the script passed to tell()."""
        return [json.loads(line) for line in self.stdout.splitlines()]

    def report(self, *args: object) -> Any:
        return self._memtop.report(self.path, *args)

    def at(self, when: object, *args: object) -> Any:
        """The report at that instant, with every stack."""
        return self.report("--at", when, "--top", 0, *args)

    def text(self, *args: object) -> str:
        return self._memtop.output("report", self.path, *args)


class Memtop:
    def __init__(self, directory: Path) -> None:
        self.binary = BUILD / "memtop"
        if not self.binary.exists():
            pytest.fail(f"{self.binary} is missing: run make check, and set MEMTOP_BUILD")
        self.directory = directory
        # pytest's own directories are too long for a socket's path.
        self.tmpdir = Path(tempfile.mkdtemp(prefix="mt", dir="/tmp"))
        self.kept = directory / "kept"
        # A collector has no stderr, so sanitizers write to files, which close() looks for.
        log = f"log_path={self.tmpdir}/sanitizer"
        self.env = {
            **{k: v for k, v in os.environ.items() if not k.startswith(FOREIGN) and k not in RANKS},
            "MEMTOP_TMPDIR": str(self.tmpdir),
            "MEMTOP_DIR": str(self.kept),
            "ASCEND_HOME_PATH": str(SIM),
            "PYTHONPATH": str(SIM / "site-packages"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "ASAN_OPTIONS": f"{log}:verify_asan_link_order=0",
            "UBSAN_OPTIONS": f"{log}:print_stacktrace=1",
        }
        self._jobs: list[Job] = []
        self._recordings = 0

    def script(self, source: str, name: str = "job.py") -> Path:
        """Writes a Python script: PRELUDE, and then the source without its indentation."""
        path = self.directory / name
        path.write_text(PRELUDE + textwrap.dedent(source), "utf-8")
        return path

    def _arguments(self, args: tuple[object, ...], options: dict[str, Any]) -> dict[str, Any]:
        extra = {name: str(value) for name, value in options.pop("env", {}).items()}
        return {
            "args": [str(word) for word in (self.binary, *args)],
            "env": {**self.env, **extra},
            "cwd": self.directory,
            "start_new_session": True,
            **options,
        }

    def run(self, *args: object, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs memtop to its end. env= adds variables; other options are subprocess.run's."""
        defaults = {"input": "", "encoding": "utf-8", "timeout": PATIENCE}
        arguments = self._arguments(args, {**defaults, **options})
        return subprocess.run(capture_output=True, check=False, **arguments)

    def run_bare(self, job: str | list[Any], **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs the job in the same surroundings, with no memtop."""
        return self.run(args=[str(word) for word in self.command(job)], **options)

    def output(self, *args: object) -> str:
        """The stdout of a command that must succeed in silence."""
        result = self.run(*args)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def report(self, source: object, *args: object) -> Any:
        """`memtop report --json` of a job or a recording, parsed."""
        return json.loads(self.output("report", "--json", source, *args))

    def jobs(self) -> list[Any]:
        return list(json.loads(self.output("ls", "--json"))["jobs"])

    def command(self, job: str | list[Any]) -> list[Any]:
        """A job is the source of a Python script, or else a command already."""
        return [sys.executable, self.script(job)] if isinstance(job, str) else job

    def record(
        self, job: str | list[Any], *args: object, status: int = 0, **options: Any
    ) -> Recording:
        """`memtop run -o FILE ARGS -- JOB`, which must exit with that status."""
        self._recordings += 1
        path = self.directory / f"{self._recordings}.memtop"
        result = self.run("run", "-o", path, *args, "--", *self.command(job), **options)
        assert result.returncode == status, result.stderr
        return Recording(self, path, result)

    def start(self, job: str | list[Any], *args: object, **options: Any) -> Job:
        """`memtop run ARGS -- JOB` in the background, in a process group of its own."""
        stderr = self.directory / f"{len(self._jobs)}.stderr"
        with stderr.open("wb") as file:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": file}
            words = ("run", *args, "--", *self.command(job))
            process = subprocess.Popen(bufsize=0, **self._arguments(words, {**pipes, **options}))
        self._jobs.append(Job(process, stderr))
        return self._jobs[-1]

    def processes(self, name: str | None = None) -> list[int]:
        """The living processes that have this test's own environment, or those with that name."""
        mark = f"MEMTOP_TMPDIR={self.tmpdir}".encode()
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (entry / "environ").read_bytes().split(b"\0") and (
                    name is None or (entry / "comm").read_text().strip() == name[:15]
                ):
                    found.append(int(entry.name))
        return found

    def _all_but_collectors(self) -> list[int]:
        """By name each time: LeakSanitizer checks a collector from a copy, which must live."""
        everything = self.processes()
        collectors = self.processes("memtop-collector")
        return [pid for pid in everything if pid not in collectors]

    def _kill(self, pids: list[int]) -> bool:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not pids

    def close(self) -> None:
        """Ends what is left. A collector must then go by itself, and with no sanitizer's report."""
        try:
            collectors = self.processes("memtop-collector")
            # Only a stopped one: SIGCONT would cancel the stop that LeakSanitizer waits for.
            for pid in (each for each in collectors if state_of(each) == "T"):
                os.kill(pid, signal.SIGCONT)
            wait_for(lambda: self._kill(self._all_but_collectors()))
            for job in self._jobs:
                job.close()
            wait_for(lambda: not any(map(is_running, collectors)), "the collector to end")
            logs = [path.read_text() for path in self.tmpdir.glob("sanitizer*")]
            reports = [log for log in logs if KILLED_IN_LEAK_CHECK.sub("", log)]
            assert not reports, reports[0]
        finally:
            self._kill(self.processes())
            shutil.rmtree(self.tmpdir)
