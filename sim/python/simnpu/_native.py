"""The simulator's libraries, loaded as an extension module's dependencies would be."""

from __future__ import annotations

import ctypes
import os
from typing import Any, Callable

LIB64 = os.path.normpath(os.path.join(os.path.abspath(__file__), "../../../lib64"))

# Loaded first, an older driver answers to the name that the rest of the stack asks for.
if os.environ.get("SIMNPU_DRIVER"):
    _driver = ctypes.CDLL(os.path.join(LIB64, os.environ["SIMNPU_DRIVER"], "libascend_hal.so"))

# RTLD_LOCAL hides the stack from dlsym(RTLD_NEXT) in a hook, as it is hidden under torch_npu.
# CDLL releases the GIL during each call.
_stack = ctypes.CDLL(os.path.join(LIB64, "libsimnpu.so"), ctypes.RTLD_LOCAL)

POINTER = ctypes.c_void_p
INT = ctypes.c_int
U32 = ctypes.c_uint32
U64 = ctypes.c_uint64

ACL_OUT_OF_MEMORY = 207001
DRIVER_OUT_OF_MEMORY = 6


class Error(RuntimeError):
    """A call failed. `code` is the vendor's error number."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[type[Error], tuple[str, int]]:
        return type(self), (str(self), self.code)


class OutOfMemoryError(Error):
    """The memory asked for is not there."""


Error.__module__ = OutOfMemoryError.__module__ = "simnpu"


def declare(
    name: str, *parameters: Any, result: Any = INT, library: ctypes.CDLL = _stack
) -> Callable[..., Any]:
    """A C function, which returns whatever it returns."""
    function = library[name]
    function.argtypes = parameters
    function.restype = result
    return function


def check(
    code: int, call: str, out_of_memory: tuple[int, ...] = (ACL_OUT_OF_MEMORY, DRIVER_OUT_OF_MEMORY)
) -> None:
    if code in out_of_memory:
        raise OutOfMemoryError(f"{call} is out of memory ({code})", code)
    if code:
        raise Error(f"{call} failed with {code}", code)


def vendor(name: str, *parameters: Any) -> Callable[..., None]:
    """A vendor's function, called where a preloaded library can intercept it. Raises Error."""
    function = declare("simnpu_" + name, *parameters)

    def call(*arguments: object) -> None:
        check(function(*arguments), name)

    return call


def vendor_output(name: str, *parameters: Any, output: Any = U64) -> Callable[..., int]:
    """The same, for a function that writes its result through its first parameter."""
    function = declare("simnpu_" + name, POINTER, *parameters)

    def call(*arguments: object) -> int:
        out = output()
        check(function(ctypes.byref(out), *arguments), name)
        return int(out.value)

    return call
