"""Loads the simulated runtime and libraries as torch is imported, which would take its own."""

import os
import sys

_LIBRARIES = ("libcudart.so.13", "libcublas_idle.so", "libcupti_idle.so", "libnccl_idle.so")


class _BeforeTorch:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "torch":
            import ctypes

            os.environ["TORCH_CUDNN_SDPA_DEPRIORITIZED"] = "1"  # cuDNN is not simulated
            for library in _LIBRARIES:
                ctypes.CDLL(library, ctypes.RTLD_GLOBAL)


sys.meta_path.insert(0, _BeforeTorch())
