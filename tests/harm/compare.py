"""Runs a job without memtop and under it, and sets the two against each other."""

from __future__ import annotations

import json
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from harness import BUILD, PATIENCE, ROOT, Memtop, Recording

sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "tests/tui")]

from books import check_books, check_stacks  # noqa: E402
from terminal import Terminal as Terminal  # noqa: E402

JOB = BUILD / "tests/harm/job"
BUSY_MALLOC = BUILD / "tests/harm/busy_malloc.so"

# For a Python job: the same as job_write_books().
BOOKS = """
    def write_books(counters=counters, dumps=json.dumps, path=os.environ["HARM_BOOKS"], open=open):
        with open(path, "a") as file:
            file.write(dumps(counters()) + "\\n")
"""


def slow(value: object) -> Any:
    return pytest.param(value, marks=pytest.mark.slow)


def system_library(soname: str) -> str:
    """The path of an installed library. Without it, the test is skipped."""
    found = subprocess.run(["cc", f"-print-file-name={soname}"], capture_output=True, check=True)
    path = Path(found.stdout.decode().strip())
    if not path.is_absolute():
        pytest.skip(f"{soname} is not installed; scripts/test installs it")
    return str(path.parent.resolve() / soname)


def run_plain(memtop: Memtop, command: list[Any], env: dict[str, Any], **options: Any) -> Any:
    return subprocess.run(
        [str(word) for word in command],
        env={**memtop.env, **{name: str(value) for name, value in env.items()}},
        cwd=memtop.directory,
        capture_output=True,
        encoding="utf-8",
        check=False,
        **{"input": "", "timeout": PATIENCE, **options},
    )


def read_books(memtop: Memtop) -> list[Any]:
    return [json.loads(line) for line in (memtop.directory / "books").read_text().splitlines()]


def check_totals(report: Any, books: list[Any]) -> None:
    """A report at the exit, with every stack, against the counters of all the job's processes."""
    if len(books) == 1:
        # Overlapping driver calls have no one order, and so no one peak.
        check_books(report, books[0], driver_peaks=False)
        return
    ours: Counter[tuple[str, ...]] = Counter()
    theirs: Counter[tuple[str, ...]] = Counter()
    for field in ("allocs", "frees"):
        for counters in books:
            for source, name in (("driver", "driver"), ("pool", "pta")):
                for index, figures in counters[source].items():
                    theirs[f"npu:{index}", name, field] += figures[field]
        for figures in (each for each in report["devices"] if each["driver"]):
            for name, source in {"driver": figures["driver"], **figures["pools"]}.items():
                ours[figures["id"], name, field] += source[field]
    assert report["job"]["lost_events"] == 0
    assert +ours == +theirs != Counter()
    check_stacks(report)


def python_job(memtop: Memtop, source: str, python: str = sys.executable) -> list[Any]:
    return [python, memtop.script(textwrap.dedent(BOOKS) + textwrap.dedent(source))]


def run_both(
    memtop: Memtop, command: list[Any], *args: object, status: int = 0, **env: Any
) -> Recording:
    """The job must print the same, and end with that status, both times."""
    plain = run_plain(memtop, command, {**env, "HARM_BOOKS": "plain-books"})
    assert (128 - plain.returncode if plain.returncode < 0 else plain.returncode) == status, plain
    watched = memtop.record(command, "-q", *args, status=status, env={**env, "HARM_BOOKS": "books"})
    jobs_stderr = watched.stderr.partition("\nmemtop: OUT OF MEMORY")[0]
    assert (watched.stdout, jobs_stderr) == (plain.stdout, plain.stderr)
    return watched


def unharmed(memtop: Memtop, command: list[Any], *args: object, **options: Any) -> Any:
    """run_both(), and the totals must be the simulator's. Returns the output and the report."""
    watched = run_both(memtop, command, *args, **options)
    report = watched.at("exit")
    check_totals(report, read_books(memtop))
    return watched.stdout, report


def functions(stack: Any, kind: str = "native") -> list[str]:
    return [frame["function"] for frame in stack[kind]]
