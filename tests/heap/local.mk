# to move
IPC_FILES += src/ipc/heap.h
MODEL_FILES += src/model/heap.c src/model/heap.h
ANALYSIS_FILES += src/analysis/ledger_host.c
COLLECTOR_FILES += \
	src/collector/areas.c \
	src/collector/areas.h \
	src/collector/heap_calls.c \
	src/collector/heap_calls.h \
	src/collector/pagemap.c \
	src/collector/pagemap.h \
	src/collector/residence.c \
	src/collector/residence.h \
	src/collector/surveyor.c \
	src/collector/surveyor.h
HOOK_FILES += src/hook/host/cover.c src/hook/host/cover.h

# The hook for --heap: the other's objects, and these.
HOOK_OBJECTS = $(lib_memtop_memtop_libascend_kernel_hook_so_OBJECTS)
hook_PROGRAMS += lib/memtop/heap-memtop-libascend_kernel_hook.so
lib_memtop_heap_memtop_libascend_kernel_hook_so_SOURCES = \
	src/hook/heap/allocator.c \
	src/hook/heap/allocator.h \
	src/hook/heap/kept.c \
	src/hook/heap/kept.h \
	src/hook/heap/malloc.c \
	src/hook/heap/mmap.c \
	src/hook/heap/new.c \
	src/hook/heap/new.h \
	src/hook/heap/watch.c \
	src/hook/heap/watch.h
lib_memtop_heap_memtop_libascend_kernel_hook_so_CFLAGS = \
	$(lib_memtop_memtop_libascend_kernel_hook_so_CFLAGS)
lib_memtop_heap_memtop_libascend_kernel_hook_so_LDFLAGS = $(SHARED_LINK_FLAGS) \
	-Wl,-z,now,-z,nodelete -Wl,--version-script=src/hook/heap/exports.map
lib_memtop_heap_memtop_libascend_kernel_hook_so_LDADD = $(HOOK_OBJECTS) -ldl
lib_memtop_heap_memtop_libascend_kernel_hook_so_DEPENDENCIES = $(HOOK_OBJECTS) \
	src/hook/heap/exports.map
EXTRA_DIST += src/hook/heap/exports.list
CLEANFILES += src/hook/heap/exports.map

src/hook/heap/exports.map: $(srcdir)/src/hook/exports.map $(srcdir)/src/hook/heap/exports.list
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	sed '/^global:/r $(srcdir)/src/hook/heap/exports.list' '$(srcdir)/src/hook/exports.map' >$@
# end of what is to move

# Like any job, it takes no sanitizer. Its calls must stay as they are written.
check_PROGRAMS += tests/heap/heap_job
tests_heap_heap_job_SOURCES = tests/heap/heap_job.c
tests_heap_heap_job_CFLAGS = $(BASE_CFLAGS) $(HARM_CFLAGS) -fno-builtin

if HAVE_CMOCKA
check_PROGRAMS += tests/heap/kept_test
TESTS += tests/heap/kept_test
tests_heap_kept_test_SOURCES = tests/heap/kept_test.c src/hook/heap/kept.c
tests_heap_kept_test_CFLAGS = $(TEST_CFLAGS)
tests_heap_kept_test_LDADD = $(CMOCKA_LIBS)
endif

EXTRA_DIST += \
	tests/heap/heap_tools.py \
	tests/heap/operators.cc \
	tests/heap/test_heap_blocks.py \
	tests/heap/test_heap_ledger.py \
	tests/heap/test_heap_sample.py \
	tests/heap/test_heap_verdicts.py
