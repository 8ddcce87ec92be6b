check_PROGRAMS += tests/memo/oracle.so
tests_memo_oracle_so_SOURCES = tests/memo/oracle.c $(CAPTURE_SOURCES)
tests_memo_oracle_so_CFLAGS = $(SHARED_CFLAGS) -fvisibility=hidden $(UNWIND_CFLAGS)
tests_memo_oracle_so_LDFLAGS = $(SHARED_LINK_FLAGS)
tests_memo_oracle_so_LDADD = -ldl

if HAVE_CMOCKA
check_PROGRAMS += tests/memo/memo_test
TESTS += tests/memo/memo_test
tests_memo_memo_test_SOURCES = tests/memo/memo_test.c $(CAPTURE_TEST_SUPPORT)
tests_memo_memo_test_CFLAGS = $(TEST_CFLAGS) $(UNWIND_CFLAGS)
tests_memo_memo_test_LDADD = $(CMOCKA_LIBS) -ldl

check_PROGRAMS += tests/memo/stamp_test
TESTS += tests/memo/stamp_test
tests_memo_stamp_test_SOURCES = tests/memo/stamp_test.c src/hook/stamp.c
tests_memo_stamp_test_CFLAGS = $(TEST_CFLAGS)
tests_memo_stamp_test_LDADD = $(CMOCKA_LIBS)
endif

EXTRA_DIST += tests/memo/test_against_libunwind.py
