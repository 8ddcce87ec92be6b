# The jobs of the tests of harm. Like any job, they take no sanitizer.

HARM_CFLAGS = -g -fno-optimize-sibling-calls
HARM_SIM_PATH = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../../lib/memtop/sim/lib64'
HARM_LIBRARY_FLAGS = $(SHARED_LINK_FLAGS) -Wl,-soname,$(@F)

check_PROGRAMS += tests/harm/job
tests_harm_job_SOURCES = \
	tests/harm/extremes.c \
	tests/harm/job.c \
	tests/harm/job.h \
	tests/harm/kernel.c \
	tests/harm/loader.c \
	tests/harm/threads.c
tests_harm_job_CPPFLAGS = $(SIM_CPPFLAGS)
tests_harm_job_CFLAGS = $(BASE_CFLAGS) $(HARM_CFLAGS)
tests_harm_job_LDFLAGS = $(HARM_SIM_PATH),-rpath,'$$ORIGIN',-z,now
tests_harm_job_LDADD = tests/harm/libharm_early.so $(SIM_LIBS) -ldl

check_PROGRAMS += tests/harm/libharm_early.so
tests_harm_libharm_early_so_SOURCES = tests/harm/early.c tests/harm/early.h
tests_harm_libharm_early_so_CPPFLAGS = $(SIM_CPPFLAGS)
tests_harm_libharm_early_so_CFLAGS = $(SHARED_CFLAGS) $(HARM_CFLAGS)
tests_harm_libharm_early_so_LDFLAGS = $(HARM_LIBRARY_FLAGS) $(HARM_SIM_PATH)
tests_harm_libharm_early_so_LDADD = $(SIM_LIBS)

# The plug-ins find the simulator loaded already.
check_PROGRAMS += tests/harm/libharm_outer.so
tests_harm_libharm_outer_so_SOURCES = tests/harm/plugin.c
tests_harm_libharm_outer_so_CPPFLAGS = $(SIM_CPPFLAGS)
tests_harm_libharm_outer_so_CFLAGS = $(SHARED_CFLAGS) $(HARM_CFLAGS)
tests_harm_libharm_outer_so_LDFLAGS = $(HARM_LIBRARY_FLAGS) \
	-Wl,--enable-new-dtags,-rpath,'$$ORIGIN/inner'
tests_harm_libharm_outer_so_LDADD = $(SIM_LIBS) -ldl

check_PROGRAMS += tests/harm/inner/libharm_inner.so
tests_harm_inner_libharm_inner_so_SOURCES = tests/harm/plugin.c
tests_harm_inner_libharm_inner_so_CPPFLAGS = $(SIM_CPPFLAGS) -DINNER
tests_harm_inner_libharm_inner_so_CFLAGS = $(SHARED_CFLAGS) $(HARM_CFLAGS)
tests_harm_inner_libharm_inner_so_LDFLAGS = $(HARM_LIBRARY_FLAGS)
tests_harm_inner_libharm_inner_so_LDADD = $(SIM_LIBS) -ldl

check_PROGRAMS += tests/harm/busy_malloc.so
tests_harm_busy_malloc_so_SOURCES = tests/harm/busy_malloc.c
tests_harm_busy_malloc_so_CFLAGS = $(SHARED_CFLAGS) $(HARM_CFLAGS) -fno-builtin
tests_harm_busy_malloc_so_LDFLAGS = $(SHARED_LINK_FLAGS)

check_PROGRAMS += tests/harm/stalled_hook
tests_harm_stalled_hook_SOURCES = tests/harm/stalled_hook.c src/ipc/ring.c src/ipc/socket.c
tests_harm_stalled_hook_CFLAGS = $(BASE_CFLAGS)

EXTRA_DIST += \
	tests/harm/compare.py \
	tests/harm/conftest.py \
	tests/harm/test_bounded.py \
	tests/harm/test_collector_fails.py \
	tests/harm/test_cpython_suite.py \
	tests/harm/test_crowd.py \
	tests/harm/test_native_jobs.py \
	tests/harm/test_python_jobs.py \
	tests/harm/throwing.cc
