# Like any job, it takes no sanitizer. Its calls must stay as they are written.
check_PROGRAMS += tests/heap/heap_job
tests_heap_heap_job_SOURCES = tests/heap/heap_job.c
tests_heap_heap_job_CFLAGS = $(BASE_CFLAGS) $(HARM_CFLAGS) -fno-builtin

if HAVE_CMOCKA
check_PROGRAMS += tests/heap/kept_test
TESTS += tests/heap/kept_test
tests_heap_kept_test_SOURCES = tests/heap/kept_test.c src/hook/heap/kept.c
tests_heap_kept_test_CFLAGS = $(TEST_CFLAGS)
tests_heap_kept_test_LDADD = $(CMOCKA_LIBS)
endif

EXTRA_DIST += \
	tests/heap/heap_tools.py \
	tests/heap/operators.cc \
	tests/heap/test_heap_blocks.py \
	tests/heap/test_heap_ledger.py \
	tests/heap/test_heap_sample.py \
	tests/heap/test_heap_verdicts.py
