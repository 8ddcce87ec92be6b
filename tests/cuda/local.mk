# Jobs for the tests of the CUDA backend. Like any job, they take no sanitizer.

check_PROGRAMS += tests/cuda/tour
tests_cuda_tour_SOURCES = tests/cuda/tour.c
tests_cuda_tour_CFLAGS = $(BASE_CFLAGS)
tests_cuda_tour_LDADD = $(SIMGPU_DRIVER) -ldl

check_PROGRAMS += tests/cuda/lookups
tests_cuda_lookups_SOURCES = tests/cuda/lookups.c
tests_cuda_lookups_CPPFLAGS = $(AM_CPPFLAGS) -DPROGRAM
tests_cuda_lookups_CFLAGS = $(BASE_CFLAGS)
tests_cuda_lookups_LDADD = -ldl

check_PROGRAMS += tests/cuda/libplain.so
tests_cuda_libplain_so_SOURCES = tests/cuda/lookups.c
tests_cuda_libplain_so_CFLAGS = $(SHARED_CFLAGS)
tests_cuda_libplain_so_LDFLAGS = $(SHARED_LINK_FLAGS) -Wl,-Bsymbolic
tests_cuda_libplain_so_LDADD = -ldl

check_PROGRAMS += tests/cuda/liblinked.so
tests_cuda_liblinked_so_SOURCES = tests/cuda/lookups.c
tests_cuda_liblinked_so_CFLAGS = $(SHARED_CFLAGS)
tests_cuda_liblinked_so_LDFLAGS = $(SHARED_LINK_FLAGS) -Wl,-Bsymbolic,--no-as-needed
tests_cuda_liblinked_so_LDADD = $(SIMGPU_DRIVER) -ldl

check_PROGRAMS += tests/cuda/librival.so
tests_cuda_librival_so_SOURCES = tests/cuda/rival.c
tests_cuda_librival_so_CFLAGS = $(SHARED_CFLAGS)
tests_cuda_librival_so_LDFLAGS = $(SHARED_LINK_FLAGS)
tests_cuda_librival_so_LDADD = -ldl

check_PROGRAMS += tests/cuda/libasker.so
tests_cuda_libasker_so_SOURCES = tests/cuda/asker.c
tests_cuda_libasker_so_CFLAGS = $(SHARED_CFLAGS) -fno-optimize-sibling-calls
tests_cuda_libasker_so_LDFLAGS = $(SHARED_LINK_FLAGS)
tests_cuda_libasker_so_LDADD = tests/simgpu/libcudart.so.13

EXTRA_DIST += \
	tests/cuda/abi.cc \
	tests/cuda/ranges.inc \
	tests/cuda/test_cuda_driver.py \
	tests/cuda/test_cuda_lookups.py \
	tests/cuda/test_cuda_real.py \
	tests/cuda/witness.c
