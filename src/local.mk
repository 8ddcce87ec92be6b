include src/util/local.mk
include src/ipc/local.mk
include src/model/local.mk
include src/store/local.mk
include src/analysis/local.mk
include src/export/local.mk
include src/collector/local.mk
include src/nodes/local.mk
include src/tui/local.mk
include src/cli/local.mk
include src/hook/local.mk
include src/hook/link.mk

# The layers, each including only those above it here. The unit tests link the same library.
noinst_LIBRARIES += libmemtop.a
libmemtop_a_SOURCES = $(UTIL_FILES) $(IPC_FILES) $(MODEL_FILES) $(STORE_FILES) $(ANALYSIS_FILES) \
	$(EXPORT_FILES) $(COLLECTOR_FILES) $(NODES_FILES) $(TUI_FILES) $(CLI_FILES)
libmemtop_a_CPPFLAGS = $(AM_CPPFLAGS) -DBINDIR_TO_PKGLIBDIR='"$(BINDIR_TO_PKGLIBDIR)"'
libmemtop_a_CFLAGS = $(AM_CFLAGS) $(NCURSES_CFLAGS) $(EVENT_CFLAGS) $(DW_CFLAGS) $(ZSTD_CFLAGS) \
	$(JANSSON_CFLAGS) $(SQLITE_CFLAGS)
MEMTOP_LIBS = libmemtop.a $(NCURSES_LIBS) $(EVENT_LIBS) $(DW_LIBS) $(ZSTD_LIBS) $(JANSSON_LIBS) \
	$(SQLITE_LIBS) -ldl

# Relative, so that an installed tree can be moved.
BINDIR_TO_PKGLIBDIR = $(shell realpath -m -s --relative-to='$(bindir)' '$(pkglibdir)')

bin_PROGRAMS += memtop
memtop_SOURCES = src/cli/main.c
memtop_LDADD = $(MEMTOP_LIBS)
