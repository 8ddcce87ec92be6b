"""Tells memtop what a program is doing: its steps and phases, and who owns what it allocates.

Any job that memtop starts can import this. Anywhere else each call does nothing, so they can stay
in production code.
"""

from __future__ import annotations

import functools
import operator
import os
import threading
from typing import Any, Callable, TypeVar, cast

__all__ = ["Pool", "is_watching", "label", "mark", "pause", "resume", "snapshot", "span", "step"]

# The numbers of memtop.h.
_STEP, _SPAN_BEGIN, _SPAN_END, _MARK, _SNAPSHOT, _PAUSE, _RESUME = range(1, 8)
_LABEL_BEGIN, _LABEL_END, _LABEL_BLOCK = range(8, 11)
_POOL_ALLOC, _POOL_FREE, _POOL_RESERVE, _POOL_RELEASE, _IS_WATCHING = range(11, 16)

_COROUTINE, _GENERATOR = 0x80, 0x20  # flags of a code object

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _find_entry() -> Callable[[int, bytes | None, int, int], int]:
    try:
        import ctypes

        # PyDLL keeps the GIL, so no thread switch comes of a call.
        entry = ctypes.PyDLL(None).memtop_entry
    except (ImportError, OSError, AttributeError):
        return lambda call, text, what, size: 0
    entry.argtypes = ctypes.c_int, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64
    entry.restype = ctypes.c_uint64
    return entry


_entry = _find_entry() if os.name == "posix" else lambda call, text, what, size: 0


def _text(name: object) -> bytes:
    return str(name).encode("utf-8", "backslashreplace").replace(b"\0", b"\\0")


def _untraced(function: _Function) -> _Function:
    """Keeps torch.compile from tracing into ctypes, which it would warn of."""
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    return function


@_untraced
def _call(call: int, text: bytes | None = None, what: int = 0, size: int = 0) -> int:
    return _entry(call, text, what, size)


def is_watching() -> bool:
    """Whether memtop started this process."""
    return bool(_call(_IS_WATCHING))


def step() -> None:
    """Ends this process's step, if it is in one, and begins the next. The first is step 1."""
    _call(_STEP)


def mark(name: str) -> None:
    """An instant to come back to, as `--at mark:NAME`."""
    _call(_MARK, _text(name))


def snapshot(name: str = "") -> None:
    """A mark with the devices' own figures asked for afresh, and kept however long the run is."""
    _call(_SNAPSHOT, _text(name))


def pause() -> None:
    """Captures no stacks in this process until resume(). Bytes are counted all the time."""
    _call(_PAUSE)


def resume() -> None:
    """Captures stacks again, also in a job that was started with --paused."""
    _call(_RESUME)


class _Scope:
    """A context manager and a decorator, which may be in use on several threads at once."""

    def __init__(self, name: object, begin: int, end: int) -> None:
        self._name, self._begin, self._end = _text(name), begin, end
        self._open: dict[int, list[int]] = {}

    def __enter__(self) -> None:
        self._open.setdefault(threading.get_ident(), []).append(_call(self._begin, self._name))

    def __exit__(self, *exception: object) -> None:
        thread = threading.get_ident()
        if thread not in self._open:  # a generator that another thread has taken over
            thread = next(iter(self._open))
        _call(self._end, None, self._open[thread].pop())
        if not self._open[thread]:
            del self._open[thread]

    def __call__(self, function: _Function) -> _Function:
        flags = getattr(getattr(function, "__code__", None), "co_flags", 0)

        def run(*args: Any, **options: Any) -> Any:
            opened = _call(self._begin, self._name)
            try:
                return function(*args, **options)
            finally:
                _call(self._end, None, opened)

        def run_generator(*args: Any, **options: Any) -> Any:
            opened = _call(self._begin, self._name)
            try:
                return (yield from function(*args, **options))
            finally:
                _call(self._end, None, opened)

        async def run_coroutine(*args: Any, **options: Any) -> Any:
            opened = _call(self._begin, self._name)
            try:
                return await function(*args, **options)
            finally:
                _call(self._end, None, opened)

        wrapper = (
            run_coroutine if flags & _COROUTINE else run_generator if flags & _GENERATOR else run
        )
        return cast(_Function, functools.wraps(function)(wrapper))


def span(name: Any) -> Any:
    """A timed phase with its own peak and growth: `with span("a"):`, `@span("a")` or `@span`."""
    if callable(name):
        return span(getattr(name, "__qualname__", repr(name)))(name)
    return _Scope(name, _SPAN_BEGIN, _SPAN_END)


def _addresses(what: Any) -> list[int]:
    if hasattr(what, "untyped_storage"):  # a view starts in the middle of its block
        try:
            return [what.untyped_storage().data_ptr()]
        except (RuntimeError, NotImplementedError):  # sparse, fake or meta: no block of its own
            return []
    if hasattr(what, "parameters") and hasattr(what, "buffers"):
        what = [*what.parameters(), *what.buffers()]
    if isinstance(what, dict):
        what = list(what.values())
    if isinstance(what, (list, tuple)):
        return [address for each in what if each is not None for address in _addresses(each)]
    for name in "data_ptr", "address":
        if hasattr(what, name):
            value = getattr(what, name)
            return [value() if callable(value) else value]
    if isinstance(what, int):
        return [what]
    raise TypeError(
        "memtop.label() takes a tensor, a module, an address, or a list or dict of those, "
        f"not {type(what).__name__}"
    )


def label(name: str, tensor: Any = None) -> Any:
    """Names an owner. Labels nest, and the innermost is the owner.

    `with label("kv"):` and `@label("kv")` name what this thread allocates inside.
    `label("kv", tensor)` names a block that is already there, and returns the tensor. It also takes
    a module, an address, or a list or dict of those.
    """
    if tensor is None:
        return _Scope(name, _LABEL_BEGIN, _LABEL_END)
    for address in _addresses(tensor):
        _call(_LABEL_BLOCK, _text(name), address)
    return tensor


class Pool:
    """An allocator's own blocks, shown as the pool `custom` and labelled with its name.

    The address tells which device a block is on, and whether it lies inside another pool's block,
    where it adds to no total.
    """

    def __init__(self, name: str) -> None:
        self._name = _text(name)

    def reserve(self, address: int, size: int) -> None:
        """Memory that it carves blocks from."""
        _call(_POOL_RESERVE, None, operator.index(address), operator.index(size))

    def release(self, address: int) -> None:
        """The end of such a region, and of the blocks that are left in it."""
        _call(_POOL_RELEASE, None, operator.index(address))

    def alloc(self, address: int, size: int) -> None:
        _call(_POOL_ALLOC, self._name, operator.index(address), operator.index(size))

    def free(self, address: int) -> None:
        _call(_POOL_FREE, None, operator.index(address))
