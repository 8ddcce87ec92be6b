/*
 * Operations that run in a caller's workspace, and report it as ATB does (libatb.so).
 * An operation belongs to one thread at a time. Failure is a negative errno.
 */
#ifndef SIMNPU_ATB_H
#define SIMNPU_ATB_H

#include <stddef.h>
#include <stdint.h>

#define ATB_NO_DEVICE (-1) /* a thread without a context */
#define ATB_MAX_REGIONS 64 /* in one kernel */
#define ATB_MAX_DIMS 8

struct acl_stream;
struct atb_operation;

struct atb_tensor {
	void *data;
	uint64_t bytes;
	int32_t dtype; /* an aclDataType */
	uint32_t dims;
	int64_t shape[ATB_MAX_DIMS];
};

/* An operation, whose parts are kernels or the operations of its graph. A kernel has no parts. */
struct atb_node {
	const char *name;
	const struct atb_tensor *inputs, *outputs;
	const struct atb_node *parts;
	size_t input_count, output_count, part_count;
};

/* Scratch space or an intermediate tensor. The size is reported rounded up to 512 bytes. */
struct atb_region {
	uint64_t offset;
	uint64_t size;
};

/* They count whether or not a tool listens. */
struct atb_counters {
	uint64_t used, peak_used; /* region bytes; a repeated address counts once, at its largest */
	uint64_t heap, peak_heap; /* workspace bytes */
	uint64_t operations, kernels;
	uint64_t regions;	/* as listed in batches, repeats included */
	uint64_t allocs, frees; /* regions, repeats left out */
	uint64_t reported;	/* operations whose heap a tool accepted */
};

#pragma GCC visibility push(default)

/* Registers the workspace as a heap on the thread's current device. NULL when out of memory. */
struct atb_operation *atb_operation_begin(void *workspace, uint64_t size);

/* Ends a kernel that is still running, and frees the operation. Accepts NULL. */
void atb_operation_end(struct atb_operation *operation);

/* -EINVAL for too many regions or one outside the workspace; -EBUSY during another kernel. */
int atb_kernel_begin(struct atb_operation *operation, const struct atb_region *regions,
		     size_t count);
void atb_kernel_end(struct atb_operation *operation);

/*
 * Runs an operation through the C++ methods that ATB's does, and launches its kernels. It registers
 * no heap. With in_two_calls the first call only prepares. Returns one of ATB's own error numbers.
 */
int atb_execute(const struct atb_node *operation, void *workspace, uint64_t size,
		struct acl_stream *stream, int in_two_calls);

/* device is a user id or ATB_NO_DEVICE. */
int atb_counters(int device, struct atb_counters *out);

#pragma GCC visibility pop

#endif
