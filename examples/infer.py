"""Generates text with a small language model on the CPU. It knows nothing of memtop.

pip install torch transformers
memtop -- python infer.py
"""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dtype", default="float32", help="float32 is how the weights are stored")
    parser.add_argument("--tokens", type=int, default=400, help="how many to generate")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=getattr(torch, args.dtype))
    print("weights:", sum(p.nbytes for p in model.parameters()), "bytes")

    prompt = tokenizer("The server ran out of memory because", return_tensors="pt")
    length = {"min_new_tokens": args.tokens, "max_new_tokens": args.tokens}
    output = model.generate(**prompt, **length, return_dict_in_generate=True)
    layers = output.past_key_values.layers
    print("KV cache:", sum(layer.keys.nbytes + layer.values.nbytes for layer in layers), "bytes")
    print(tokenizer.decode(output.sequences[0][:40]))


if __name__ == "__main__":
    main()
