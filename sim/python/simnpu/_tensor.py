"""Tensors: blocks of memory that go when their last reference does."""

from __future__ import annotations

import ctypes
from typing import Callable

from . import acl, control
from ._native import ACL_OUT_OF_MEMORY, INT, POINTER, U64, OutOfMemoryError, check, declare

_malloc = declare("npu_caching_malloc", POINTER, U64, INT)
_free = declare("npu_caching_free", POINTER)
_empty_cache = declare("npu_caching_empty_cache", result=None)
_free_host = declare("simnpu_aclrtFreeHost", POINTER)


class Tensor:
    """`nbytes` bytes at `address`. `device` is a user id, or None for pinned host memory."""

    __slots__ = ("_release", "address", "device", "nbytes")

    def __init__(
        self, address: int, nbytes: int, device: int | None, release: Callable[[int], object]
    ) -> None:
        self.address = address
        self.nbytes = nbytes
        self.device = device
        self._release = release  # module globals may be gone by the time of __del__

    def __del__(self) -> None:
        # In a forked child this fails, which is right: the memory is the parent's.
        self._release(self.address)

    def __reduce__(self) -> str:
        raise TypeError("a Tensor cannot be copied or pickled: both would free the same block")

    def __repr__(self) -> str:
        place = "pinned" if self.device is None else f"npu:{self.device}"
        return f"<Tensor of {self.nbytes} bytes at {self.address:#x}, {place}>"


def _size(nbytes: int) -> str:
    return f"{nbytes / 2**30:.2f} GiB" if nbytes >= 2**30 else f"{nbytes / 2**20:.2f} MiB"


def _out_of_memory(nbytes: int, device: int) -> OutOfMemoryError:
    pool = control.counters()["pool"][str(device)]
    figures = f"{_size(pool['used'])} allocated, {_size(pool['reserved'])} reserved"
    return OutOfMemoryError(
        f"NPU out of memory: npu:{device} has no room for {_size(nbytes)} ({figures})",
        ACL_OUT_OF_MEMORY,
    )


def empty(nbytes: int, device: int = 0) -> Tensor:
    """A tensor from the caching allocator."""
    address = U64()
    code = _malloc(ctypes.byref(address), nbytes, device)
    if code == ACL_OUT_OF_MEMORY:
        raise _out_of_memory(nbytes, device)
    check(code, "npu_caching_malloc")
    return Tensor(address.value, nbytes, device, _free)


def pinned(nbytes: int, *, uva: bool = False) -> Tensor:
    """A tensor in pinned host memory, which can be read and written. It is not cached."""
    return Tensor(acl.malloc_host(nbytes, uva=uva), nbytes, None, _free_host)


def empty_cache() -> None:
    """Gives the driver what the caching allocator can spare, on every device."""
    _empty_cache()
