"""A real training loop on the CPU, with or without a leak. It prints what it kept in each step."""

import argparse
import time

import memtop
import torch

parser = argparse.ArgumentParser()
parser.add_argument("--leak", choices=["outputs", "graph", "cat"])
parser.add_argument("--marks", action="store_true")
parser.add_argument("--seconds", type=float, default=3)
args = parser.parse_args()


def main():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    layer = torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    optimizer = torch.optim.AdamW(model.parameters())
    kept, history, total, times = [], torch.empty(0), 0, []
    while len(times) < 30 or times[-1] - times[0] < args.seconds:
        batch = torch.randn(8, 16 + len(times) * 7 % 17, 64)
        output = model(batch)
        loss = output.square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        sample = output.detach()[:, :16]
        if args.leak == "outputs":
            kept.append(sample * 2)
        elif args.leak == "cat":
            history = torch.cat([history, sample.flatten()])
        elif args.leak == "graph":
            total = total + model(batch[:, :16]).mean()
        times.append(time.monotonic())
        if args.marks:
            memtop.step()
    print(sample.nbytes, (len(times) - 1) / (times[-1] - times[0]))


main()
