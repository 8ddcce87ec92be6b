"""Owners, against what real PyTorch's tensors say of themselves."""

import json
import textwrap

import pytest
from harness import GiB, MiB, device, needed

HELPERS = """
import json, os, torch, memtop
from torch import nn

def size(tensors):
    storages = {each.untyped_storage().data_ptr(): each.untyped_storage() for each in tensors}
    return sum(storage.nbytes() for storage in storages.values())

def llama(dtype=torch.float32):
    from transformers import LlamaConfig, LlamaForCausalLM
    shape = dict(hidden_size=128, intermediate_size=256, num_hidden_layers=3, num_attention_heads=4)
    return LlamaForCausalLM(LlamaConfig(vocab_size=2000, **shape)).to(dtype)

def check(name, **expected):
    memtop.snapshot(name)
    print(json.dumps([name, expected]), flush=True)
"""

TRAINING = """
    class Own(nn.Module):
        def __init__(self):
            super().__init__()
            self.table = nn.Parameter(torch.randn(2000, 128))
            self.body = nn.TransformerEncoder(nn.TransformerEncoderLayer(128, 4, 256), 2)
        def forward(self, tokens):
            return self.body(self.table[tokens]).square().mean()

    tokens = torch.randint(0, 2000, (4, 32))
    for name, make in ("own", Own), ("llama", llama):
        model = make()
        optimizer = torch.optim.AdamW(model.parameters())
        for step in range(2):
            optimizer.zero_grad()
            (model(tokens) if name == "own" else model(tokens, labels=tokens).loss).backward()
            optimizer.step()
        state = [value for each in optimizer.state.values() for value in each.values()]
        gradients = [each.grad for each in model.parameters()]
        check(name, weights=size([*model.parameters(), *model.buffers()]),
              gradients=size(gradients), optimizer=size(state))
        del model, optimizer, state, gradients
        __import__("gc").collect()
"""

GENERATION = """
    from transformers import LlamaForCausalLM
    llama().save_pretrained("saved")
    __import__("gc").collect()
    model = LlamaForCausalLM.from_pretrained("saved", dtype=torch.bfloat16)
    result = model.generate(
        torch.randint(0, 2000, (4, 64)), max_new_tokens=8, min_new_tokens=8, pad_token_id=0,
        return_dict_in_generate=True,
    )
    cache = [each for layer in result.past_key_values.layers for each in (layer.keys, layer.values)]
    check("generated", weights=size([*model.parameters(), *model.buffers()]), kv_cache=size(cache))
    memtop.label("draft", model.lm_head)
    check("labelled", draft=size([model.lm_head.weight]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("source", [TRAINING, GENERATION], ids=["training", "generation"])
def test_each_is_within_two_percent_of_the_tensors_own_figure(memtop, source):
    script = memtop.directory / "job.py"
    script.write_text(HELPERS + textwrap.dedent(source))
    job = memtop.record([needed("MEMTOP_TEST_TORCH_PYTHON"), script], timeout=300)
    checks = [json.loads(line) for line in job.stdout.splitlines()]
    assert len(checks) == 2
    for name, expected in checks:
        owners = device(job.at(f"mark:{name}"), "host")["owners"]
        assert {key: owners.get(key) for key in expected} == pytest.approx(expected, rel=0.02)


def test_the_drivers_modules_and_the_pools_have_owners_too(memtop):
    job = memtop.record("""
        def load_model(): return empty(GiB - 512)
        def allocate_kv_cache(): return empty(2 * GiB - 512)
        kept = load_model(), allocate_kv_cache(), hccl.Group([0]), empty(4 * MiB - 512)
        pools.Workspace().malloc(6 * MiB - 512)
        tell(counters()["driver"]["0"]["modules"]["HCCL"])
        os._exit(0)
    """)
    assert device(job.at("exit"))["owners"] == {
        "kv_cache": 2 * GiB,
        "weights": GiB,
        "communication": job.told[0],
        "workspace": 6 * MiB,
        "other": 4 * MiB,
    }
    assert "kv_cache 2.0 GiB, weights 1.0 GiB" in job.text("--at", "exit")
