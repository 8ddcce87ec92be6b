EXTRA_DIST += tests/export

check_PROGRAMS += tests/export/no_tmpfile.so
tests_export_no_tmpfile_so_SOURCES = tests/export/no_tmpfile.c
tests_export_no_tmpfile_so_CFLAGS = $(SHARED_CFLAGS)
tests_export_no_tmpfile_so_LDFLAGS = $(SHARED_LINK_FLAGS)

EXTRA_DIST += bench/exports.py

.PHONY: bench-export
bench-export: all
	$(MAKE) tests/e2e/native_job
	python3 $(top_srcdir)/bench/exports.py .

# to move
STORE_FILES += \
	src/store/draft.c \
	src/store/draft.h
EXPORT_FILES += \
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
	src/export/memscope.c \
	src/export/memscope.h \
	src/export/memscope_csv.c \
	src/export/memscope_db.c \
	src/export/memscope_texts.c \
	src/export/memscope_texts.h \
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
	src/export/series_title.c \
	src/export/series_title.h \
	src/export/sqlite_file.c \
	src/export/sqlite_file.h \
	src/export/torch.c \
	src/export/torch_segments.c \
	src/export/torch_segments.h \
	src/export/torch_words.c \
	src/export/torch_words.h
CLI_FILES += \
	src/cli/export_target.c \
	src/cli/export_target.h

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
