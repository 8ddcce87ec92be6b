"""Loads the simulated runtime, cuBLAS and CUPTI as torch is imported, which would take its own."""

import sys


class _BeforeTorch:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "torch":
            import ctypes

            for library in ("libcudart.so.13", "libcublas_idle.so", "libcupti_idle.so"):
                ctypes.CDLL(library, ctypes.RTLD_GLOBAL)


sys.meta_path.insert(0, _BeforeTorch())
