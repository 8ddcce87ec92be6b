"""Tells memtop what a program is doing: its steps and phases, and who owns what it allocates.

Any job that memtop starts can import this. Anywhere else each call does nothing, so they can stay
in production code.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import operator
import os
import sys
import threading
import types
from typing import Any, AsyncGenerator, Callable, Generator, TypeVar, cast

__all__ = [
    "Pool",
    "is_watching",
    "label",
    "mark",
    "pause",
    "resume",
    "snapshot",
    "span",
    "step",
    "step_end",
]

# The numbers of memtop.h.
_STEP, _SPAN_BEGIN, _SPAN_END, _MARK, _SNAPSHOT, _PAUSE, _RESUME = range(1, 8)
_LABEL_BEGIN, _LABEL_END, _LABEL_BLOCK = range(8, 11)
_POOL_ALLOC, _POOL_FREE, _POOL_RESERVE, _POOL_RELEASE, _IS_WATCHING, _STEP_END = range(11, 17)
_OVERLOOK = 17

_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200  # flags of a code object

_NOT_GIVEN: Any = object()  # a tensor that is None must come back as None
_NO_SCOPE = contextlib.nullcontext()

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


def _is_traced() -> bool:
    """Whether torch.compile is reading this code. A call would break its graph, so none is made."""
    compiler = sys.modules.get("torch.compiler")
    return hasattr(compiler, "is_dynamo_compiling") and cast(Any, compiler).is_dynamo_compiling()


def _untraced(function: _Function) -> _Function:
    """Keeps a PyTorch that is too old to be asked from tracing into ctypes, and warning of it."""
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    return function


@_untraced
def _send(call: int, name: object, what: int, size: int) -> int:
    text = None if name is None else _text(name)
    return _entry(call, text, operator.index(what), operator.index(size))


def _call(call: int, name: object = None, what: int = 0, size: int = 0) -> int:
    return 0 if _is_traced() else _send(call, name, what, size)


def is_watching() -> bool:
    """Whether memtop started this process."""
    return bool(_call(_IS_WATCHING))


def step() -> None:
    """Ends this process's step, if it is in one, and begins the next. The first is step 1."""
    _call(_STEP)


@atexit.register  # else the last step would take in the interpreter's teardown
def step_end() -> None:
    """Ends it and begins none. After the loop, this keeps what follows out of the last step."""
    _call(_STEP_END)


def mark(name: str) -> None:
    """An instant to come back to, as `--at mark:NAME`."""
    _call(_MARK, name)


def snapshot(name: str = "") -> None:
    """A mark with the devices' own figures asked for afresh, and kept if among the last 64."""
    _call(_SNAPSHOT, name)


def pause() -> None:
    """Captures no stacks in this process until resume(). Bytes are counted all the time."""
    _call(_PAUSE)


def resume() -> None:
    """Captures stacks again, also in a job that was started with --paused."""
    _call(_RESUME)


def _start_unwatched(items: AsyncGenerator[Any, Any]) -> Any:
    """Its first step. Its wrapper closes it, so the event loop must not do so at the same time."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda items: None)
    try:
        return items.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


class _Scope:
    """A context manager and a decorator, which may be in use on several threads at once."""

    def __init__(self, name: object, begin: int, end: int) -> None:
        self._name, self._begin, self._end = name, begin, end
        self._open: dict[int, list[int]] = {}

    def __enter__(self) -> None:
        if not _is_traced():
            self._open.setdefault(threading.get_ident(), []).append(_call(self._begin, self._name))

    def __exit__(self, *exception: object) -> None:
        if _is_traced():
            return
        # Another thread's, for a generator that this one has taken over.
        for thread in [threading.get_ident(), *self._open]:
            if self._open.get(thread):
                _call(self._end, None, self._open[thread].pop())
                if not self._open[thread]:
                    del self._open[thread]
                return

    def _around(self, begin: int) -> Any:
        """A scope for one call if this is of that kind, and else none."""
        return _Scope(self._name, begin, self._end) if begin == self._begin else _NO_SCOPE

    @types.coroutine
    def _drive(self, steps: Any) -> Generator[Any, Any, Any]:
        """`yield from steps`, with a label only while they run: other code has the thread between.

        Values pass through a list, so that no name here keeps them alive.
        """
        resume, passing = steps.send, [None]
        while True:
            try:
                with self._around(_LABEL_BEGIN):
                    passing.append(resume(passing.pop()))
            except StopIteration as stop:
                return stop.value
            try:
                passing.append((yield passing.pop()))
                resume = steps.send
            except BaseException as error:
                passing.append(cast(Any, error))
                resume = steps.throw

    def __call__(self, function: _Function) -> _Function:
        def run(*args: Any, **options: Any) -> Any:
            if _is_traced():
                return function(*args, **options)
            with self._around(self._begin):
                return function(*args, **options)

        def run_generator(*args: Any, **options: Any) -> Any:
            with self._around(_SPAN_BEGIN):
                return (yield from self._drive(function(*args, **options)))

        async def run_coroutine(*args: Any, **options: Any) -> Any:
            with self._around(_SPAN_BEGIN):
                return await self._drive(function(*args, **options))

        async def run_async_generator(*args: Any, **options: Any) -> AsyncGenerator[Any, Any]:
            with self._around(_SPAN_BEGIN):
                items = function(*args, **options)
                passing = [_start_unwatched(items)]
                while True:
                    try:
                        passing.append(await self._drive(passing.pop()))
                    except StopAsyncIteration:
                        return
                    try:
                        passing.append(items.asend((yield passing.pop())))
                    except BaseException as error:
                        passing.append(items.athrow(error))

        flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
        wrapper: Any = {
            _GENERATOR: run_generator,
            _COROUTINE: run_coroutine,
            _ASYNC_GENERATOR: run_async_generator,
        }.get(flags & (_GENERATOR | _COROUTINE | _ASYNC_GENERATOR), run)
        # torch.compile gives up on a code object that it has compiled eight times.
        wrapper.__code__ = wrapper.__code__.replace()
        return cast(_Function, functools.wraps(function)(wrapper))


def _scope(name: object, begin: int, end: int) -> Any:
    # Inside any other context manager, one graph break leaves the whole function uncompiled.
    return contextlib.nullcontext() if _is_traced() else _Scope(name, begin, end)


def span(name: Any) -> Any:
    """A timed phase with its own peak and growth: `with span("a"):`, `@span("a")` or `@span`."""
    if callable(name):
        return span(getattr(name, "__qualname__", repr(name)))(name)
    return _scope(name, _SPAN_BEGIN, _SPAN_END)


def _addresses(what: Any) -> list[int] | None:
    """None for what is no kind of memory. In a list or a dict, that is passed over."""
    if hasattr(what, "untyped_storage"):  # a view starts in the middle of its block
        try:
            _call(_OVERLOOK, None, 1)  # or --ops would take this for a use
            return [what.untyped_storage().data_ptr()]
        except (RuntimeError, ValueError):  # sparse, fake or lazy: no block of its own
            return []
        finally:
            _call(_OVERLOOK, None, 0)
    if hasattr(what, "parameters") and hasattr(what, "buffers"):
        what = [*what.parameters(), *what.buffers()]
    if isinstance(what, dict):
        what = list(what.values())
    if isinstance(what, (list, tuple)):
        return [address for each in what for address in _addresses(each) or ()]
    for name in "data_ptr", "address":
        if hasattr(what, name):
            value = getattr(what, name)
            return _addresses(value() if callable(value) else value)
    return [what] if isinstance(what, int) else None


def label(name: str, tensor: Any = _NOT_GIVEN) -> Any:
    """Names an owner. Labels nest, and the innermost is the owner.

    `with label("kv"):` and `@label("kv")` name what this thread allocates inside.
    `label("kv", tensor)` names a block that is already there, and returns the tensor. It also takes
    a module, an address, None, or a list or dict of those.
    """
    if tensor is _NOT_GIVEN:
        return _scope(name, _LABEL_BEGIN, _LABEL_END)
    addresses = [] if _is_traced() or tensor is None else _addresses(tensor)
    if addresses is None:
        raise TypeError(
            "memtop.label() takes a tensor, a module, an address, or a list or dict of those, "
            f"not {type(tensor).__name__}"
        )
    for address in addresses:
        _call(_LABEL_BLOCK, name, address)
    return tensor


class Pool:
    """An allocator's own blocks, shown as the pool `custom` and labelled with its name.

    The address tells which device a block is on, and whether it lies inside another pool's block,
    where it adds to no total.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def reserve(self, address: int, size: int) -> None:
        """Memory that it carves blocks from."""
        _call(_POOL_RESERVE, None, address, size)

    def release(self, address: int) -> None:
        """The end of such a region, and of the blocks that are left in it."""
        _call(_POOL_RELEASE, None, address)

    def alloc(self, address: int, size: int) -> None:
        _call(_POOL_ALLOC, self._name, address, size)

    def free(self, address: int) -> None:
        _call(_POOL_FREE, None, address)
