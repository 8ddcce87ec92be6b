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
bench-bounded: all bench/churn
	python3 $(top_srcdir)/bench/bounded.py .

EXTRA_PROGRAMS += bench/recording
bench_recording_LDADD = $(MEMTOP_LIBS)
