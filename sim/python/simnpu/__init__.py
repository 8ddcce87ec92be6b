"""A small torch-like face on the simulated Ascend stack.

    import simnpu

    weights = simnpu.empty(2 * simnpu.GiB, device=0)
    del weights
    print(simnpu.counters()["pool"]["0"])

The SIMNPU_* variables are read at first use, so a program may set them after this import.
Only SIMNPU_DRIVER is read now.
"""

from . import acl, atb, hal, hccl, kernels, mstx, pools, vllm
from ._native import Error, OutOfMemoryError
from ._tensor import Tensor, empty, empty_cache, pinned
from .acl import current_device, device_count, mem_get_info, set_device
from .control import ALWAYS, counters, fail, hide, unhide

KiB = 1 << 10
MiB = 1 << 20
GiB = 1 << 30

__all__ = [
    "ALWAYS",
    "Error",
    "GiB",
    "KiB",
    "MiB",
    "OutOfMemoryError",
    "Tensor",
    "acl",
    "atb",
    "counters",
    "current_device",
    "device_count",
    "empty",
    "empty_cache",
    "fail",
    "hal",
    "hccl",
    "hide",
    "kernels",
    "mem_get_info",
    "mstx",
    "pinned",
    "pools",
    "set_device",
    "unhide",
    "vllm",
]
