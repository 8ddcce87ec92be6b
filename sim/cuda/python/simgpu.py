"""The simulated CUDA driver's own books, for a job that runs over it."""

import ctypes

HOST = 65
MANAGED = 66

_FIELDS = (
    "live peak allocs frees failures charged pool_used pool_reserved context others free capacity "
    "firmware imported registered launches graph_reserved"
).split()

driver = ctypes.CDLL("libcuda.so.1")


def _check(error: int) -> None:
    if error:
        raise RuntimeError(f"the simulated driver returned error {error}")


def counters(card: int = 0) -> "dict[str, int]":
    """This process's figures for a card, by NVML's index, or for HOST or MANAGED."""
    values = (ctypes.c_uint64 * len(_FIELDS))()
    _check(driver.simgpu_counters(card, values))
    return dict(zip(_FIELDS, values))


def uuid(card: int) -> str:
    text = ctypes.create_string_buffer(41)
    driver.simgpu_uuid_text(card, text)
    return text.value.decode()


def grow_context(size: int, card: int = 0) -> None:
    """Takes memory with no allocation, as loading kernels does."""
    _check(driver.simgpu_grow_context(card, ctypes.c_int64(size)))


def fail(times: int = 1) -> None:
    """The next allocations on a card are out of memory."""
    driver.simgpu_fail(times)
