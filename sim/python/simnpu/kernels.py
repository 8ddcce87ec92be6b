"""Streams, and kernels that take a microsecond for each block and compute nothing."""

from __future__ import annotations

import ctypes

from ._native import POINTER, U32, check, declare

_create_stream = declare("aclrtCreateStream", POINTER)
_stream_id = declare("aclrtStreamGetId", POINTER, POINTER)
_launch = declare("simnpu_launch", ctypes.c_char_p, ctypes.c_char_p, U32, POINTER)


def stream() -> int:
    """The handle of a new stream. 0 is the default one."""
    handle = POINTER()
    check(_create_stream(ctypes.byref(handle)), "aclrtCreateStream")
    return handle.value or 0


def stream_id(handle: int) -> int:
    number = ctypes.c_int32()
    check(_stream_id(handle, ctypes.byref(number)), "aclrtStreamGetId")
    return number.value


def launch(
    name: str, blocks: int = 1, stream: int = 0, through: str = "rtsLaunchKernelWithHostArgs"
) -> None:
    """On the thread's device. By default through the call that aclnn's operators end in."""
    check(_launch(through.encode(), name.encode(), blocks, stream), through)
