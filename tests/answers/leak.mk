# Leaks, diffs and checks.
MODEL_FILES += src/model/trend_climb.c src/model/trend_climb.h
ANALYSIS_FILES += src/analysis/diff.c src/analysis/diff.h src/analysis/diff_match.c \
	src/analysis/diff_match.h src/analysis/leaks.c src/analysis/leaks.h \
	src/analysis/leak_forecast.c src/analysis/leak_leftovers.c src/analysis/leak_leftovers.h \
	src/analysis/leak_rule.c src/analysis/leak_rule.h
EXPORT_FILES += src/export/json_diff.c src/export/json_leaks.c src/export/json_leaks.h \
	src/export/report_diff.h src/export/report_leaks.c src/export/report_leaks.h \
	src/export/text_check.c src/export/text_check.h src/export/text_diff.c \
	src/export/text_leaks.c src/export/text_leaks.h
CLI_FILES += src/cli/command_check.c src/cli/command_diff.c
EXTRA_DIST += tests/answers/test_diff_and_check.py tests/answers/test_leaks.py \
	tests/answers/train.py

if HAVE_CMOCKA
LEAK_TESTS = tests/answers/diff_test tests/answers/leak_rule_test tests/answers/leak_variations_test
check_PROGRAMS += $(LEAK_TESTS)
TESTS += $(LEAK_TESTS)
LOOP_FILES = tests/answers/loop.c tests/answers/loop.h
tests_answers_leak_variations_test_SOURCES = tests/answers/leak_variations_test.c $(LOOP_FILES)
tests_answers_leak_variations_test_LDADD = $(UNIT_LIBS)
tests_answers_leak_rule_test_SOURCES = tests/answers/leak_rule_test.c $(LOOP_FILES)
tests_answers_leak_rule_test_LDADD = $(UNIT_LIBS)
tests_answers_diff_test_LDADD = $(UNIT_LIBS)
endif
