/* Operators for an acted job, and what the analysis makes of them. */
#ifndef MEMTOP_TESTS_ACTS_H
#define MEMTOP_TESTS_ACTS_H

#include "../unit/job.h"

#include "analysis/waste.h"
#include "store/keyframe.h"

/* Tensors are numbered from 1, and each has an address of its own. 0 is none. */
static inline uint64_t address_of(int tensor)
{
	return UINT64_C(0x100000000000) + (uint64_t)tensor * GIB;
}

/* As the collector does, so that equal texts have equal ids. */
static inline uint32_t named(const char *text)
{
	for (uint32_t id = 1; id < job.model->defs.strings.count; id++)
		if (strcmp(model_string(job.model, id), text) == 0)
			return id;
	return job_string(text);
}

static inline void watch(enum watch_change change)
{
	job_event(RECORD_WATCH, (struct event){ .module = change });
}

static inline void begin_op(const char *name)
{
	job_event(RECORD_OP_BEGIN, (struct event){ .aux = named(name), .stack = job.stack });
}

static inline void end_op(void)
{
	job_event(RECORD_OP_END, (struct event){ 0 });
}

static inline void touch(int tensor, unsigned flags)
{
	job_event(RECORD_ACCESS, (struct event){ .addr = address_of(tensor) + 64,
						 .aux = named("float32[2,3]"),
						 .flags = flags });
}

static inline void allocate(int tensor, int64_t bytes)
{
	job_block(SOURCE_PTA, address_of(tensor), bytes);
}

static inline void drop(int tensor)
{
	job_block_free(SOURCE_PTA, address_of(tensor));
}

/* Makes the tensor from another, or with 0 from none. */
static inline void make(uint32_t stack, int tensor, int64_t bytes, int from)
{
	job.stack = stack;
	begin_op(from ? "aten::exp" : "aten::zeros");
	if (from)
		touch(from, ACCESS_READ);
	allocate(tensor, bytes);
	touch(tensor, ACCESS_WRITE);
	end_op();
}

static inline void use(uint32_t stack, int tensor)
{
	job.stack = stack;
	begin_op("aten::sum");
	touch(tensor, ACCESS_READ);
	end_op();
}

/* A tensor of that size comes, is used so many times, and goes. */
static inline void spike(int64_t bytes, int uses)
{
	enum {
		SCRATCH = 1000000
	};

	make(0, SCRATCH, bytes, 0);
	while (uses--)
		use(0, SCRATCH);
	drop(SCRATCH);
}

static inline void mark_step(uint32_t number)
{
	job_event(RECORD_PHASE_END, (struct event){ .addr = 1 });
	job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = 1, .aux = number });
}

/* The job goes on in a model that was loaded from a keyframe, as a late viewer's is. */
static inline void join_late(void)
{
	struct buf keyframe = { 0 };

	keyframe_save(job.model, &keyframe);
	model_free(job.model);
	job.model = keyframe_load(keyframe.data, keyframe.len);
	assert_non_null(job.model);
	buf_free(&keyframe);
}

/* Good until the next call. */
static inline const struct wastes *judge(void)
{
	static struct wastes wastes;
	struct site_cache sites = { 0 };

	wastes_find(&wastes, &sites, job.model, 0);
	site_cache_free(&sites);
	return &wastes;
}

/* All zero if the stack's site has none. */
static inline struct waste waste_at(uint32_t stack)
{
	const struct wastes *wastes = judge();

	vec_each(waste, &wastes->all)
		if (waste->holder.key.stack == stack)
			return *waste;
	return (struct waste){ 0 };
}

#endif
