"""ATB operations, which carve scratch regions out of a workspace that the caller owns."""

from __future__ import annotations

import contextlib
from typing import Iterable, Iterator, Sequence, Tuple, final

from . import acl
from ._native import POINTER, U64, check, declare
from ._tensor import Tensor

Region = Tuple[int, int]  # offset in the workspace, and size

_begin = declare("atb_operation_begin", POINTER, U64, result=POINTER)
_end = declare("atb_operation_end", POINTER, result=None)
_kernel_begin = declare("atb_kernel_begin", POINTER, POINTER, U64)
_kernel_end = declare("atb_kernel_end", POINTER, result=None)


@final
class Operation:
    """A context manager: the workspace is a registered heap inside the `with` block.

    With `set_device=False` it runs on whatever device the thread has, which may be none.
    """

    def __init__(self, workspace: Tensor, *, set_device: bool = True) -> None:
        self._workspace = workspace
        self._set_device = set_device
        self._handle: int | None = None

    def __enter__(self) -> Operation:
        workspace = self._workspace
        with acl.on_device(workspace.device) if self._set_device else contextlib.nullcontext():
            self._handle = _begin(workspace.address, workspace.nbytes)
        if not self._handle:
            raise MemoryError
        return self

    def __exit__(self, *exception: object) -> None:
        handle, self._handle = self._handle, None
        _end(handle)

    @contextlib.contextmanager
    def kernel(self, regions: Sequence[Region]) -> Iterator[None]:
        """The regions are registered, as one batch, inside the `with` block."""
        if not self._handle:
            raise RuntimeError("a kernel runs only inside its operation's `with` block")
        fields = [field for offset, size in regions for field in (offset, size)]
        array = (U64 * len(fields))(*fields)
        check(_kernel_begin(self._handle, array, len(regions)), "atb_kernel_begin")
        try:
            yield
        finally:
            if self._handle:
                _kernel_end(self._handle)


def execute(workspace: Tensor, kernels: Iterable[Sequence[Region]]) -> None:
    """Runs a whole operation."""
    with Operation(workspace) as operation:
        for regions in kernels:
            with operation.kernel(regions):
                pass
