# Causes, leaks, diffs and checks, against planted faults and healthy jobs.

EXTRA_DIST += $(patsubst $(top_srcdir)/%,%,$(wildcard $(top_srcdir)/tests/answers/*.py))

if HAVE_CMOCKA
ANSWER_TESTS = tests/answers/cause_test tests/answers/diff_test tests/answers/gaps_test \
	tests/answers/leak_rule_test tests/answers/leak_variations_test
check_PROGRAMS += $(ANSWER_TESTS)
TESTS += $(ANSWER_TESTS)

LOOP_FILES = tests/answers/loop.c tests/answers/loop.h
tests_answers_leak_rule_test_SOURCES = tests/answers/leak_rule_test.c $(LOOP_FILES)
tests_answers_leak_variations_test_SOURCES = tests/answers/leak_variations_test.c $(LOOP_FILES)

tests_answers_cause_test_LDADD = $(UNIT_LIBS)
tests_answers_diff_test_LDADD = $(UNIT_LIBS)
tests_answers_gaps_test_LDADD = $(UNIT_LIBS)
tests_answers_leak_rule_test_LDADD = $(UNIT_LIBS)
tests_answers_leak_variations_test_LDADD = $(UNIT_LIBS)
endif
