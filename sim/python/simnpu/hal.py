"""The driver, called directly. Devices are logical ids. Addresses and handles are integers."""

from __future__ import annotations

import ctypes

from ._native import POINTER, U32, U64, declare, vendor, vendor_output

SVM, DEVICE, HOST, DVPP, HOST_UVA, UVM = 0, 1, 2, 3, 6, 7  # spaces
NORMAL, HUGE, GIANT = 0, 1, 2  # page types
HOST_ID = 65  # stands for the host where a device is asked for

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
_export = vendor_output("halMemExportToShareableHandle", POINTER)
_export_v2 = vendor("halMemExportToShareableHandleV2", POINTER, POINTER)
_import = vendor_output("halMemImportFromShareableHandle", U64, U32)
_import_v2 = vendor_output("halMemImportFromShareableHandleV2", POINTER, U32)
_host_register = vendor_output("halHostRegister", POINTER, U64, U32, U32)
_host_unregister = vendor("halHostUnregister", POINTER, U32)
_host_unregister_ex = vendor("halHostUnregisterEx", POINTER, U32, U32)
_usage = vendor_output("halGetMemUsageInfo", U32, POINTER, U64)
_device_count = vendor_output("drvGetDevNum", output=U32)
_physical_id = vendor_output("drvDeviceGetPhyIdByIndex", U32, output=U32)
_get_info = vendor("halMemGetInfo", U32, POINTER)


class _Usage(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 32), ("now", U64), ("peak", U64), ("reserved", U64 * 8))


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


def create_without_prop(nbytes: int) -> int:
    """Passes a null `prop`, which the driver refuses."""
    return _create(nbytes, None)


def release(handle: int) -> None:
    _release(handle)


def map(address: int, nbytes: int, handle: int) -> None:
    _map(address, nbytes, handle)


def unmap(address: int) -> None:
    _unmap(address)


def retain(address: int) -> int:
    """The handle mapped at this address, with one more reference."""
    return _retain(address)


def export_handle(handle: int) -> int:
    """A share, which any process with the same SIMNPU_STATE can import."""
    return _export(handle)


def export_handle_v2(handle: int) -> bytes:
    share = ctypes.create_string_buffer(128)
    _export_v2(share, handle)
    return share.raw


def import_handle(share: int | bytes, device: int = 0) -> int:
    """A handle on exported memory. It takes no memory, and keeps the exporter's alive."""
    return _import(share, device) if isinstance(share, int) else _import_v2(share, device)


def host_register(address: int, nbytes: int, device: int = 0, *, kind: int = 0) -> int:
    """Pins the program's own memory. Returns its address on the device."""
    return _host_register(address, nbytes, kind, device)


def host_unregister(address: int, device: int = 0, *, kind: int | None = None) -> None:
    """halHostUnregister, or with a `kind` halHostUnregisterEx."""
    if kind is None:
        _host_unregister(address, device)
    else:
        _host_unregister_ex(address, device, kind)


def usage(device: int = 0) -> dict[str, tuple[int, int]]:
    """halGetMemUsageInfo: this process's current and peak bytes by module, in whole pages."""
    rows = (_Usage * 128)()
    count = _usage(device, rows, len(rows))
    return {row.name.decode(): (row.now, row.peak) for row in rows[:count]}


def device_count() -> int:
    return _device_count()


def physical_id(device: int) -> int:
    return _physical_id(device)


def get_info(device: int = 0) -> tuple[int, int]:
    """Free and total bytes. Fails until this process has opened the device."""
    info = (U64 * 33)()
    _get_info(device, info)
    total, free_bytes, huge_total, huge_free = info[:4]
    return free_bytes + huge_free, total + huge_total
