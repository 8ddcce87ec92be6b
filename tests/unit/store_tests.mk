# The tests of recordings as files.
if HAVE_CMOCKA
UNIT_TESTS += tests/unit/store_limits_test tests/unit/store_rolling_test tests/unit/store_seeker_test
tests_unit_libsupport_a_SOURCES += tests/unit/store_file.c tests/unit/store_file.h
tests_unit_store_limits_test_LDADD = $(UNIT_LIBS)
tests_unit_store_rolling_test_LDADD = $(UNIT_LIBS)
tests_unit_store_seeker_test_LDADD = $(UNIT_LIBS)
endif
