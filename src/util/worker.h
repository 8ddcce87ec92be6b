/* One thread that does slow things in order, for an owner that must not wait for them. */
#ifndef MEMTOP_UTIL_WORKER_H
#define MEMTOP_UTIL_WORKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first member of a heap-allocated structure, which the worker frees when it is through. */
struct task {
	void (*work)(struct task *task);   /* on the worker's thread */
	void (*finish)(struct task *task); /* on the owner's, in worker_collect(); may be NULL */
	struct task *next;
};

struct worker;

struct worker *worker_new(void);

/* Waits for all that was submitted, and finishes it. Accepts NULL. */
void worker_free(struct worker *worker);

void worker_submit(struct worker *worker, struct task *task);
void worker_collect(struct worker *worker);

/* Tasks whose work is not done yet. */
size_t worker_backlog(struct worker *worker);

/* Waits for an empty backlog. False if patience_ns passed first. */
bool worker_wait(struct worker *worker, uint64_t patience_ns);

#endif
