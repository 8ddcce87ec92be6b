CAPTURE_SOURCES = \
	src/hook/capture/capture.h \
	src/hook/capture/cfi.c \
	src/hook/capture/cfi.h \
	src/hook/capture/cut.c \
	src/hook/capture/cut.h \
	src/hook/capture/definitions.c \
	src/hook/capture/definitions.h \
	src/hook/capture/eh_frame.c \
	src/hook/capture/eh_frame.h \
	src/hook/capture/fallback.c \
	src/hook/capture/fallback.h \
	src/hook/capture/hash.h \
	src/hook/capture/image.c \
	src/hook/capture/image.h \
	src/hook/capture/interpreter.c \
	src/hook/capture/interpreter.h \
	src/hook/capture/libraries.c \
	src/hook/capture/libraries.h \
	src/hook/capture/libunwind_loader.c \
	src/hook/capture/libunwind_loader.h \
	src/hook/capture/machine.h \
	src/hook/capture/maps.c \
	src/hook/capture/maps.h \
	src/hook/capture/memo.c \
	src/hook/capture/memo.h \
	src/hook/capture/memory.c \
	src/hook/capture/memory.h \
	src/hook/capture/modules.c \
	src/hook/capture/modules.h \
	src/hook/capture/native.c \
	src/hook/capture/origins.c \
	src/hook/capture/python.c \
	src/hook/capture/python_deaths.c \
	src/hook/capture/python_deaths.h \
	src/hook/capture/python_decode.c \
	src/hook/capture/python_decode.h \
	src/hook/capture/python_frame.h \
	src/hook/capture/python_layout.c \
	src/hook/capture/python_layout.h \
	src/hook/capture/rule.h \
	src/hook/capture/rules.c \
	src/hook/capture/rules.h \
	src/hook/capture/scratch.c \
	src/hook/capture/scratch.h \
	src/hook/capture/table.h \
	src/hook/capture/unload.c \
	src/hook/capture/unload.h \
	src/hook/capture/walk.c \
	src/hook/capture/walk.h

# For tests/capture/test_python_stacks.py.
check_PROGRAMS += tests/capture/probe.so tests/capture/embed
tests_capture_probe_so_SOURCES = tests/capture/probe.c $(CAPTURE_SOURCES)
tests_capture_probe_so_CFLAGS = $(SHARED_CFLAGS) -fvisibility=hidden $(UNWIND_CFLAGS)
tests_capture_probe_so_LDFLAGS = $(SHARED_LINK_FLAGS) -Wl,-z,nodelete
tests_capture_probe_so_LDADD = -ldl
tests_capture_embed_SOURCES = tests/capture/embed.c
tests_capture_embed_CFLAGS = $(BASE_CFLAGS)
tests_capture_embed_LDADD = -ldl

EXTRA_DIST += \
	docs/safety.md \
	docs/stacks.md \
	tests/capture/offsets.c \
	tests/capture/probe.py \
	tests/capture/scenarios.py \
	tests/capture/test_python_stacks.py

if HAVE_CMOCKA
CAPTURE_TESTS = tests/unit/capture_modules_test tests/unit/capture_native_test
CAPTURE_TEST_SUPPORT = \
	tests/capture/frames.c \
	tests/capture/frames.h \
	tests/capture/sink.c \
	tests/capture/sink.h \
	$(CAPTURE_SOURCES)
check_PROGRAMS += $(CAPTURE_TESTS)
TESTS += $(CAPTURE_TESTS)

tests_unit_capture_native_test_SOURCES = tests/unit/capture_native_test.c $(CAPTURE_TEST_SUPPORT)
tests_unit_capture_native_test_CFLAGS = $(TEST_CFLAGS) $(UNWIND_CFLAGS)
tests_unit_capture_native_test_LDADD = $(CMOCKA_LIBS) -ldl

tests_unit_capture_modules_test_SOURCES = tests/unit/capture_modules_test.c $(CAPTURE_TEST_SUPPORT)
tests_unit_capture_modules_test_CFLAGS = $(TEST_CFLAGS) $(UNWIND_CFLAGS) \
	-DPLUGIN_DIR='"$(abs_top_builddir)/tests/capture"'
tests_unit_capture_modules_test_LDADD = $(CMOCKA_LIBS) -ldl

check_PROGRAMS += \
	tests/capture/plugin_large.so \
	tests/capture/plugin_python.so \
	tests/capture/plugin_small.so
tests_capture_plugin_small_so_SOURCES = tests/capture/plugin.c
tests_capture_plugin_small_so_CFLAGS = $(SHARED_CFLAGS) -DFRAME_BYTES=256
tests_capture_plugin_small_so_LDFLAGS = $(SHARED_LINK_FLAGS) -Wl,--build-id=0x0123abcd
tests_capture_plugin_large_so_SOURCES = tests/capture/plugin.c
tests_capture_plugin_large_so_CFLAGS = $(SHARED_CFLAGS) -DFRAME_BYTES=400
tests_capture_plugin_large_so_LDFLAGS = $(SHARED_LINK_FLAGS) -Wl,--build-id=none
tests_capture_plugin_python_so_SOURCES = tests/capture/plugin.c
tests_capture_plugin_python_so_CFLAGS = $(SHARED_CFLAGS) -DPYTHON_VERSION='"3.99.1 (main)"'
tests_capture_plugin_python_so_LDFLAGS = $(SHARED_LINK_FLAGS) -Wl,--hash-style=sysv
endif
