EXTRA_DIST += tests/tui/conftest.py tests/tui/stage.h tests/tui/terminal.py \
	tests/tui/test_answers.py tests/tui/test_life.py tests/tui/test_process_views.py tests/tui/test_time.py \
	tests/tui/test_views.py

if HAVE_CMOCKA
TUI_TESTS = \
	tests/tui/aide_test \
	tests/tui/answers_test \
	tests/tui/busy_test \
	tests/tui/call_tree_test \
	tests/tui/canvas_test \
	tests/tui/chart_test \
	tests/tui/cursor_test \
	tests/tui/layout_test \
	tests/tui/log_test \
	tests/tui/processes_test \
	tests/tui/ui_test \
	tests/tui/upkeep_test
check_PROGRAMS += $(TUI_TESTS)
TESTS += $(TUI_TESTS)

tests_tui_aide_test_LDADD = $(UNIT_LIBS)
tests_tui_answers_test_LDADD = $(UNIT_LIBS)
tests_tui_busy_test_LDADD = $(UNIT_LIBS)
tests_tui_call_tree_test_LDADD = $(UNIT_LIBS)
tests_tui_canvas_test_LDADD = $(UNIT_LIBS)
tests_tui_chart_test_LDADD = $(UNIT_LIBS)
tests_tui_cursor_test_LDADD = $(UNIT_LIBS)
tests_tui_layout_test_LDADD = $(UNIT_LIBS)
tests_tui_log_test_LDADD = $(UNIT_LIBS)
tests_tui_processes_test_LDADD = $(UNIT_LIBS)
tests_tui_ui_test_LDADD = $(UNIT_LIBS)
tests_tui_upkeep_test_LDADD = $(UNIT_LIBS)
endif
