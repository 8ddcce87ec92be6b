# Fuzzers for what reads bytes that it cannot trust. Only clang links them: see scripts/fuzz.
FUZZERS = tests/fuzz/keyframe tests/fuzz/recording tests/fuzz/records tests/fuzz/ring
FUZZ_SOURCES = tests/fuzz/exercise.c tests/fuzz/exercise.h tests/fuzz/script.h
FUZZ_LIBS = tests/fuzz/libfuzzed.a $(EVENT_LIBS) $(DW_LIBS) $(ZSTD_LIBS) $(JANSSON_LIBS) -ldl
FUZZ_LINK_FLAGS = -fsanitize=fuzzer

EXTRA_PROGRAMS = $(FUZZERS) tests/fuzz/seeds
EXTRA_LIBRARIES = tests/fuzz/libfuzzed.a
CLEANFILES += $(FUZZERS) tests/fuzz/seeds tests/fuzz/libfuzzed.a

# All but the screen and the commands, which would double the time that it takes to build.
tests_fuzz_libfuzzed_a_SOURCES = $(UTIL_FILES) $(IPC_FILES) $(MODEL_FILES) $(STORE_FILES) \
	$(ANALYSIS_FILES) $(EXPORT_FILES) $(COLLECTOR_FILES) $(FUZZ_SOURCES)
tests_fuzz_libfuzzed_a_CFLAGS = $(libmemtop_a_CFLAGS) -fsanitize=fuzzer-no-link

tests_fuzz_keyframe_LDADD = $(FUZZ_LIBS)
tests_fuzz_keyframe_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_fuzz_recording_LDADD = $(FUZZ_LIBS)
tests_fuzz_recording_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_fuzz_records_LDADD = $(FUZZ_LIBS)
tests_fuzz_records_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_fuzz_ring_LDADD = $(FUZZ_LIBS)
tests_fuzz_ring_LDFLAGS = $(FUZZ_LINK_FLAGS)
tests_fuzz_seeds_SOURCES = tests/fuzz/seeds.c tests/unit/job.c tests/unit/random_job.c \
	tests/unit/wild_job.c
tests_fuzz_seeds_CFLAGS = $(AM_CFLAGS)
tests_fuzz_seeds_LDADD = $(FUZZ_LIBS) $(CMOCKA_LIBS)

fuzzers: $(FUZZERS) tests/fuzz/seeds
.PHONY: fuzzers
