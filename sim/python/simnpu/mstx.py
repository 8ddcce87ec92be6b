"""Marks and ranges, as CANN's `mstx` module sends them, and pool events in any domain."""

from __future__ import annotations

import ctypes
import os
from typing import Any, Callable

from ._native import LIB64, POINTER, U64, declare

_client = ctypes.CDLL(os.path.join(LIB64, "libms_tools_ext.so"), ctypes.RTLD_LOCAL)


def _declare(name: str, *parameters: Any, result: Any = None) -> Callable[..., Any]:
    return declare(name, *parameters, result=result, library=_client)


_mark = _declare("mstxMarkA", ctypes.c_char_p, POINTER)
_range_start = _declare("mstxRangeStartA", ctypes.c_char_p, POINTER, result=U64)
_range_end = _declare("mstxRangeEnd", U64)
_domain_create = _declare("mstxDomainCreateA", ctypes.c_char_p, result=POINTER)
_heap_register = _declare("mstxMemHeapRegister", POINTER, POINTER, result=POINTER)
_regions_register = _declare("mstxMemRegionsRegister", POINTER, POINTER)
_regions_unregister = _declare("mstxMemRegionsUnregister", POINTER, POINTER)

# Stands in for the fields that frameworks leave uninitialised. No process can map this address.
_POISON = 0x5A5A5A5A5A5A5A5A


def mark(message: str, stream: int | None = None) -> None:
    _mark(message.encode(), stream)


def range_start(message: str, stream: int | None = None) -> int:
    """The range's id, or 0 when no tool listens."""
    return int(_range_start(message.encode(), stream))


def range_end(range_id: int) -> None:
    _range_end(range_id)


class Domain:
    """Sends single pool events, to play an allocator that the simulator lacks. None is counted."""

    def __init__(self, name: str) -> None:
        self._handle = _domain_create(name.encode())

    def heap(self, device: int, address: int, nbytes: int) -> None:
        span = (U64 * 3)(device, address, nbytes)
        _heap_register(self._handle, (U64 * 2)(_POISON, ctypes.addressof(span)))

    def register(self, device: int, address: int, nbytes: int) -> None:
        span = (U64 * 3)(device, address, nbytes)
        batch = (U64 * 5)(_POISON, _POISON, 1, ctypes.addressof(span), _POISON)
        _regions_register(self._handle, batch)

    def unregister(self, address: int) -> None:
        reference = (U64 * 2)(0, address)
        _regions_unregister(self._handle, (U64 * 2)(1, ctypes.addressof(reference)))
