# The simulated CUDA stack. Only the tests use it, so it is not installed.

SIMGPU_CPPFLAGS = $(SIM_CPPFLAGS) -DSIM_PREFIX='"SIMGPU"'
# For a library whose callers declare its functions themselves.
SIMGPU_BARE_CFLAGS = $(SIM_CFLAGS) -Wno-missing-prototypes
# As in NVIDIA's libraries, no preloaded library comes between one's own functions.
SIMGPU_LINK_FLAGS = $(SHARED_LINK_FLAGS) -Wl,-soname,$(@F),-Bsymbolic \
	-Wl,--disable-new-dtags,-rpath,'$$ORIGIN'

# For a program in tests/ that links the driver: its _LDADD and its _LDFLAGS.
SIMGPU_DRIVER = tests/simgpu/libcuda.so.1
SIMGPU_PROGRAM_FLAGS = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/simgpu'

check_PROGRAMS += tests/simgpu/libcuda.so.1
tests_simgpu_libcuda_so_1_SOURCES = \
	$(SIM_COMMON) sim/driver/addresses.c sim/driver/card.c \
	sim/cuda/driver/blocks.c sim/cuda/driver/blocks.h sim/cuda/driver/books.c \
	sim/cuda/driver/books.h sim/cuda/driver/contexts.c sim/cuda/driver/contexts.h \
	sim/cuda/driver/devices.c sim/cuda/driver/devices.h sim/cuda/driver/graphs.c \
	sim/cuda/driver/graphs.h sim/cuda/driver/launch.c \
	sim/cuda/driver/lookup.c sim/cuda/driver/memory.c sim/cuda/driver/pools.c \
	sim/cuda/driver/pools.h sim/cuda/driver/virtual.c sim/cuda/driver/virtual.h \
	sim/cuda/include/driver.h sim/cuda/include/simgpu.h
tests_simgpu_libcuda_so_1_CPPFLAGS = $(SIMGPU_CPPFLAGS)
tests_simgpu_libcuda_so_1_CFLAGS = $(SIM_CFLAGS)
tests_simgpu_libcuda_so_1_LDFLAGS = $(SIMGPU_LINK_FLAGS)

check_PROGRAMS += tests/simgpu/libnvidia-ml.so.1
tests_simgpu_libnvidia_ml_so_1_SOURCES = sim/common/basics.c sim/cuda/nvml/nvml.c
tests_simgpu_libnvidia_ml_so_1_CPPFLAGS = $(SIMGPU_CPPFLAGS)
tests_simgpu_libnvidia_ml_so_1_CFLAGS = $(SIMGPU_BARE_CFLAGS)
tests_simgpu_libnvidia_ml_so_1_LDFLAGS = $(SIMGPU_LINK_FLAGS)
tests_simgpu_libnvidia_ml_so_1_LDADD = $(SIMGPU_DRIVER)

check_PROGRAMS += tests/simgpu/libcudart.so.13
tests_simgpu_libcudart_so_13_SOURCES = \
	$(SIM_COMMON) sim/cuda/include/runtime.h sim/cuda/runtime/calls.c sim/cuda/runtime/idle.c \
	sim/cuda/runtime/kernels.c sim/cuda/runtime/loader.c sim/cuda/runtime/loader.h
tests_simgpu_libcudart_so_13_CPPFLAGS = $(SIMGPU_CPPFLAGS)
tests_simgpu_libcudart_so_13_CFLAGS = $(SIMGPU_BARE_CFLAGS)
tests_simgpu_libcudart_so_13_LDFLAGS = $(SIMGPU_LINK_FLAGS) -Wl,--default-symver
tests_simgpu_libcudart_so_13_LDADD = -ldl

check_PROGRAMS += tests/simgpu/libcublas_idle.so
tests_simgpu_libcublas_idle_so_SOURCES = sim/cuda/idle/cublas.c
tests_simgpu_libcublas_idle_so_CPPFLAGS = $(SIMGPU_CPPFLAGS)
tests_simgpu_libcublas_idle_so_CFLAGS = $(SIMGPU_BARE_CFLAGS)
tests_simgpu_libcublas_idle_so_LDFLAGS = $(SIMGPU_LINK_FLAGS)
tests_simgpu_libcublas_idle_so_LDADD = $(SIMGPU_DRIVER)

check_PROGRAMS += tests/simgpu/libcupti_idle.so
tests_simgpu_libcupti_idle_so_SOURCES = sim/cuda/idle/cupti.c
tests_simgpu_libcupti_idle_so_CFLAGS = $(SIMGPU_BARE_CFLAGS)
tests_simgpu_libcupti_idle_so_LDFLAGS = $(SIMGPU_LINK_FLAGS)

check_PROGRAMS += tests/simgpu/libnccl_idle.so
tests_simgpu_libnccl_idle_so_SOURCES = sim/common/basics.c sim/cuda/idle/nccl.c
tests_simgpu_libnccl_idle_so_CPPFLAGS = $(SIMGPU_CPPFLAGS)
tests_simgpu_libnccl_idle_so_CFLAGS = $(SIMGPU_BARE_CFLAGS)
tests_simgpu_libnccl_idle_so_LDFLAGS = $(SIMGPU_LINK_FLAGS)
tests_simgpu_libnccl_idle_so_LDADD = $(SIMGPU_DRIVER)

EXTRA_DIST += sim/cuda/python/simgpu.py sim/cuda/python/sitecustomize.py
