/* What a backend calls to tell of operators, accesses and kernels. Any thread; errno is kept. */
#ifndef MEMTOP_HOOK_OPS_OPS_H
#define MEMTOP_HOOK_OPS_OPS_H

#include "hook/hook.h"

/* False without --ops, outside --steps and during a pause. Ask before the calls below. */
bool ops_are_watched(void);

/* To be called when a step or the process's own pause may have changed that answer. */
void ops_reconsider(void);

/* From now on accesses are seen. follow() is told whenever --steps starts or stops wanting them. */
void ops_announce(void (*follow)(bool is_wanted));

/*
 * Operators nest, thread by thread. Pass the level to ops_end(), whether or not they are still
 * watched. That also ends any inside it that an exception has left open.
 */
uint32_t ops_begin(enum op_kind kind, const char *name, uint64_t workspace,
		   uint64_t workspace_bytes);
void ops_end(uint32_t level);

struct tensor {
	uint64_t addr, bytes; /* from its first element to its last */
	bool is_on_host;
	const char *dtype;
	const int64_t *shape; /* NULL if it has none that is regular */
	size_t dims;
};

/* flags are enum access_flag. */
void ops_access(const struct tensor *tensor, unsigned flags);

/* Code whose accesses cannot be seen is about to run, or has just run. */
void ops_blind(void);

/* An operator has failed, so what is freed next is freed by the unwinding. */
void ops_failed(void);

void ops_launch(const char *name, unsigned device, uint64_t stream);
void ops_kernel_ran(const char *name, unsigned device, uint32_t stream_number, uint64_t start_ns,
		    uint64_t duration_ns);

/* Tells the user what cannot be seen. */
void ops_notice(const char *text);

#endif
