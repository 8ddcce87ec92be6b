# Measurements, which no test depends on.

EXTRA_DIST += bench/attach.py

check_PROGRAMS += bench/churn
bench_churn_SOURCES = bench/churn.c
bench_churn_CPPFLAGS = $(SIM_CPPFLAGS) -I$(top_srcdir)/include
bench_churn_CFLAGS = $(BASE_CFLAGS)
bench_churn_LDFLAGS = $(SIM_PROGRAM_FLAGS)
bench_churn_LDADD = $(SIM_LIBS)
EXTRA_DIST += bench/bounded.py bench/new_stacks.py

.PHONY: bench-bounded
bench-bounded: all
	$(MAKE) bench/churn
	python3 $(top_srcdir)/bench/bounded.py .

EXTRA_PROGRAMS += bench/recording
bench_recording_LDADD = $(MEMTOP_LIBS)

check_PROGRAMS += bench/mallocs bench/model_bytes
bench_model_bytes_LDADD = $(MEMTOP_LIBS)
bench_mallocs_CFLAGS = $(BASE_CFLAGS) -fno-builtin
EXTRA_DIST += bench/measure.py bench/peers.py bench/screen.py bench/train_step.py

.PHONY: bench
bench: all
	$(MAKE) bench/mallocs bench/model_bytes
	$(top_srcdir)/scripts/bench . $(BENCH)
