# The real torch_npu over the simulator. stand_ins.py compiles the C files when it needs them.

EXTRA_DIST += \
	tests/torch_npu/compiler.c \
	tests/torch_npu/conftest.py \
	tests/torch_npu/install.sh \
	tests/torch_npu/operators.c \
	tests/torch_npu/real_npu.py \
	tests/torch_npu/requirements.txt \
	tests/torch_npu/run \
	tests/torch_npu/stand_ins.py \
	tests/torch_npu/test_npu_caching.py \
	tests/torch_npu/test_npu_model.py \
	tests/torch_npu/test_npu_other_pools.py
