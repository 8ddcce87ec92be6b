"""The simulator's own books, and ways to make the driver misbehave. Devices are logical ids."""

from __future__ import annotations

import ctypes
import json
from typing import Any

from ._native import INT, POINTER, U32, check, declare

ALWAYS = -1
FAULTS = ("alloc", "huge_pages", "free", "release", "map", "unmap", "get_info")

_fail = declare("simnpu_fail", INT, INT, result=None)
_hide = declare("simnpu_hide", U32, ctypes.c_int64)
_counters_json = declare("simnpu_counters_json", result=POINTER)
_json_free = declare("simnpu_json_free", POINTER, result=None)


def fail(fault: str, times: int = 1) -> None:
    """Makes the next calls of one of the FAULTS fail. 0 cancels, and ALWAYS lasts until then."""
    if fault not in FAULTS:
        raise ValueError(f"{fault!r} is not one of {', '.join(FAULTS)}")
    _fail(FAULTS.index(fault), times)


def hide(nbytes: int, device: int = 0) -> None:
    """Takes device memory without any call that a hook could see."""
    check(_hide(device, nbytes), "simnpu_hide")


def unhide(nbytes: int, device: int = 0) -> None:
    """Gives hidden memory back."""
    hide(-nbytes, device)


def counters() -> dict[str, Any]:
    """Every counter, under "driver", "host", "managed", "pool" and "atb"."""
    text = _counters_json()
    if not text:
        raise MemoryError
    try:
        return dict(json.loads(ctypes.string_at(text)))
    finally:
        _json_free(text)
