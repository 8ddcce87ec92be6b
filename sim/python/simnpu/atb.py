"""ATB operations, which carve scratch regions out of a workspace that the caller owns."""

from __future__ import annotations

import contextlib
import ctypes
from typing import Any, Iterable, Iterator, NamedTuple, Sequence, Tuple, final

from . import acl
from ._native import INT, POINTER, U32, U64, check, declare
from ._tensor import Tensor

Region = Tuple[int, int]  # offset in the workspace, and size

_begin = declare("atb_operation_begin", POINTER, U64, result=POINTER)
_end = declare("atb_operation_end", POINTER, result=None)
_kernel_begin = declare("atb_kernel_begin", POINTER, POINTER, U64)
_kernel_end = declare("atb_kernel_end", POINTER, result=None)
_execute = declare("atb_execute", POINTER, POINTER, U64, POINTER, INT)

# Each one's aclDataType and size.
_DTYPES = {
    "float32": (0, 4),
    "float16": (1, 2),
    "int8": (2, 1),
    "int32": (3, 4),
    "int64": (9, 8),
    "bfloat16": (27, 2),
}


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


class View(NamedTuple):
    """A tensor as ATB knows it."""

    address: int
    shape: Sequence[int]
    dtype: str = "float16"


class Node(NamedTuple):
    """An operation, whose parts are Nodes: its kernels, which have none, or other operations."""

    name: str
    inputs: Sequence[View] = ()
    outputs: Sequence[View] = ()
    parts: Sequence[Any] = ()


class _View(ctypes.Structure):
    _fields_ = (
        ("data", POINTER),
        ("bytes", U64),
        ("dtype", INT),
        ("dims", U32),
        ("shape", ctypes.c_int64 * 8),
    )


class _Node(ctypes.Structure):
    pass


_Node._fields_ = (
    ("name", ctypes.c_char_p),
    ("inputs", ctypes.POINTER(_View)),
    ("outputs", ctypes.POINTER(_View)),
    ("parts", ctypes.POINTER(_Node)),
    ("counts", U64 * 3),
)


def _views(views: Sequence[View]) -> Any:
    array = (_View * len(views))()
    for i, (address, shape, dtype) in enumerate(views):
        number, nbytes = _DTYPES[dtype]
        for size in shape:
            nbytes *= size
        array[i] = _View(address, nbytes, number, len(shape), tuple(shape))
    return array


def _node(node: Node) -> _Node:
    parts = (_Node * len(node.parts))(*map(_node, node.parts))
    counts = len(node.inputs), len(node.outputs), len(node.parts)
    return _Node(node.name.encode(), _views(node.inputs), _views(node.outputs), parts, counts)


def run(
    operation: Node, workspace: Tensor | None = None, stream: int = 0, in_two_calls: bool = False
) -> None:
    """Runs it on the thread's device through ATB's C++ methods, which `--ops` sees."""
    place = (workspace.address, workspace.nbytes) if workspace else (None, 0)
    status = _execute(ctypes.byref(_node(operation)), *place, stream, in_two_calls)
    check(status, "Operation::Execute", out_of_memory=())
