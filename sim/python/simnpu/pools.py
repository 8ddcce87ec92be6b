"""Other frameworks' allocators, each sending its pool events in the order that its source does.

Devices are user ids. None of this is thread-safe, and none of it is in simnpu.counters().
"""

from __future__ import annotations

import contextlib
from typing import Iterator

from . import acl
from .mstx import Domain

_MIB = 1 << 20


def _round_up(nbytes: int, unit: int) -> int:
    return -(-nbytes // unit) * unit


class Pool:
    """One allocator on one device, with its own counters."""

    def __init__(self, domain: str, device: int) -> None:
        self.device = device
        self.used = self.peak_used = self.reserved = self.peak_reserved = 0
        self._domain = Domain(domain)

    def counters(self) -> dict[str, int]:
        return {
            key: getattr(self, key) for key in ("used", "peak_used", "reserved", "peak_reserved")
        }

    def _count(self, used: int = 0, reserved: int = 0) -> None:
        self.used += used
        self.reserved += reserved
        self.peak_used = max(self.peak_used, self.used)
        self.peak_reserved = max(self.peak_reserved, self.reserved)

    def _send_reserved(self, address: int) -> None:
        self._domain.heap(self.device, address, self.reserved)


class Workspace(Pool):
    """torch_npu's workspace allocator: one buffer for each stream, which only grows.

    With `legacy` it is that of releases 7.0 and 7.1, which reports its buffers and not their use.
    """

    def __init__(self, device: int = 0, *, legacy: bool = False) -> None:
        super().__init__("msleaks" if legacy else "ptaWorkspace", device)
        self._legacy = legacy
        self._buffers: dict[int, tuple[int, int]] = {}
        self._last_stream = self._last_size = 0

    def malloc(self, nbytes: int, stream: int = 0) -> int:
        address, size = self._buffers.get(stream, (0, 0))
        if size < nbytes + 32:
            if address:
                self._drop(stream)
            size = _round_up(nbytes + 32, 2 * _MIB)
            address = acl.malloc_aligned(size, self.device, policy=acl.HUGE_ONLY)
            self._buffers[stream] = address, size
            self._count(reserved=size)
            if self._legacy:
                self._domain.register(self.device, address, size)
            else:
                self._send_reserved(address)
        self._last_stream, self._last_size = stream, size
        self._count(used=size)
        if not self._legacy:
            self._domain.register(self.device, address, self.used)  # the total, not the block
        return address

    def free(self) -> None:
        """Like the real one, it takes whatever is freed to be the last buffer handed out."""
        self._count(used=-self._last_size)
        if not self._legacy and self._last_stream in self._buffers:
            self._domain.unregister(self._buffers[self._last_stream][0])

    @contextlib.contextmanager
    def use(self, nbytes: int, stream: int = 0) -> Iterator[int]:
        """What one operator does."""
        address = self.malloc(nbytes, stream)
        try:
            yield address
        finally:
            self.free()

    def empty_cache(self) -> None:
        for stream in list(self._buffers):
            self._drop(stream)

    def _drop(self, stream: int) -> None:
        address, size = self._buffers.pop(stream)
        acl.free(address)
        self._count(reserved=-size)
        if self._legacy:
            self._domain.unregister(address)
        else:
            self._send_reserved(address)


class _Carver(Pool):
    """Cuts blocks from segments, first fit."""

    def __init__(self, domain: str, device: int) -> None:
        super().__init__(domain, device)
        self._segments: dict[int, int] = {}
        self._blocks: dict[int, int] = {}

    def _blocks_in(self, segment: int) -> list[int]:
        return sorted(a for a in self._blocks if 0 <= a - segment < self._segments[segment])

    def _find_room(self, size: int) -> int | None:
        for segment, segment_size in self._segments.items():
            start = segment
            for block in [*self._blocks_in(segment), segment + segment_size]:
                if block - start >= size:
                    return start
                start = block + self._blocks.get(block, 0)
        return None

    def _take(self, size: int, segment_size: int) -> int:
        address = self._find_room(size)
        if address is None:
            address = acl.malloc_aligned(segment_size, self.device)
            self._segments[address] = segment_size
            self._count(reserved=segment_size)
        self._blocks[address] = size
        self._count(used=size)
        return address

    def _give(self, address: int) -> None:
        self._count(used=-self._blocks.pop(address))

    def empty_cache(self) -> None:
        """Frees the empty segments, and sends no event."""
        for segment in [s for s in self._segments if not self._blocks_in(s)]:
            acl.free(segment)
            self._count(reserved=-self._segments.pop(segment))


class LegacyCaching(_Carver):
    """The events of torch_npu 7.0 and 7.1's caching allocator, in the domain it shares."""

    def __init__(self, device: int = 0) -> None:
        super().__init__("msleaks", device)

    def malloc(self, nbytes: int) -> int:
        size = _round_up(nbytes + 32, 512)
        address = self._take(size, 20 * _MIB if size < 10 * _MIB else _round_up(size, 2 * _MIB))
        self._send_reserved(address)
        self._domain.register(self.device, address, size)
        return address

    def free(self, address: int) -> None:
        self._give(address)
        self._send_reserved(address)
        self._domain.unregister(address)


class MindSpore(_Carver):
    """MindSpore's pool, which grows in units and sends its total after each block, not before."""

    def __init__(self, device: int = 0, *, unit: int = 1 << 30) -> None:
        super().__init__("mindsporeMemPool", device)
        self._unit = unit

    def malloc(self, nbytes: int) -> int:
        size = _round_up(nbytes, 512)
        address = self._take(size, _round_up(size, self._unit))
        self._domain.register(self.device, address, size)
        self._send_reserved(address)
        return address

    def free(self, address: int) -> None:
        self._give(address)
        self._domain.unregister(address)
        self._send_reserved(address)
