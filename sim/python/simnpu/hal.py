"""The driver, called directly. Devices are logical ids. Addresses and handles are integers."""

from __future__ import annotations

import ctypes

from ._native import POINTER, U32, U64, declare, vendor, vendor_output

DEVICE, HOST, DVPP, HOST_UVA = 1, 2, 3, 6  # spaces
NORMAL, HUGE, GIANT = 0, 1, 2  # page types

_module_name = declare("simnpu_module_name", U32, result=ctypes.c_char_p)
MODULES: dict[str, int] = {_module_name(i).decode(): i for i in range(256) if _module_name(i)}

_alloc = vendor_output("halMemAlloc", U64, U64)
_free = vendor("halMemFree", POINTER)
_address_reserve = vendor_output("halMemAddressReserve", U64)
_address_free = vendor("halMemAddressFree", POINTER)
_create = vendor_output("halMemCreate", U64, POINTER)
_release = vendor("halMemRelease", POINTER)
_map = vendor("halMemMap", POINTER, U64, POINTER)
_unmap = vendor("halMemUnmap", POINTER)
_retain = vendor_output("halMemRetainAllocationHandle", POINTER)
_get_info = vendor("halMemGetInfo", U32, POINTER)


def _module_id(module: str | int) -> int:
    return MODULES[module] if isinstance(module, str) else module


def flag(
    device: int = 0, *, module: str | int = "APP", page: int = NORMAL, space: int = DEVICE
) -> int:
    """halMemAlloc's flag, as the runtime would build it."""
    bits = _module_id(module) << 56 | 9 << 20 | space << 10 | (0, 1 << 17, 1 << 31)[page]
    return bits if space in (HOST, HOST_UVA) else bits | 1 << 14 | device


def alloc(
    nbytes: int,
    device: int = 0,
    *,
    module: str | int = "APP",
    page: int = NORMAL,
    space: int = DEVICE,
) -> int:
    return _alloc(nbytes, flag(device, module=module, page=page, space=space))


def free(address: int) -> None:
    _free(address)


def address_reserve(nbytes: int) -> int:
    return _address_reserve(nbytes)


def address_free(address: int) -> None:
    _address_free(address)


def create(
    nbytes: int,
    device: int = 0,
    *,
    module: str | int = "APP",
    page: int = HUGE,
    host: bool = False,
) -> int:
    """A handle on physical memory. The size must be a multiple of the page."""
    return _create(nbytes, (U32 * 8)(int(not host), device, _module_id(module), page))


def release(handle: int) -> None:
    _release(handle)


def map(address: int, nbytes: int, handle: int) -> None:
    _map(address, nbytes, handle)


def unmap(address: int) -> None:
    _unmap(address)


def retain(address: int) -> int:
    """The handle mapped at this address, with one more reference."""
    return _retain(address)


def get_info(device: int = 0) -> tuple[int, int]:
    """Free and total bytes. Fails until this process has opened the device."""
    info = (U64 * 33)()
    _get_info(device, info)
    total, free_bytes, huge_total, huge_free = info[:4]
    return free_bytes + huge_free, total + huge_total
