"""What the hook takes an operator to do, from its schema."""

import json
import subprocess

import pytest
from harness import BUILD, needed

# A letter a value: read, written, both, only its metadata, escaping, or no tensor.
CASES = {
    "aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor": "rr.>w",
    "aten::add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)": "br.>w",
    "aten::neg.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)": "rw>w",
    "aten::copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)": "wr.>w",
    "aten::view_as(Tensor(a) self, Tensor other) -> Tensor(a)": "mm>m",
    "aten::unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]": "m.>m",
    "aten::new_empty(Tensor self, SymInt[] size, *, ScalarType? dtype=None) -> Tensor": "m..>m",
    "aten::ones_like(Tensor self) -> Tensor": "m>w",
    "aten::is_nonzero(Tensor self) -> bool": "r>.",
    "aten::_foreach_neg_(Tensor(a!)[] self) -> ()": "b>",
    "aten::index.Tensor(Tensor self, Tensor?[] indices) -> Tensor": "rr>w",
    'aten::f(int[2] a=[1, 1], str b="),\\"(", Tensor? c=None) -> (Tensor x, int)': "..r>w.",
    "mine::empty(Tensor(a) x, *, Tensor(b!) cache) -> Tensor(a)": "rb>m",
    "c10d::send(Tensor[] tensors, int dst) -> int": "e.>.",
    "npu::empty_with_format(int[] size) -> Tensor": ".>m",
    "aten::format(str self, ...) -> str": "?",
    "aten::cut(Tensor self": "?",
    "": "?",
    f"aten::wide({', '.join(['Tensor x'] * 160)}) -> Tensor": "?",
}


def roles(schemas):
    text = "".join(f"{each}\n" for each in schemas)
    return subprocess.check_output(
        [BUILD / "tests/ops/schemas"], input=text, text=True
    ).splitlines()


def test_each_kind_of_argument():
    assert dict(zip(CASES, roles(CASES))) == CASES


@pytest.mark.slow
def test_every_operator_that_pytorch_has():
    script = """if True:
        import json, torch
        def kind(value):
            text, alias = str(value.type), value.alias_info
            if text.replace("Optional[", "").replace("List[", "").rstrip("]") != "Tensor":
                return "."
            return "wbme" if alias and alias.is_write else "rwme"
        names = set(torch._C._dispatch_get_all_op_names())
        print(json.dumps({
            str(each): [*map(kind, each.arguments), ">", *map(kind, each.returns)]
            for each in torch._C._jit_get_all_schemas()
            if ".".join(filter(None, [each.name, each.overload_name])) in names
            and "..." not in str(each)
        }))
    """
    allowed = json.loads(
        subprocess.check_output([needed("MEMTOP_TEST_TORCH_PYTHON"), "-c", script])
    )
    assert len(allowed) > 3000
    wrong = {
        schema: found
        for schema, found in zip(allowed, roles(allowed))
        if len(found) != len(allowed[schema]) or not all(map(str.count, allowed[schema], found))
    }
    assert not wrong
