"""Reads each format by the rules of its real readers, and fails where one of them would."""

from __future__ import annotations

import collections
import csv
import importlib
import json
import pickle
import pickletools
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from harness import needed

# All that the unpickler of PyTorch's web viewer knows.
VIEWER_OPCODES = set(
    """APPEND APPENDS BINFLOAT BINGET BININT BININT1 BININT2 BINPUT BINUNICODE DICT EMPTY_DICT
    EMPTY_LIST EMPTY_TUPLE FRAME LIST LONG1 LONG_BINGET LONG_BINPUT MARK MEMOIZE NEWFALSE NEWTRUE
    NONE PROTO SETITEM SETITEMS SHORT_BINUNICODE STOP TUPLE TUPLE1 TUPLE2 TUPLE3""".split()
)

MEMSCOPE_COLUMNS = [
    *("ID", "Event", "Event Type", "Name", "Timestamp(ns)", "Process Id", "Thread Id"),
    *("Device Id", "Ptr", "Attr", "Call Stack(Python)", "Call Stack(C)"),
]


class Snapshot:
    """A PyTorch snapshot, whose traces must lead to its segments."""

    def __init__(self, path: Path) -> None:
        raw = path.read_bytes()
        assert {op.name for op, _, _ in pickletools.genops(raw)} <= VIEWER_OPCODES
        self.data = pickle.loads(raw)
        self.notes = self.data["allocator_settings"]["memtop_notes"]
        self.peaks = [self._follow(index) for index in range(len(self.data["device_traces"]))]

    def entries(self, action: str, index: int = 0) -> list[Any]:
        return [each for each in self.data["device_traces"][index] if each["action"] == action]

    def segments(self, index: int = 0) -> list[Any]:
        return [each for each in self.data["segments"] if each["device"] == index]

    def used(self, index: int = 0) -> int:
        return sum(each["allocated_size"] for each in self.segments(index))

    def reserved(self, index: int = 0) -> int:
        return sum(each["total_size"] for each in self.segments(index))

    def _follow(self, index: int) -> int:
        blocks: dict[int, int] = {}
        pieces: dict[int, int] = {}
        used = peak = 0
        for entry in self.data["device_traces"][index]:
            action, addr, size = entry["action"], entry.get("addr"), entry["size"]
            assert all(set(frame) == {"name", "filename", "line"} for frame in entry["frames"])
            if action == "alloc":
                assert addr not in blocks
                for inside in addr, addr + size - 1:
                    assert any(at <= inside < at + span for at, span in pieces.items())
                blocks[addr] = size
                peak = max(peak, used := used + size)
            elif action == "free_completed":
                assert blocks.pop(addr) == size
                used -= size
            elif action in ("segment_alloc", "segment_map"):
                assert addr not in pieces
                pieces[addr] = size
            elif action in ("segment_free", "segment_unmap"):
                assert pieces.pop(addr) == size
                assert not any(addr <= at < addr + size for at in blocks)
            else:
                assert action == "oom" or blocks[addr] == size
        for segment in self.segments(index):
            at = segment["address"]
            for block in segment["blocks"]:
                assert block["address"] == at
                assert block["state"] == "inactive" or blocks.pop(at) == block["size"]
                at += block["size"]
            assert at == segment["address"] + segment["total_size"]
        assert (blocks, used) == ({}, self.used(index))
        assert sum(pieces.values()) == self.reserved(index)
        return peak


class Dump:
    """msmemscope's database or CSV, with blocks paired as MindStudio Insight pairs them."""

    def __init__(self, path: Path) -> None:
        self.rows = self._read_database(path) if path.suffix == ".db" else self._read_csv(path)
        times = [row["Timestamp(ns)"] for row in self.rows]
        assert 0 < min(times) < max(times)
        assert len({row["ID"] for row in self.rows}) == len(self.rows)
        marks = (row["Name"] for row in self.find("MSTX", "Mark"))
        self.notes = [name[8:] for name in marks if name.startswith("memtop: ")]
        self.used: Any = collections.Counter()  # by device and type
        self.peaks: Any = collections.Counter()
        self.live: dict[tuple[str, str, str], Any] = {}
        blocks = {}
        for row in self.rows:
            if row["Device Id"] in ("N/A", "", "host"):
                continue
            pool = (row["Device Id"], row["Event Type"])
            if row["Event"] == "MALLOC":
                assert re.fullmatch("0x[0-9a-f]{16}", row["Ptr"])
                assert (*pool, row["Ptr"]) not in self.live
                blocks[row["Attr"]["allocation_id"]] = self.live[(*pool, row["Ptr"])] = row
                self.used[pool] += int(row["Attr"]["size"])
                self.peaks[pool] = max(self.peaks[pool], self.used[pool])
            elif row["Event"] == "FREE":
                made = self.live.pop((*pool, row["Ptr"]))
                assert made is blocks.pop(row["Attr"]["allocation_id"])
                self.used[pool] -= int(row["Attr"]["size"])
            elif row["Event"] == "ACCESS":
                assert blocks[row["Attr"]["allocation_id"]]["Ptr"] == row["Ptr"]

    def find(self, event: str, kind: str | None = None) -> list[Any]:
        return [r for r in self.rows if r["Event"] == event and kind in (None, r["Event Type"])]

    @staticmethod
    def _read_database(path: Path) -> list[Any]:
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            database.execute("CREATE TABLE status_info (id INTEGER)")  # Insight adds its own
            database.execute("DROP TABLE status_info")
            found = database.execute('SELECT * FROM memscope_dump ORDER BY "Timestamp(ns)"')
            assert [column[0] for column in found.description] == MEMSCOPE_COLUMNS
            rows = [dict(zip(MEMSCOPE_COLUMNS, row)) for row in found]
        for row in rows:
            row["Attr"] = json.loads(row["Attr"] or "{}")
            assert all(isinstance(value, str) for value in row["Attr"].values())
        return rows

    @staticmethod
    def _read_csv(path: Path) -> list[Any]:
        with path.open(encoding="utf-8", newline="") as file:
            header, *lines = csv.reader(file, strict=True)
        assert header == MEMSCOPE_COLUMNS and {len(line) for line in lines} == {len(header)}
        assert not any(re.match(r"\s*[-=+@]", field) for line in lines for field in line)
        rows: list[Any] = [dict(zip(header, line)) for line in lines]
        for row in rows:
            pairs = re.split(r",(?=[^,]*:)", row["Attr"][1:-1]) if row["Attr"] else []
            row["Attr"] = dict(pair.split(":", 1) for pair in pairs)
            for column in "ID", "Timestamp(ns)", "Process Id", "Thread Id":
                row[column] = int(row[column])
        return sorted(rows, key=lambda row: row["Timestamp(ns)"])


class Slice(NamedTuple):
    name: str
    start: int
    end: int
    depth: int
    details: dict[str, Any]


class Trace:
    """A Perfetto trace, through Perfetto's own protos. A track is named by its path."""

    def __init__(self, path: Path) -> None:
        if (protos := needed("MEMTOP_TEST_PERFETTO_PROTOS")) not in sys.path:
            sys.path.append(protos)
        pb = importlib.import_module("perfetto.protos.perfetto.trace.perfetto_trace_pb2")
        trace = pb.Trace.FromString(path.read_bytes())
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == path.stat().st_size
        paths: dict[int, tuple[str, ...]] = {0: ()}
        events = []
        for packet in trace.packet:
            if packet.HasField("track_descriptor"):
                track = packet.track_descriptor
                assert track.uuid not in paths
                paths[track.uuid] = (*paths[track.parent_uuid], track.name)
            else:
                assert packet.track_event.track_uuid in paths
                events.append((packet.timestamp, packet.track_event))
        self._counters: Any = collections.defaultdict(list)
        self._slices: Any = collections.defaultdict(list)
        stacks: Any = collections.defaultdict(list)
        for time, event in sorted(events, key=lambda each: each[0]):
            track, stack = paths[event.track_uuid], stacks[event.track_uuid]
            details = {d.name: getattr(d, d.WhichOneof("value")) for d in event.debug_annotations}
            if event.type == event.TYPE_COUNTER:
                self._counters[track].append((time, event.counter_value))
            elif event.type == event.TYPE_SLICE_END:
                begun = stack.pop()
                begun.details.update(details)
                self._slices[track].append(begun._replace(end=time))
            else:
                goal = stack if event.type == event.TYPE_SLICE_BEGIN else self._slices[track]
                goal.append(Slice(event.name, time, time, len(stack), details))
        assert not any(stacks.values())
        self.roots = [path[0] for path in paths.values() if len(path) == 1]
        self.notes = [each.name for each in self.slices("notes")]

    @staticmethod
    def _select(tracks: Any, pattern: str) -> list[Any]:
        return [items for path, items in tracks.items() if re.search(pattern, "|".join(path))]

    def slices(self, pattern: str) -> list[Slice]:
        """Those of the tracks that are called so, as far as the pattern goes."""
        tracks = self._select(self._slices, rf"\|{pattern}[^|]*$")
        return sorted(
            (each for track in tracks for each in track), key=lambda s: (s.start, s.depth)
        )

    def points(self, pattern: str) -> list[tuple[int, int]]:
        """Of the one counter whose path, joined by |, ends so."""
        (points,) = self._select(self._counters, f"{pattern}$")
        return list(points)

    def values(self, pattern: str) -> list[int]:
        return [value for _, value in self.points(pattern)]


def flame_graph(path: Path) -> dict[str, int]:
    """The bytes of each frame that flamegraph.pl draws, summed by name. It turns <> into ()."""
    script = needed("MEMTOP_TEST_FLAMEGRAPH")
    command = ["perl", script, "--countname=bytes", "--minwidth=0", path]
    result = subprocess.run(command, capture_output=True, check=True)
    assert not result.stderr
    found: Any = collections.Counter()
    for title in ElementTree.fromstring(result.stdout).iterfind(".//{*}title"):
        match = re.fullmatch(r"(.*) \(([\d,]+) bytes, [\d.]+%\)", title.text or "")
        assert match, title.text
        found[match[1]] += int(match[2].replace(",", ""))
    return dict(found)


def folded_lines(path: Path) -> list[tuple[list[str], int]]:
    lines = (line.rpartition(" ") for line in path.read_text("utf-8").split("\n")[:-1])
    return [(frames.split(";"), int(size)) for frames, _, size in lines]
