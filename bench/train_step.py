"""Trains a transformer with tiny tensors, and prints the CPU time that a step takes."""

import json
import statistics
import sys
import time

import torch

WARM_UP = 5


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = torch.nn.Transformer(32, 4, 3, 3, 64, batch_first=True)
    optimizer = torch.optim.AdamW(model.parameters())
    source, target = torch.randn(4, 16, 32), torch.randn(4, 16, 32)

    def step() -> int:
        start = time.process_time_ns()
        optimizer.zero_grad()
        model(source, target).sum().backward()
        optimizer.step()
        return time.process_time_ns() - start

    for _ in range(WARM_UP):
        step()
    # Several of these wait side by side and take turns, so the machine's moods touch all alike.
    print(flush=True)
    for line in sys.stdin:
        print(json.dumps(statistics.median(step() for _ in range(int(line)))), flush=True)


main()
