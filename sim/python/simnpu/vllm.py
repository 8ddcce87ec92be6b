"""vLLM's sleep mode: physical memory goes and returns beneath addresses that stay."""

from __future__ import annotations

import contextlib
from typing import Iterator

from . import acl, hal
from .pools import Pool

_PAGE = 2 << 20


class Sleeper(Pool):
    """Tensors that torch_npu's caching allocator holds in segments from vLLM's own allocator.

    The pool hears nothing of a sleep, so its counters stay as they are. `mapped` is the physical
    memory. `device` is a user id, and `logical` the driver's id for it, if that differs.
    simnpu.empty() has counters of its own, so on the same device use beside() in its place.
    """

    def __init__(self, device: int = 0, *, logical: int | None = None) -> None:
        super().__init__("ptaCaching", device)
        self.mapped = 0
        self._logical = device if logical is None else logical
        self._sizes: dict[int, int] = {}
        self._handles: dict[int, int] = {}
        self._backups: dict[int, int] = {}

    def malloc(self, nbytes: int) -> int:
        """A tensor that fills a segment of whole 2 MiB pages."""
        size = -(-nbytes // _PAGE) * _PAGE
        address = hal.address_reserve(size)
        self._sizes[address] = size
        self._map(address)
        self._count(used=size, reserved=size)
        self._send_reserved(address)
        self._domain.register(self.device, address, size)
        return address

    @contextlib.contextmanager
    def beside(self, nbytes: int) -> Iterator[None]:
        """An ordinary tensor, in the same counters. Afterwards the cache is emptied."""
        address = acl.malloc_aligned(nbytes, self.device)
        self._count(used=nbytes, reserved=nbytes)
        self._send_reserved(address)
        self._domain.register(self.device, address, nbytes)
        try:
            yield
        finally:
            self._send_reserved(address)
            self._domain.unregister(address)
            acl.free(address)
            self._count(used=-nbytes, reserved=-nbytes)

    def sleep(self, offload: tuple[int, ...] = ()) -> None:
        """Releases every page. The tensors in `offload` get a copy in pinned host memory."""
        for address in list(self._handles):
            if address in offload:
                self._backups[address] = acl.malloc_host(self._sizes[address])
            hal.unmap(address)
            hal.release(self._handles.pop(address))
            self.mapped -= self._sizes[address]

    def wake_up(self) -> None:
        for address in self._sizes:
            if address not in self._handles:
                self._map(address)
            if address in self._backups:
                acl.free_host(self._backups.pop(address))

    def _map(self, address: int) -> None:
        size = self._sizes[address]
        self._handles[address] = hal.create(size, self._logical)
        hal.map(address, size, self._handles[address])
        self.mapped += size
