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
	src/util/patterns.h \
	src/util/sort.c \
	src/util/sort.h \
	src/util/table.c \
	src/util/table.h \
	src/util/table_inline.h \
	src/util/text.c \
	src/util/text.h \
	src/util/vec.h \
	src/util/worker.c \
	src/util/worker.h
