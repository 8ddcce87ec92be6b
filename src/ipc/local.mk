IPC_FILES = \
	src/ipc/clock.h \
	src/ipc/heap.h \
	src/ipc/libraries.h \
	src/ipc/nvtx.h \
	src/ipc/ring.c \
	src/ipc/ring.h \
	src/ipc/ring_reader.c \
	src/ipc/ring_reader.h \
	src/ipc/socket.c \
	src/ipc/socket.h \
	src/ipc/uuid.h \
	src/ipc/vocabulary.h \
	src/ipc/wire.h
