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
#define ENV_DEVICES "MEMTOP_DEVICES"   /* device_id() numbers, as in "0,1027"; unset for all */
#define ENV_STEPS "MEMTOP_STEPS"       /* rising ranges, as in "2-2,10-12"; unset for all */
#define ENV_LAUNCH "MEMTOP_LAUNCH"     /* which of the job's launches it is from, counted from 1 */
#define MAX_STEP_RANGES 64
#define LAST_STEP INT32_MAX /* ends an open range */

/*
 * While the job is paused, a file exists whose name is the socket's and this. A hook looks for it
 * once, when it connects. From then on the collector tells it through the ring.
 */
#define PAUSE_SUFFIX ".paused"

enum feature {
	FEATURE_NATIVE_STACKS = 1,
	FEATURE_PYTHON_STACKS = 2,
	FEATURE_POOLS = 4,
	FEATURE_ATB = 8,
	FEATURE_HEAP = 16,
	FEATURE_WHOLE_HEAP = 32, /* with FEATURE_HEAP: every block, and not a sample */
	FEATURE_OPS = 64,
	FEATURE_KERNEL_TIMES = 128, /* with FEATURE_OPS */
	FEATURE_ALL = 255,
	FEATURE_DEFAULT = FEATURE_NATIVE_STACKS | FEATURE_PYTHON_STACKS | FEATURE_POOLS,
};

/* The first of these that holds a number is a process's rank. */
#define RANK_VARIABLES "RANK", "RANK_ID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"

#define MIN_DEPTH 4
#define DEFAULT_DEPTH 256
#define SOCKET_PATH_BYTES 108
/* Each waiting hook has a descriptor in flight, and the kernel's limit on those is the job's too.
 */
#define SOCKET_BACKLOG 512
#define HELLO_MAGIC 0x6f6c6c6548746dULL

enum role {
	ROLE_HOOK = 1, /* hands over a ring, and hangs up */
	ROLE_VIEWER,   /* receives the stream */
	ROLE_GLANCE,   /* receives one keyframe */
	ROLE_STATUS,   /* receives one line of JSON */
	ROLE_LAUNCHER, /* joins the job with a command of its own */
	ROLE_CONTROL,  /* its command is an order, and it receives one line of JSON */
	ROLE_BRIEFED,  /* receives a digest each second, and a keyframe at the end */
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
	char directory[996];
	uint32_t launch; /* 0 if unknown */
};

_Static_assert(sizeof(struct hello) == 2048, "every version must be able to ask for a status");

/* Each returns a non-blocking descriptor or a negative errno: -EPERM for another user's peer. */
int socket_connect(const char *path);
int socket_listen(const char *path);
int socket_accept(int listener, pid_t *pid);

/* Sends hello with its magic filled in, and passed_fd unless that is -1. 0 or a negative errno. */
int socket_send_hello(int fd, struct hello *hello, int passed_fd);

/* Returns 0, -EAGAIN or -EPROTO. *passed_fd is -1 or the caller's to close. */
int socket_receive_hello(int fd, struct hello *hello, int *passed_fd);

#endif
