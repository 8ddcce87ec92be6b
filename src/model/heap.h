/* The host's heap, of which only a sample may be known: see ipc/heap.h. */
#ifndef MEMTOP_MODEL_HEAP_H
#define MEMTOP_MODEL_HEAP_H

#include "ipc/heap.h"
#include "ipc/socket.h"
#include "model/model.h"

/* Whether only --heap sees it. Such blocks come and go all the time, whatever the job is at. */
static inline bool source_is_heap(unsigned source)
{
	return source == SOURCE_HEAP || source == SOURCE_MMAP;
}

/* They have a pace of their own, so that --heap changes no verdict on any other memory. */
static inline const struct pace *pace_of(const struct process *process, unsigned source)
{
	return source_is_heap(source) ? &process->progress.heap_pace : &process->progress.pace;
}

/* climb_follow() for those. */
void heap_follow(struct climb *climb, struct pace *pace, struct level before, struct level after,
		 uint64_t time_ns);

/* Whether its figures are estimates. */
static inline bool tally_is_sampled(const struct tally_key *key)
{
	return key->source == SOURCE_HEAP && key->pages;
}

/* How many blocks each of the tally's stands for. Its size is that of them all. */
static inline int tally_weight(const struct tally_key *key)
{
	return tally_is_sampled(key) ? 1 << MIN(key->pages - 1, HEAP_SAMPLE_BITS) : 1;
}

static inline bool model_has_heap(const struct model *model)
{
	return model->job.features & FEATURE_HEAP;
}

static inline bool model_samples_heap(const struct model *model)
{
	return model_has_heap(model) && !(model->job.features & FEATURE_WHOLE_HEAP);
}

/* Whether the source's figures are estimates, and so are all totals that include them. */
static inline bool source_is_estimated(const struct model *model, unsigned source)
{
	return source == SOURCE_HEAP && model_samples_heap(model);
}

static inline bool device_is_estimated(const struct model *model, unsigned device)
{
	return device == DEVICE_HOST && model_samples_heap(model);
}

/* What a device's pools have handed out, in a word. */
static inline const char *used_title(const struct model *model, unsigned device)
{
	if (device == DEVICE_HOST && !model_has_heap(model))
		return "tensors";
	return device_is_estimated(model, device) ? "used~" : "used";
}

/* What a process's resident pages are. They add up to its RSS. Recordings hold these numbers. */
enum resident_part {
	RESIDENT_TENSORS,
	RESIDENT_PINNED,
	RESIDENT_HEAP,
	RESIDENT_MMAP,
	RESIDENT_HELD,	    /* malloc's, and in no live block */
	RESIDENT_STATIC,    /* libraries' variables, and the main stack */
	RESIDENT_INHERITED, /* a forked process's own, and in none of its blocks */
	RESIDENT_FILES,
	RESIDENT_SHARED_MEMORY,
	RESIDENT_MEMTOP,
	RESIDENT_REPEATED, /* another of the job's processes has them too, and they count there */
	RESIDENT_UNEXPLAINED,
	RESIDENT_PART_COUNT,
};

#endif
