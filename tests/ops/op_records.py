"""A recording's operators and accesses, as tests/ops/records prints them."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from harness import BUILD, Recording

METADATA, READ, WRITE, BOTH, ESCAPE = range(5)
OFF, ON, BLIND, FAILURE, FORK = range(5)
ATEN, ATB, ATB_KERNEL = range(3)
HOST, NPU, CUDA = 0, 1 << 10, 2 << 10


def records(job: Recording | Path) -> list[Any]:
    with (job if isinstance(job, Path) else job.path).open("rb") as file:
        lines = subprocess.check_output([BUILD / "tests/ops/records"], stdin=file).splitlines()
    return [SimpleNamespace(**json.loads(line)) for line in lines]


def of_type(events: list[Any], name: str) -> list[Any]:
    return [each for each in events if each.type == name]


def by_mark(events: list[Any]) -> dict[str, list[Any]]:
    """What follows each mark, up to the next."""
    parts: dict[str, list[Any]] = {"": []}
    part = parts[""]
    for event in events:
        if event.type == "mark":
            part = parts.setdefault(event.text, [])
        else:
            part.append(event)
    return parts


def uses(events: list[Any]) -> list[tuple[int, int, int, str]]:
    """Every access that is to more than metadata."""
    return [(x.flags, x.addr, x.size, x.text) for x in of_type(events, "access") if x.flags]


def watches(events: list[Any]) -> list[int]:
    return [each.kind for each in of_type(events, "watch")]


@dataclass
class Operator:
    begin: Any
    end: Any = None
    events: list[Any] = field(default_factory=list)
    inner: list[Operator] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.begin.text)


def operators(events: list[Any]) -> list[Operator]:
    """The outermost ones, of all threads. Each must have ended."""
    outermost: list[Operator] = []
    threads: dict[tuple[int, int], list[Operator]] = {}
    for event in events:
        stack = threads.setdefault((event.pid, event.tid), [])
        if event.type == "begin":
            operator = Operator(event)
            (stack[-1].inner if stack else outermost).append(operator)
            stack.append(operator)
        elif event.type == "end":
            stack.pop().end = event
        elif stack:
            stack[-1].events.append(event)
    assert not any(threads.values())
    return outermost


def names(events: list[Any]) -> list[str]:
    return [each.name for each in operators(events)]
