# Operators, blocks' lives, waste, and step against step.

EXTRA_DIST += tests/waste/acts.h \
	$(patsubst $(top_srcdir)/%,%,$(wildcard $(top_srcdir)/tests/waste/*.py))

EXTRA_PROGRAMS += bench/waste
bench_waste_LDADD = $(MEMTOP_LIBS)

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

# to move
UTIL_FILES += src/util/patterns.h
MODEL_FILES += src/model/python_role.c src/model/python_role.h
ANALYSIS_FILES += src/analysis/align.c src/analysis/align.h src/analysis/diff_steps.c \
	src/analysis/diff_steps.h src/analysis/op_lists.c src/analysis/op_lists.h \
	src/analysis/waste.c src/analysis/waste.h src/analysis/waste_words.c src/analysis/waste_words.h
EXPORT_FILES += src/export/json_diff_steps.c src/export/json_operators.c \
	src/export/report_operators.h src/export/text_diff_steps.c src/export/text_operators.c
TUI_FILES += src/tui/op_review.c src/tui/op_review.h src/tui/op_widgets.c
