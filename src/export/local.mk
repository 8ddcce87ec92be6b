EXPORT_FILES = \
	src/export/export.c \
	src/export/export.h \
	src/export/folded.c \
	src/export/frame_title.c \
	src/export/frame_title.h \
	src/export/html.c \
	src/export/html_chart.c \
	src/export/html_device.c \
	src/export/html_flame.c \
	src/export/html_page.c \
	src/export/html_page.h \
	src/export/html_verdict.c \
	src/export/json.c \
	src/export/json_device.c \
	src/export/json_device.h \
	src/export/json_diff.c \
	src/export/json_diff_steps.c \
	src/export/json_incident.c \
	src/export/json_incident.h \
	src/export/json_leaks.c \
	src/export/json_leaks.h \
	src/export/json_nodes.c \
	src/export/json_operators.c \
	src/export/json_stacks.c \
	src/export/json_stacks.h \
	src/export/json_timeline.c \
	src/export/json_timeline.h \
	src/export/json_value.c \
	src/export/json_value.h \
	src/export/memscope.c \
	src/export/memscope.h \
	src/export/memscope_csv.c \
	src/export/memscope_db.c \
	src/export/memscope_texts.c \
	src/export/memscope_texts.h \
	src/export/metrics.c \
	src/export/metrics.h \
	src/export/metrics_text.c \
	src/export/metrics_text.h \
	src/export/perfetto.c \
	src/export/perfetto_curves.c \
	src/export/perfetto_curves.h \
	src/export/perfetto_wire.c \
	src/export/perfetto_wire.h \
	src/export/pickle.c \
	src/export/pickle.h \
	src/export/replay.c \
	src/export/replay.h \
	src/export/replay_blocks.c \
	src/export/replay_blocks.h \
	src/export/replay_places.c \
	src/export/replay_places.h \
	src/export/replay_stacks.c \
	src/export/replay_stacks.h \
	src/export/report.c \
	src/export/report.h \
	src/export/report_diff.h \
	src/export/report_leaks.c \
	src/export/report_leaks.h \
	src/export/report_nodes.c \
	src/export/report_nodes.h \
	src/export/report_operators.h \
	src/export/series_title.c \
	src/export/series_title.h \
	src/export/sqlite_file.c \
	src/export/sqlite_file.h \
	src/export/text.c \
	src/export/text_check.c \
	src/export/text_check.h \
	src/export/text_diff.c \
	src/export/text_diff_steps.c \
	src/export/text_incident.c \
	src/export/text_leaks.c \
	src/export/text_leaks.h \
	src/export/text_nodes.c \
	src/export/text_operators.c \
	src/export/text_parts.h \
	src/export/text_timeline.c \
	src/export/torch.c \
	src/export/torch_segments.c \
	src/export/torch_segments.h \
	src/export/torch_words.c \
	src/export/torch_words.h \
	src/export/writer.c \
	src/export/writer.h

# The page's style and script, as the strings html_css and html_js.
HTML_ASSETS = src/export/html.css src/export/html.js
nodist_libmemtop_a_SOURCES = html_assets.c
nodist_tests_fuzz_libfuzzed_a_SOURCES = html_assets.c
EXTRA_DIST += $(HTML_ASSETS)
CLEANFILES += html_assets.c

html_assets.c: $(HTML_ASSETS)
	$(AM_V_GEN)for kind in css js; do \
		echo "const char html_$$kind[] = {" && \
		od -An -v -tu1 $(top_srcdir)/src/export/html.$$kind | sed 's/[0-9][0-9]*/&,/g' && \
		echo '0 };' || exit; \
	done >$@.tmp && mv $@.tmp $@
