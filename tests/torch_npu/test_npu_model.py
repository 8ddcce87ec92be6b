"""A transformers model trained on the real torch_npu, with operators that compute nothing."""

import pytest
from harness import EXPANDABLE, MiB, device, line_of, stacks
from real_npu import RELEASES, checkpoints, job_for

pytestmark = [pytest.mark.slow, RELEASES]

TRAINING = """
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=8192, hidden_size=512, intermediate_size=1408, num_hidden_layers=2,
        num_attention_heads=8, num_key_value_heads=2,
    )
    with torch.device("npu"):
        model = LlamaForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters())
    checkpoint(weights=sum(weight.nbytes for weight in model.parameters()))
    for _ in range(2):
        tokens = torch.randint(config.vocab_size, (4, 256)).npu()
        loss = model(tokens, labels=tokens).loss
        checkpoint()
        loss.backward()
        checkpoint()
        optimizer.step()
        optimizer.zero_grad()
        checkpoint()
    torch.npu.empty_cache()
    checkpoint()
"""


def held_at(report, script, text):
    line = line_of(script, text)
    sites = ((stack["site"], stack["live"]) for stack in stacks(report))
    return sum(live for site, live in sites if (site["file"], site["line"]) == (str(script), line))


@pytest.mark.parametrize(
    "variables",
    [{}, {**EXPANDABLE, "TASK_QUEUE_ENABLE": "2"}],
    ids=["default", "expandable, with workspaces of their own"],
)
def test_forward_backward_and_optimizer_equal_torch(memtop, release, variables):
    command = job_for(memtop, release, TRAINING, **variables)
    books, reports = zip(*checkpoints(memtop, command, 8))
    assert set(books[-1]["expandable"]) == {bool(variables)}
    assert books[-1]["pool"]["0"]["allocs"] > 500

    # Blocks are rounded up, and one that is not worth splitting is given whole.
    weights, script = books[0]["weights"], command[1]
    assert weights <= held_at(reports[-1], script, "model = Llama") < weights + 8 * MiB
    assert 2 * weights <= held_at(reports[-1], script, "optimizer.step()") < 2 * weights + 16 * MiB
    activations = [held_at(report, script, "loss = model(") for report in reports]
    assert activations[1] > 32 * MiB > MiB > activations[2]
    assert ("pta_workspace" in device(reports[-1])["pools"]) == bool(variables)
