# The hook, as four files from the same objects. Each exports only what its options need, so a job
# meets no stand-in that it did not ask for.
# torch_npu reports its pool only if a preloaded file's name ends in libascend_kernel_hook.so.
hookdir = $(pkglibdir)
hook_PROGRAMS = \
	lib/memtop/memtop-libascend_kernel_hook.so \
	lib/memtop/heap-memtop-libascend_kernel_hook.so \
	lib/memtop/ops-memtop-libascend_kernel_hook.so \
	lib/memtop/ops-heap-memtop-libascend_kernel_hook.so

HOOK_CFLAGS = $(SHARED_CFLAGS) -fvisibility=hidden -fasynchronous-unwind-tables $(UNWIND_CFLAGS)
HOOK_LINK_FLAGS = $(SHARED_LINK_FLAGS) -Wl,-z,now,-z,nodelete
HOOK_OBJECTS = $(lib_memtop_memtop_libascend_kernel_hook_so_OBJECTS)
HEAP_OBJECTS = $(lib_memtop_heap_memtop_libascend_kernel_hook_so_OBJECTS)

lib_memtop_memtop_libascend_kernel_hook_so_SOURCES = $(HOOK_FILES) $(CAPTURE_SOURCES) \
	src/ipc/ring.c src/ipc/socket.c
lib_memtop_memtop_libascend_kernel_hook_so_CFLAGS = $(HOOK_CFLAGS)
lib_memtop_memtop_libascend_kernel_hook_so_LDFLAGS = $(HOOK_LINK_FLAGS) \
	-Wl,--version-script=$(top_srcdir)/src/hook/exports.map
lib_memtop_memtop_libascend_kernel_hook_so_LDADD = -ldl
EXTRA_lib_memtop_memtop_libascend_kernel_hook_so_DEPENDENCIES = src/hook/exports.map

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
lib_memtop_heap_memtop_libascend_kernel_hook_so_CFLAGS = $(HOOK_CFLAGS)
lib_memtop_heap_memtop_libascend_kernel_hook_so_LDFLAGS = $(HOOK_LINK_FLAGS) \
	-Wl,--version-script=src/hook/heap/exports.map
lib_memtop_heap_memtop_libascend_kernel_hook_so_LDADD = $(HOOK_OBJECTS) -ldl
lib_memtop_heap_memtop_libascend_kernel_hook_so_DEPENDENCIES = $(HOOK_OBJECTS) \
	src/hook/heap/exports.map

lib_memtop_ops_memtop_libascend_kernel_hook_so_SOURCES =
lib_memtop_ops_memtop_libascend_kernel_hook_so_CFLAGS = $(HOOK_CFLAGS)
lib_memtop_ops_memtop_libascend_kernel_hook_so_LDFLAGS = $(HOOK_LINK_FLAGS) \
	-Wl,--version-script=src/hook/ops/exports.map
lib_memtop_ops_memtop_libascend_kernel_hook_so_LDADD = $(HOOK_OBJECTS) -ldl
lib_memtop_ops_memtop_libascend_kernel_hook_so_DEPENDENCIES = $(HOOK_OBJECTS) \
	src/hook/ops/exports.map

lib_memtop_ops_heap_memtop_libascend_kernel_hook_so_SOURCES =
lib_memtop_ops_heap_memtop_libascend_kernel_hook_so_CFLAGS = $(HOOK_CFLAGS)
lib_memtop_ops_heap_memtop_libascend_kernel_hook_so_LDFLAGS = $(HOOK_LINK_FLAGS) \
	-Wl,--version-script=src/hook/ops/heap-exports.map
lib_memtop_ops_heap_memtop_libascend_kernel_hook_so_LDADD = $(HEAP_OBJECTS) $(HOOK_OBJECTS) -ldl
lib_memtop_ops_heap_memtop_libascend_kernel_hook_so_DEPENDENCIES = $(HEAP_OBJECTS) $(HOOK_OBJECTS) \
	src/hook/ops/heap-exports.map

EXTRA_DIST += src/hook/exports.map src/hook/heap/exports.list src/hook/ops/exports.list
CLEANFILES += src/hook/heap/exports.map src/hook/ops/exports.map src/hook/ops/heap-exports.map

# The first prerequisite, with the names of the second.
ADD_EXPORTS = $(AM_V_GEN)$(MKDIR_P) $(@D) && sed '/^global:/r $(word 2,$^)' '$<' >$@

src/hook/heap/exports.map: $(srcdir)/src/hook/exports.map $(srcdir)/src/hook/heap/exports.list
	$(ADD_EXPORTS)
src/hook/ops/exports.map: $(srcdir)/src/hook/exports.map $(srcdir)/src/hook/ops/exports.list
	$(ADD_EXPORTS)
src/hook/ops/heap-exports.map: src/hook/heap/exports.map $(srcdir)/src/hook/ops/exports.list
	$(ADD_EXPORTS)
