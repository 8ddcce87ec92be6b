# Operators, accesses and kernels, from the job to the records.

EXTRA_DIST += $(patsubst $(top_srcdir)/%,%,$(wildcard $(top_srcdir)/tests/ops/*.py \
	$(top_srcdir)/tests/ops/*.cc))


if HAVE_CMOCKA
check_PROGRAMS += tests/ops/records tests/ops/schemas
tests_ops_records_LDADD = $(UNIT_LIBS)
tests_ops_records_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=model_apply
tests_ops_schemas_SOURCES = tests/ops/schemas.c src/hook/ops/schema.c
tests_ops_schemas_CFLAGS = $(TEST_CFLAGS)

check_PROGRAMS += tests/ops/cxx_test
TESTS += tests/ops/cxx_test
tests_ops_cxx_test_LDADD = $(UNIT_LIBS)
endif
