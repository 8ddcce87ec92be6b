NODES_FILES = \
	src/nodes/address.c \
	src/nodes/address.h \
	src/nodes/cluster.c \
	src/nodes/cluster.h \
	src/nodes/link.c \
	src/nodes/link.h \
	src/nodes/messages.c \
	src/nodes/messages.h \
	src/nodes/node.c \
	src/nodes/node.h \
	src/nodes/ssh.c \
	src/nodes/ssh.h
