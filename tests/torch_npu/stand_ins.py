"""Makes the libraries that a wheel needs and this machine lacks, from the wheel's own symbols.

Each function in them returns 0 and does nothing.

    stand_ins.py cuda SITE_PACKAGES            turns PyPI's CUDA build of torch into a CPU one
    stand_ins.py cann SITE_PACKAGES SIM HOME   makes HOME a CANN for torch_npu, over the simulator
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Iterable

HERE = Path(__file__).resolve().parent
OPERATOR = re.compile(rb"(aclnn\w+?)GetWorkspaceSize\0")

# As it loads, torch writes through one CUDA function's result, and makes a few C++ objects.
SPECIAL_BODIES = {"get_gil_checker": "slot", "OptionsC1E": "construct"}
PREAMBLE = """\
extern void *class_type_info[] __asm__("_ZTVN10__cxxabiv117__class_type_infoE");
static void *nothing(void) { return 0; }
static void *slot(void) { static void *value; return &value; }
static void *construct(const void **object)
{
    static const void *type[] = { class_type_info + 2, "7StandIn" };
    static const void *vtable[] = { 0, type, nothing, nothing, nothing };
    *object = vtable + 2;
    return object;
}
"""


def definition(name: str) -> str:
    if name.startswith("_ZTI"):  # a class's type_info, whose name pybind11 reads
        return f'const void *{name}[] = {{ class_type_info + 2, "{name[4:]}" }};\n'
    body = next((body for part, body in SPECIAL_BODIES.items() if part in name), "nothing")
    return f'__typeof__({body}) {name} __attribute__((weak, alias("{body}")));\n'


def build(library: Path, names: Iterable[str] = (), *arguments: str | Path) -> None:
    """The functions are weak, so that a C file among the compiler's arguments can replace some."""
    source = PREAMBLE + "".join(map(definition, sorted(names)))
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-g",
        "-O",
        f"-Wl,-soname,{library.name}",
        "-o",
        str(library),
    ]
    subprocess.run([*command, *arguments, "-xc", "-"], input=source, text=True, check=True)


def complaints(extension: Path, path: list[Path], *options: str) -> str:
    """What the loader says of a Python extension, with those directories to search."""
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C", "LD_LIBRARY_PATH": ":".join(map(str, path))}
    done = subprocess.run(["ldd", *options, extension], env=env, capture_output=True, text=True)
    return done.stdout + done.stderr


def satisfy(extension: Path, path: list[Path], catch_all: str) -> None:
    """Makes in path[0] each library that is not found. Unversioned symbols go to catch_all."""
    missing = re.findall(r"^\s+(\S+) => not found", complaints(extension, path), re.M)
    symbols: dict[str, set[str]] = {name: set() for name in missing}
    for name in symbols:
        build(path[0] / name)
    undefined = r"^undefined symbol: (?!_?Py)(\w+)(?:, version (\S+))?"
    versioned = set()
    for symbol, version in re.findall(undefined, complaints(extension, path, "-r"), re.M):
        # NVIDIA's symbols have their library's name as their version.
        symbols[version or catch_all].add(symbol)
        versioned.add(version)
    for name, functions in symbols.items():
        build(path[0] / name, functions, *(["-Wl,--default-symver"] if name in versioned else []))


def remove_cuda(packages: Path) -> None:
    """torch_npu refuses a torch with CUDA, and PyPI has no other for x86-64."""
    libraries = packages / "torch/lib"
    for pattern in ("*cuda*", "*nvrtc*", "*nvshmem*"):
        for library in libraries.glob(pattern):
            library.unlink()
    satisfy(next(packages.glob("torch/_C.*.so")), [libraries], "libtorch_cuda.so")
    with (packages / "torch/backends/cuda/__init__.py").open("a") as module:
        module.write("\n\ndef is_built():\n    return False\n")


def make_cann(packages: Path, sim: Path, home: Path) -> None:
    libraries = home / "lib64"
    for directory in (libraries, home / "runtime", home / "compiler", home / "opp"):
        directory.mkdir(parents=True)
    for library in (sim / "lib64").glob("*.so"):
        (libraries / library.name).symlink_to(library.resolve())
    extension = next(packages.glob("torch_npu/_C.*.so"))
    satisfy(extension, [libraries, packages / "torch/lib"], "libge_runner.so")
    # Some of ACL's functions are looked up through the compiler's library, which links to it.
    with_acl = ("-Wl,--no-as-needed", libraries / "libascendcl.so")
    build(libraries / "libacl_op_compiler.so", (), HERE / "compiler.c", *with_acl)

    # Operators are looked up by name, each as a pair of functions.
    code = (packages / "torch_npu/lib/libtorch_npu.so").read_bytes()
    operators = {name.decode() for name in OPERATOR.findall(code)}
    names = operators | {f"{name}GetWorkspaceSize" for name in operators}
    build(libraries / "libopapi.so", names, HERE / "operators.c")


def main(kind: str = "", *arguments: str) -> None:
    paths = [Path(argument) for argument in arguments]
    if (kind, len(paths)) == ("cuda", 1):
        remove_cuda(*paths)
    elif (kind, len(paths)) == ("cann", 3):
        make_cann(*paths)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
