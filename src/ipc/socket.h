/* The job's Unix socket. Every peer opens with a hello, and must be the same user. */
#ifndef MEMTOP_IPC_SOCKET_H
#define MEMTOP_IPC_SOCKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* How the launcher configures the hook. */
#define ENV_SOCKET "MEMTOP_SOCKET"
#define ENV_DEPTH "MEMTOP_DEPTH"
#define ENV_FEATURES "MEMTOP_FEATURES" /* enum feature, as a decimal number */

enum feature {
	FEATURE_NATIVE_STACKS = 1,
	FEATURE_PYTHON_STACKS = 2,
	FEATURE_POOLS = 4,
	FEATURE_ATB = 8,
	FEATURE_ALL = 15,
};

#define MIN_DEPTH 4
#define DEFAULT_DEPTH 256
#define SOCKET_PATH_BYTES 108
#define HELLO_MAGIC 0x6f6c6c6548746dULL

enum role {
	ROLE_HOOK = 1, /* hands over a ring, and hangs up */
	ROLE_VIEWER,   /* receives the stream */
	ROLE_GLANCE,   /* receives one keyframe */
	ROLE_STATUS,   /* receives one line of JSON */
};

/* Of one size for every role, and small enough that an empty socket takes it whole. */
struct hello {
	uint64_t magic;
	uint32_t role;
	/* The rest is the hook's, which says it here since its process may be gone when read. */
	uint32_t wire_version;
	int32_t rank; /* -1 for none */
	uint32_t command_bytes;
	char command[1024]; /* the arguments, each ended by a zero */
	char directory[1000];
};

/* Each returns a non-blocking descriptor or a negative errno: -EPERM for another user's peer. */
int socket_connect(const char *path);
int socket_listen(const char *path);
int socket_accept(int listener, pid_t *pid);

/* Sends hello with its magic filled in, and passed_fd unless that is -1. 0 or a negative errno. */
int socket_send_hello(int fd, struct hello *hello, int passed_fd);

/* Returns 0, -EAGAIN or -EPROTO. *passed_fd is -1 or the caller's to close. */
int socket_receive_hello(int fd, struct hello *hello, int *passed_fd);

#endif
