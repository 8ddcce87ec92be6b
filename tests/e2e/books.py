"""Sets a report against the simulator's own counters."""

from __future__ import annotations

from collections import Counter
from typing import Any

from harness import device

POOL_FIELDS = ("used", "reserved", "peak_used", "peak_reserved", "allocs", "frees")


def pick(figures: Any, *names: str) -> dict[str, Any]:
    return {name: figures[name] for name in names}


def check_ledger(figures: Any) -> None:
    """One accelerator's figures add up, whichever way they are divided."""
    live = figures["driver"]["live"]
    modules = figures["modules"].values()
    outside = sum(module["live"] - module["in_pools"] for module in modules)
    reserved = sum(pool["reserved"] for pool in figures["pools"].values() if not pool["nested"])
    assert reserved - figures["unbacked"] + outside == live
    assert sum(module["live"] for module in modules) == live
    assert sum(figures["spaces"].values()) == sum(figures["pages"].values()) == live
    if figures["free"] is not None:
        others = figures["rest_of_job"] + figures["unexplained"]
        others += (figures["other_processes"] or 0) + (figures["contexts"] or 0)
        assert live + others + figures["free"] == figures["capacity"]


def check_stacks(report: Any) -> None:
    """In a report with every stack, the stacks add up to the totals."""
    by_stacks: Counter[tuple[str, str]] = Counter()
    by_devices: Counter[tuple[str, str]] = Counter()
    for stack in report["stacks"]:
        by_stacks[stack["device"], stack["source"]] += stack["live"]
    for figures in report["devices"]:
        by_devices[figures["id"], "driver"] = figures["driver"]["live"] if figures["driver"] else 0
        for name, pool in figures["pools"].items():
            by_devices[figures["id"], name] = pool["used"]
    assert +by_stacks == +by_devices


def check_books(
    report: Any, counters: Any, *, driver_peaks: bool = True, visible: tuple[int, ...] = ()
) -> None:
    """Every total equals the simulator's. visible gives the logical id of each user id."""
    assert report["job"]["lost_events"] == 0
    driver_fields = ("live", "allocs", "frees") + (("peak",) if driver_peaks else ())
    used = {f"npu:{i}": books for i, books in counters["driver"].items() if books["allocs"]}
    assert used or counters["host"]["allocs"]
    assert {each["id"] for each in report["devices"]} - {"host"} == set(used)
    for name, books in used.items():
        figures = device(report, name)
        assert pick(figures["driver"], *driver_fields) == pick(books, *driver_fields)
        modules = {module: each["live"] for module, each in figures["modules"].items()}
        assert modules == {module: live for module, live in books["modules"].items() if live}
        assert figures["unbacked"] == 0
        check_ledger(figures)
    for user_id, books in counters["pool"].items():
        figures = device(report, f"npu:{visible[int(user_id)] if visible else user_id}")
        assert pick(figures["pools"]["pta"], *POOL_FIELDS) == pick(books, *POOL_FIELDS)
    if counters["host"]["allocs"]:
        pinned = device(report, "host")["pools"]["pinned"]
        pinned = {**pinned, "live": pinned["used"], "peak": pinned["peak_used"]}
        assert pick(pinned, *driver_fields) == pick(counters["host"], *driver_fields)
    check_stacks(report)


def check_at_each_pause(memtop: Any, source: str, pauses: int, **options: Any) -> list[Any]:
    """Runs a script that calls pause(counters()), and checks a live report at each."""
    job = memtop.start(source, **options)
    reports = []
    for _ in range(pauses):
        counters = job.hear()
        reports.append(memtop.report("job.py", "--top", 0))
        check_books(reports[-1], counters)
        job.resume()
    assert job.finish() == 0, job.stderr
    return reports
