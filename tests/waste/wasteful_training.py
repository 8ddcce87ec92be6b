"""A training loop that keeps its logits through backward, and makes a buffer too soon."""

import memtop
import torch

embedding = torch.nn.Embedding(4096, 32)
optimizer = torch.optim.SGD(embedding.parameters(), lr=0.01, momentum=0.9)


def train(step):
    tokens = torch.arange(1024)
    histogram = torch.zeros(1 << 20)
    hidden = embedding(tokens)
    logits = hidden @ embedding.weight.T
    if step == 3:
        memtop.mark("logging")
        print(logits.detach().abs().max().item())
    loss = torch.nn.functional.cross_entropy(logits, tokens)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return (histogram + loss.detach()).sum().item()


for step in range(1, 6):
    memtop.step()
    train(step)
