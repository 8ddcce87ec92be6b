EXTRA_DIST += $(patsubst $(top_srcdir)/%,%,$(wildcard $(addprefix $(top_srcdir)/tests/export/,*.py *.sh)))

check_PROGRAMS += tests/export/no_tmpfile.so
tests_export_no_tmpfile_so_SOURCES = tests/export/no_tmpfile.c
tests_export_no_tmpfile_so_CFLAGS = $(SHARED_CFLAGS)
tests_export_no_tmpfile_so_LDFLAGS = $(SHARED_LINK_FLAGS)
