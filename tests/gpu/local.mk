EXTRA_DIST += \
	tests/gpu/conftest.py tests/gpu/simulated.py tests/gpu/test_gpu_device.py \
	tests/gpu/test_gpu_doctor.py tests/gpu/test_gpu_script.py tests/gpu/test_gpu_torch.py
