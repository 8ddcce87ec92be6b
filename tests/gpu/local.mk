include sim/cuda/local.mk

EXTRA_DIST += \
	tests/gpu/conftest.py tests/gpu/simulated.py tests/gpu/test_gpu_device.py \
	tests/gpu/test_gpu_doctor.py tests/gpu/test_gpu_script.py tests/gpu/test_gpu_torch.py

# to move
COLLECTOR_FILES += src/collector/cuda/nvml.c src/collector/monitor.c
IPC_FILES += src/ipc/uuid.h
CLI_FILES += \
	src/cli/doctor_cuda.c src/cli/doctor_cuda.h src/cli/doctor_cuda_pools.c \
	src/cli/doctor_cuda_probe.c src/cli/doctor_devices.c src/cli/doctor_devices.h \
	src/cli/doctor_packages.c src/cli/doctor_packages.h
