"""These tests run PyTorch as those of the simulated GPU and NPU do."""

import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / name) for name in ("e2e", "gpu", "torch_npu")]
