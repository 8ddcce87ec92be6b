"""Communicators, whose buffers the driver files under HCCL."""

from __future__ import annotations

from typing import Sequence

from ._native import INT, POINTER, U32, check, declare

_OUT_OF_MEMORY = (3,)

_init_all = declare("simnpu_HcclCommInitAll", U32, POINTER, POINTER)
_destroy = declare("simnpu_HcclCommDestroy", POINTER)


class Group:
    """Two buffers of HCCL_BUFFSIZE MiB (200) on each user device, held until destroy()."""

    def __init__(self, devices: Sequence[int]) -> None:
        count = len(devices)
        comms = (POINTER * count)()
        check(_init_all(count, (INT * count)(*devices), comms), "HcclCommInitAll", _OUT_OF_MEMORY)
        self._comms = list(comms)

    def destroy(self) -> None:
        while self._comms:
            check(_destroy(self._comms.pop()), "HcclCommDestroy", _OUT_OF_MEMORY)
