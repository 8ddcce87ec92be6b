"""Evaluation makes the logits of a whole prompt at once, and one prompt is very long."""

from __future__ import annotations

import memtop
import simnpu
from pace import Pace
from simnpu import GiB, KiB

VOCABULARY = 152064
PROMPT_TOKENS = (2100, 3900, 1200, 6400, 2800, 5100, 900, 4400, 3300, 65536)


def score(tokens: int, pace: Pace) -> int:
    hidden = simnpu.empty(tokens * 16 * KiB)
    logits = simnpu.empty(tokens * VOCABULARY * 4)
    pace.tick()
    return hidden.nbytes + logits.nbytes


def main() -> None:
    pace = Pace(__doc__, ticks=len(PROMPT_TOKENS), fix="work in chunks")
    weights = [simnpu.empty(GiB) for _ in range(30)]
    for tokens in PROMPT_TOKENS:
        chunk = 8192 if pace.fixed else tokens
        for start in range(0, tokens, chunk):
            score(min(chunk, tokens - start), pace)
        memtop.step()
        print(f"scored {tokens} tokens with {len(weights)} layers", flush=True)


if __name__ == "__main__":
    main()
