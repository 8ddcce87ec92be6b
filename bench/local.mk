# Measurements, which no test depends on. `make check` builds their programs, so that none rots.

EXTRA_DIST += $(patsubst $(top_srcdir)/%,%,$(wildcard $(top_srcdir)/bench/*.py))

check_PROGRAMS += bench/churn bench/mallocs bench/model_bytes bench/recording bench/waste
bench_churn_SOURCES = bench/churn.c
bench_churn_CPPFLAGS = $(SIM_CPPFLAGS) -I$(top_srcdir)/include
bench_churn_CFLAGS = $(BASE_CFLAGS)
bench_churn_LDFLAGS = $(SIM_PROGRAM_FLAGS)
bench_churn_LDADD = $(SIM_LIBS)
bench_mallocs_CFLAGS = $(BASE_CFLAGS) -fno-builtin
bench_model_bytes_LDADD = $(MEMTOP_LIBS)
bench_recording_LDADD = $(MEMTOP_LIBS)
bench_waste_LDADD = $(MEMTOP_LIBS)

.PHONY: bench bench-bounded bench-export
bench: all
	$(MAKE) bench/churn bench/mallocs bench/model_bytes
	$(top_srcdir)/scripts/bench . $(BENCH)

bench-bounded: all
	$(MAKE) bench/churn
	python3 $(top_srcdir)/bench/bounded.py .

bench-export: all
	$(MAKE) tests/e2e/native_job
	python3 $(top_srcdir)/bench/exports.py .
