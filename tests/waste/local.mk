# Operators, blocks' lives, waste, and step against step.

# to move
UTIL_FILES += src/util/patterns.h
MODEL_FILES += src/model/python_role.c src/model/python_role.h
ANALYSIS_FILES += src/analysis/align.c src/analysis/align.h src/analysis/diff_steps.c \
	src/analysis/diff_steps.h src/analysis/op_lists.c src/analysis/op_lists.h \
	src/analysis/waste.c src/analysis/waste.h src/analysis/waste_words.c src/analysis/waste_words.h
EXPORT_FILES += src/export/json_diff_steps.c src/export/json_operators.c \
	src/export/report_operators.h src/export/text_diff_steps.c src/export/text_operators.c
TUI_FILES += src/tui/op_review.c src/tui/op_review.h
