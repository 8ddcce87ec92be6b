# Operators, blocks' lives, waste, and step against step.

EXTRA_DIST += tests/waste/acts.h \
	$(patsubst $(top_srcdir)/%,%,$(wildcard $(top_srcdir)/tests/waste/*.py))

if HAVE_CMOCKA
WASTE_TESTS = \
	tests/waste/alignment_test \
	tests/waste/endurance_test \
	tests/waste/op_views_test \
	tests/waste/prediction_test \
	tests/waste/verdict_test
check_PROGRAMS += $(WASTE_TESTS)
TESTS += $(WASTE_TESTS)

tests_waste_alignment_test_LDADD = $(UNIT_LIBS)
tests_waste_endurance_test_LDADD = $(UNIT_LIBS)
tests_waste_op_views_test_LDADD = $(UNIT_LIBS)
tests_waste_prediction_test_LDADD = $(UNIT_LIBS)
tests_waste_verdict_test_LDADD = $(UNIT_LIBS)
endif
