"""An LLM server on two simulated NPUs, with a bug: it never evicts a finished chat's KV cache.

It runs out of memory after about 35 seconds. Watch it with memtop to see why.
"""

from __future__ import annotations

import argparse
import itertools
import os
import random
import time

import simnpu
from simnpu import GiB, KiB, MiB, Tensor

os.environ.setdefault("SIMNPU_DEVICES", "2")
os.environ.setdefault("SIMNPU_CAPACITY", "64G")
os.environ.setdefault("SIMNPU_HIDDEN", "1G")

HEADS = {0: 34, 1: 30}  # tensor parallel: the attention heads on each device
LAYERS = 16
CHUNK_TOKENS = 128
PROMPT_TOKENS = (4000, 7000)
REPLY_TOKENS = 12
PAGE_BYTES = 3 * MiB  # for each head: a chunk's activations, or a page of the KV cache
RERANK_CHAT = 17


class Clock:
    """Sleeps in place of computing, so that the whole run takes the time asked for."""

    def __init__(self, seconds: float) -> None:
        self.scale = seconds / 35
        self.due = time.monotonic()

    def work(self, seconds: float) -> None:
        self.due += seconds * self.scale
        time.sleep(max(0, self.due - time.monotonic()))


class Server:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.weights: list[Tensor] = []
        self.kv_cache: dict[int, list[Tensor]] = {}
        self.token_buffer = simnpu.pinned(16 * MiB)

    def init_runtime(self) -> None:
        for device in HEADS:
            simnpu.acl.malloc_as("RUNTIME", 160 * MiB, device)
            simnpu.acl.malloc_as("GE", 224 * MiB, device)

    def init_communication(self) -> None:
        self.groups = [simnpu.hccl.Group(list(HEADS)) for _ in range(4)]
        self.clock.work(0.2)

    def load_model(self) -> None:
        staging = simnpu.pinned(32 * MiB)
        for _ in range(LAYERS):
            for mib_per_head in (9, 3, 24, 12):  # qkv, output, gate and up, down
                for device, heads in HEADS.items():
                    self.weights.append(simnpu.empty(heads * mib_per_head * MiB, device))
                self.clock.work(0.03)
        del staging

    def attention(self, tokens: int, device: int) -> None:
        part = HEADS[device] * (tokens + 256) * KiB
        workspace = simnpu.empty(4 * part, device)
        scratch, scores, context = (0, part), (part, 2 * part), (3 * part, part)
        simnpu.atb.execute(workspace, [[scratch, scores], [scores, scores], [scores, context]])

    def prefill(self, tokens: int) -> list[Tensor]:
        """Reads the prompt in chunks, whose activations are kept until the last is done."""
        activations = []
        for _ in range(0, tokens, CHUNK_TOKENS):
            for device, heads in HEADS.items():
                self.attention(CHUNK_TOKENS, device)
                activations.append(simnpu.empty(heads * PAGE_BYTES, device))
            self.clock.work(0.017)
        return activations

    def grow_cache(self, chat: int) -> None:
        cache = self.kv_cache.setdefault(chat, [])
        for device, heads in HEADS.items():
            cache.append(simnpu.empty(heads * PAGE_BYTES, device))

    def decode(self) -> None:
        """Produces one token."""
        hidden = {}
        for _ in range(LAYERS):
            for device in HEADS:
                self.attention(1, device)
                hidden[device] = simnpu.empty(16 * KiB, device)
        self.clock.work(0.04)

    def rerank(self) -> None:
        """One large request, which fits only once the allocator has released its cache."""
        scores = simnpu.empty(13 * GiB, device=0)
        self.clock.work(0.4)
        del scores
        simnpu.empty_cache()

    def serve(self, chat: int, tokens: int) -> None:
        self.prefill(tokens)
        if chat == RERANK_CHAT:
            self.rerank()
        for _ in range(REPLY_TOKENS):
            self.grow_cache(chat)
            self.decode()
        # The bug: this is where `del self.kv_cache[chat]` belongs.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=35, help="time to run out of memory in")
    parser.add_argument("--fix", action="store_true", help="evict each chat that has finished")
    options = parser.parse_args()
    server = Server(Clock(options.seconds))
    server.init_runtime()
    server.init_communication()
    server.load_model()
    print(f"model loaded: {sum(w.nbytes for w in server.weights) / GiB:.0f} GiB", flush=True)

    prompts = random.Random(1)
    shortest, longest = PROMPT_TOKENS
    for chat in range(1, 31) if options.fix else itertools.count(1):
        tokens = shortest + int(prompts.random() * (longest - shortest))
        step = simnpu.mstx.range_start("step start")
        server.serve(chat, tokens)
        if options.fix:
            del server.kv_cache[chat]
        simnpu.mstx.range_end(step)
        if chat % 3 == 0:
            free, _ = simnpu.mem_get_info(0)
            print(f"{chat} chats served, {free / GiB:.1f} GiB free on npu:0", flush=True)


if __name__ == "__main__":
    main()
