"""The runtime, with no caching allocator in between. Devices are user ids."""

from __future__ import annotations

import contextlib
import ctypes
from typing import Iterator

from . import hal
from ._native import INT, POINTER, U32, U64, Error, vendor, vendor_output

HUGE_FIRST, HUGE_ONLY, NORMAL_ONLY, GIANT_ONLY = 0, 1, 2, 6  # policies
MAPPED, PINNED = 0x2, 0x10000000  # flags of aclrtHostRegisterV2

_init = vendor("aclInit")
_finalize = vendor("aclFinalize")
_device_count = vendor_output("aclrtGetDeviceCount", output=U32)
_set_device = vendor("aclrtSetDevice", INT)
_get_device = vendor_output("aclrtGetDevice", output=INT)
_malloc = vendor_output("aclrtMalloc", U64, INT)
_malloc_aligned = vendor_output("aclrtMallocAlign32", U64, INT)
_malloc_as = vendor_output("rtMalloc", U64, ctypes.c_uint16)
_free = vendor("aclrtFree", POINTER)
_malloc_host = vendor_output("aclrtMallocHost", U64)
_malloc_host_with = vendor_output("aclrtMallocHostWithCfg", U64, POINTER)
_free_host = vendor("aclrtFreeHost", POINTER)
_host_register = vendor_output("aclrtHostRegister", POINTER, U64)
_host_register_v2 = vendor("aclrtHostRegisterV2", POINTER, U64, U32)
_host_unregister = vendor("aclrtHostUnregister", POINTER)
_mem_info = vendor("aclrtGetMemInfo", POINTER, POINTER)

_UVA_ATTRIBUTE = (U32 * 3)(3, 1)
_UVA_CONFIG = (U64 * 2)(ctypes.addressof(_UVA_ATTRIBUTE), 1)


def init() -> None:
    _init()


def finalize() -> None:
    _finalize()


def device_count() -> int:
    return _device_count()


def set_device(device: int) -> None:
    """Opens the device and makes it this thread's current one."""
    _set_device(device)


def current_device() -> int | None:
    """None on a thread that has no context."""
    try:
        return _get_device()
    except Error:
        return None


@contextlib.contextmanager
def on_device(device: int | None) -> Iterator[None]:
    """Makes a device current for a while. None means the current one, or else device 0."""
    previous = current_device()
    if device is None:
        device = previous or 0
    if device != previous:
        set_device(device)
    try:
        yield
    finally:
        if previous not in (None, device):
            _set_device(previous)


def malloc(nbytes: int, device: int | None = None, *, policy: int = HUGE_FIRST) -> int:
    """aclrtMalloc: the driver sees the size rounded up to 32 bytes, plus 32."""
    with on_device(device):
        return _malloc(nbytes, policy)


def malloc_aligned(nbytes: int, device: int | None = None, *, policy: int = HUGE_FIRST) -> int:
    """aclrtMallocAlign32, which does not pad."""
    with on_device(device):
        return _malloc_aligned(nbytes, policy)


def malloc_as(module: str, nbytes: int, device: int | None = None) -> int:
    """rtMalloc, as a part of CANN such as "RUNTIME" or "GE" calls it. There is no padding."""
    with on_device(device):
        return _malloc_as(nbytes, hal.MODULES[module])


def free(address: int) -> None:
    _free(address)


def malloc_host(nbytes: int, *, uva: bool = False) -> int:
    """Pinned memory: driver space 2, or 6 with `uva`."""
    with on_device(None):
        return _malloc_host_with(nbytes, _UVA_CONFIG) if uva else _malloc_host(nbytes)


def free_host(address: int) -> None:
    _free_host(address)


def host_register(address: int, nbytes: int) -> int:
    """Pins host memory that the program already has. Returns its address on the device."""
    with on_device(None):
        return _host_register(address, nbytes)


def host_register_v2(address: int, nbytes: int, flags: int = MAPPED | PINNED) -> None:
    with on_device(None):
        _host_register_v2(address, nbytes, flags)


def host_unregister(address: int) -> None:
    with on_device(None):
        _host_unregister(address)


def mem_get_info(device: int | None = None) -> tuple[int, int]:
    """Free and total bytes."""
    free_bytes, total = U64(), U64()
    with on_device(device):
        _mem_info(ctypes.byref(free_bytes), ctypes.byref(total))
    return free_bytes.value, total.value
