"""Runs inside the interpreter under test: calls the probe and parses what it has sent."""

# This file also runs on Python 3.8.
# ruff: noqa: UP036

import collections
import ctypes
import os
import struct
import sys
import threading
import traceback

MODULE, NATIVE_STACK, PYTHON_CODE, PYTHON_STACK, PYTHON_STATUS = range(1, 6)
ENTRY = 1 << 31
MAX_TEXT_BYTES = 4096
GAP = None

Frame = collections.namedtuple("Frame", "file name qualname line entry")
Status = collections.namedtuple("Status", "supported major minor micro free_threaded")

# CDLL releases the GIL around every call.
lib = ctypes.CDLL(os.environ["MEMTOP_PROBE"])
lib.probe_both.restype = ctypes.c_uint64
lib.probe_runs_python.restype = ctypes.c_bool
lib.probe_read.restype = ctypes.c_size_t
lib.probe_read.argtypes = [ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t]


class Collector:
    """Fails on an id that is used before its definition."""

    def __init__(self):
        self.lock = threading.RLock()
        self.buffer = ctypes.create_string_buffer(1 << 20)
        self.forget()

    def forget(self):
        self.offset = 0
        self.modules, self.statuses = [], []
        self.native, self.codes, self.python = {}, {}, {}

    def reset(self, depth=1024, forked=False):
        lib.probe_reset(depth, forked)
        self.forget()

    def drain(self):
        with self.lock:
            while size := lib.probe_read(self.offset, self.buffer, len(self.buffer)):
                data, at = ctypes.string_at(self.buffer, size), 0
                while at + 4 <= size:
                    end = at + 4 + struct.unpack_from("I", data, at)[0]
                    if end > size:
                        break
                    self.take(data[at + 4 : end])
                    at = end
                self.offset += at
        return self

    def take(self, record):
        if record[0] == MODULE:
            self.modules.append((*struct.unpack_from("QQ", record, 8), os.fsdecode(record[64:])))
        elif record[0] == NATIVE_STACK:
            depth, number = struct.unpack_from("<HI", record, 2)
            self.native[number] = struct.unpack(f"{depth}Q", record[8:])
        elif record[0] == PYTHON_CODE:
            file, name, qualname, number = struct.unpack_from("<HHHI", record, 2)
            text = record[12:]
            assert len(text) == file + name + qualname
            self.codes[number] = (text[:file], text[file : file + name], text[file + name :])
        elif record[0] == PYTHON_STACK:
            depth, number = struct.unpack_from("<HI", record, 2)
            self.python[number] = [
                Frame(*self.codes[code], line & ~ENTRY, line >= ENTRY) if code else GAP
                for code, line in struct.iter_unpack("II", record[8:])
            ]
            assert len(self.python[number]) == depth
        else:
            assert record[0] == PYTHON_STATUS
            self.statuses.append(Status(*record[1:]))


collector = Collector()


def encode(text):
    return text.encode("utf-8", "surrogateescape")


def compare(number, expected):
    """Checks a stack against traceback's, which is outermost first. Returns it innermost first."""
    stack = collector.drain().python[number]
    ours = [frame and (frame.file, frame.name, frame.line) for frame in stack]
    theirs = [(encode(f.filename), encode(f.name), f.lineno or 0) for f in reversed(expected)]
    assert ours == theirs, f"\n{ours}\n{theirs}"
    return stack


def check():
    stack = compare(lib.probe_python(), traceback.extract_stack())
    if sys.version_info >= (3, 11):
        assert stack[1].qualname == encode(sys._getframe(1).f_code.co_qualname)
    return stack


def grab():
    """The caller's frame and those outside it, unchecked."""
    number = lib.probe_python()
    return collector.drain().python[number][1:]
