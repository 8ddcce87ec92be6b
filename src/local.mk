# The layers, each including only those above it here. The unit tests link the same library.
noinst_LIBRARIES += libmemtop.a
libmemtop_a_SOURCES = $(UTIL_FILES) $(IPC_FILES) $(MODEL_FILES) $(STORE_FILES) $(ANALYSIS_FILES) \
	$(EXPORT_FILES) $(COLLECTOR_FILES) $(TUI_FILES) $(CLI_FILES)
libmemtop_a_CPPFLAGS = $(AM_CPPFLAGS) -DBINDIR_TO_PKGLIBDIR='"$(BINDIR_TO_PKGLIBDIR)"'
libmemtop_a_CFLAGS = $(AM_CFLAGS) $(NCURSES_CFLAGS) $(EVENT_CFLAGS) $(DW_CFLAGS) $(ZSTD_CFLAGS) \
	$(JANSSON_CFLAGS)
MEMTOP_LIBS = libmemtop.a $(NCURSES_LIBS) $(EVENT_LIBS) $(DW_LIBS) $(ZSTD_LIBS) $(JANSSON_LIBS) -ldl

# Relative, so that an installed tree can be moved.
BINDIR_TO_PKGLIBDIR = $(shell realpath -m -s --relative-to='$(bindir)' '$(pkglibdir)')

bin_PROGRAMS += memtop
memtop_SOURCES = src/cli/main.c
memtop_LDADD = $(MEMTOP_LIBS)

# torch_npu reports its pool only if a preloaded file's name ends in libascend_kernel_hook.so.
hookdir = $(pkglibdir)
hook_PROGRAMS = lib/memtop/memtop-libascend_kernel_hook.so
lib_memtop_memtop_libascend_kernel_hook_so_SOURCES = $(HOOK_FILES) $(CAPTURE_SOURCES) \
	src/ipc/ring.c src/ipc/socket.c
lib_memtop_memtop_libascend_kernel_hook_so_CFLAGS = $(SHARED_CFLAGS) -fvisibility=hidden \
	-fasynchronous-unwind-tables $(UNWIND_CFLAGS)
lib_memtop_memtop_libascend_kernel_hook_so_LDFLAGS = $(SHARED_LINK_FLAGS) -Wl,-z,now,-z,nodelete \
	-Wl,--version-script=$(top_srcdir)/src/hook/exports.map
lib_memtop_memtop_libascend_kernel_hook_so_LDADD = -ldl
EXTRA_lib_memtop_memtop_libascend_kernel_hook_so_DEPENDENCIES = src/hook/exports.map
EXTRA_DIST += src/hook/exports.map

UTIL_FILES = \
	src/util/alloc.c \
	src/util/alloc.h \
	src/util/buf.c \
	src/util/buf.h \
	src/util/cxxname.c \
	src/util/cxxname.h \
	src/util/format.c \
	src/util/format.h \
	src/util/intern.c \
	src/util/intern.h \
	src/util/number.h \
	src/util/table.c \
	src/util/table.h \
	src/util/text.c \
	src/util/text.h \
	src/util/vec.h \
	src/util/worker.c \
	src/util/worker.h

IPC_FILES = \
	src/ipc/clock.h \
	src/ipc/ring.c \
	src/ipc/ring.h \
	src/ipc/ring_reader.c \
	src/ipc/ring_reader.h \
	src/ipc/socket.c \
	src/ipc/socket.h \
	src/ipc/vocabulary.h \
	src/ipc/wire.h

MODEL_FILES = \
	src/model/apply.c \
	src/model/books.c \
	src/model/books.h \
	src/model/curve.c \
	src/model/curve.h \
	src/model/defs.c \
	src/model/defs.h \
	src/model/incident.c \
	src/model/incident.h \
	src/model/model.c \
	src/model/model.h \
	src/model/moment.c \
	src/model/moment.h \
	src/model/names.c \
	src/model/names.h \
	src/model/pool.c \
	src/model/pool.h \
	src/model/record.h \
	src/model/request.c \
	src/model/request.h \
	src/model/segment.c \
	src/model/segment.h \
	src/model/tally.c \
	src/model/tally.h

STORE_FILES = \
	src/store/batch.c \
	src/store/batch.h \
	src/store/chunk.c \
	src/store/chunk.h \
	src/store/codec.c \
	src/store/codec.h \
	src/store/keyframe.c \
	src/store/keyframe.h \
	src/store/keyframe_defs.c \
	src/store/keyframe_defs.h \
	src/store/record_codec.c \
	src/store/record_codec.h \
	src/store/recorder.c \
	src/store/recorder.h \
	src/store/source.c \
	src/store/source.h \
	src/store/stream.c \
	src/store/stream.h

ANALYSIS_FILES = \
	src/analysis/call_path.c \
	src/analysis/call_path.h \
	src/analysis/call_tree.c \
	src/analysis/call_tree.h \
	src/analysis/frames.c \
	src/analysis/frames.h \
	src/analysis/holders.c \
	src/analysis/holders.h \
	src/analysis/ledger.c \
	src/analysis/ledger.h \
	src/analysis/ledger_rows.c \
	src/analysis/prose.c \
	src/analysis/prose.h \
	src/analysis/site.c \
	src/analysis/site.h \
	src/analysis/when.c \
	src/analysis/when.h

EXPORT_FILES = \
	src/export/json.c \
	src/export/json_stacks.c \
	src/export/json_stacks.h \
	src/export/json_value.c \
	src/export/json_value.h \
	src/export/report.c \
	src/export/report.h \
	src/export/text.c

COLLECTOR_FILES = \
	src/collector/calls.c \
	src/collector/calls.h \
	src/collector/collector.c \
	src/collector/collector.h \
	src/collector/door.c \
	src/collector/door.h \
	src/collector/drain.c \
	src/collector/drain.h \
	src/collector/herald.c \
	src/collector/herald.h \
	src/collector/journal.c \
	src/collector/journal.h \
	src/collector/mapper.c \
	src/collector/mapper.h \
	src/collector/members.c \
	src/collector/members.h \
	src/collector/namer.c \
	src/collector/namer.h \
	src/collector/poller.c \
	src/collector/poller.h \
	src/collector/procfs.c \
	src/collector/procfs.h \
	src/collector/symbols.c \
	src/collector/symbols.h \
	src/collector/translator.c \
	src/collector/translator.h \
	src/collector/viewers.c \
	src/collector/viewers.h

TUI_FILES = \
	src/tui/canvas.c \
	src/tui/canvas.h \
	src/tui/chart.c \
	src/tui/chart.h \
	src/tui/chrome.c \
	src/tui/columns.c \
	src/tui/columns.h \
	src/tui/dialogs.c \
	src/tui/filter.c \
	src/tui/filter.h \
	src/tui/input.h \
	src/tui/keys.c \
	src/tui/layout.c \
	src/tui/layout.h \
	src/tui/list.c \
	src/tui/list.h \
	src/tui/log.c \
	src/tui/log.h \
	src/tui/loop.c \
	src/tui/loop.h \
	src/tui/meters.c \
	src/tui/oom_panel.c \
	src/tui/palette.c \
	src/tui/palette.h \
	src/tui/pen.c \
	src/tui/picker.c \
	src/tui/screen.c \
	src/tui/screen.h \
	src/tui/table.c \
	src/tui/terminal.c \
	src/tui/terminal.h \
	src/tui/ui.c \
	src/tui/ui.h \
	src/tui/view_blocks.c \
	src/tui/view_flame.c \
	src/tui/view_frames.c \
	src/tui/view_log.c \
	src/tui/view_ooms.c \
	src/tui/view_overview.c \
	src/tui/view_pools.c \
	src/tui/view_sites.c \
	src/tui/view_tree.c \
	src/tui/views.h \
	src/tui/widgets.c \
	src/tui/widgets.h

CLI_FILES = \
	src/cli/cli.c \
	src/cli/cli.h \
	src/cli/command_attach.c \
	src/cli/command_demo.c \
	src/cli/command_ls.c \
	src/cli/command_report.c \
	src/cli/command_run.c \
	src/cli/job_options.c \
	src/cli/job_options.h \
	src/cli/jobs.c \
	src/cli/jobs.h \
	src/cli/launch.c \
	src/cli/launch.h \
	src/cli/places.c \
	src/cli/places.h \
	src/cli/program.c \
	src/cli/program.h \
	src/cli/show.c \
	src/cli/show.h \
	src/cli/supervise.c \
	src/cli/supervise.h \
	src/cli/title.c \
	src/cli/title.h

HOOK_FILES = \
	src/hook/channel.c \
	src/hook/channel.h \
	src/hook/driver.c \
	src/hook/driver.h \
	src/hook/exit.c \
	src/hook/hook.c \
	src/hook/hook.h \
	src/hook/settings.c \
	src/hook/settings.h \
	src/hook/symbol.c \
	src/hook/symbol.h \
	src/hook/thread.c \
	src/hook/ascend/decode.c \
	src/hook/ascend/decode.h \
	src/hook/ascend/device.c \
	src/hook/ascend/device.h \
	src/hook/ascend/hal.c \
	src/hook/ascend/mstx.c \
	src/hook/host/torch.c
