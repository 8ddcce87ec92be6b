# What the end-to-end tests need beside memtop itself. These are jobs, and take no sanitizer.

check_PROGRAMS += tests/e2e/native_job
tests_e2e_native_job_SOURCES = tests/e2e/native_job.c
tests_e2e_native_job_CPPFLAGS = $(SIM_CPPFLAGS)
tests_e2e_native_job_CFLAGS = $(BASE_CFLAGS) -g -fno-optimize-sibling-calls
tests_e2e_native_job_LDFLAGS = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../../lib/memtop/sim/lib64'
tests_e2e_native_job_LDADD = $(SIM_LIBS)

check_PROGRAMS += tests/e2e/static_job
tests_e2e_static_job_SOURCES = tests/e2e/static_job.c
tests_e2e_static_job_CFLAGS = -std=gnu11 $(WARN_CFLAGS) -fno-stack-protector
tests_e2e_static_job_LDFLAGS = -static -nostdlib

EXTRA_DIST += tests/conftest.py tests/harness.py tests/e2e/api_job.c \
	$(patsubst $(top_srcdir)/%,%,$(wildcard $(top_srcdir)/tests/e2e/*.py))
