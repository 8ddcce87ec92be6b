/* What devices, sources and a vendor's modules are called. A new vendor is a row in each table. */
#ifndef MEMTOP_MODEL_NAMES_H
#define MEMTOP_MODEL_NAMES_H

#include <stdbool.h>

#include "ipc/vocabulary.h"
#include "util/format.h"

struct source_info {
	const char *id;	    /* in JSON and in lists */
	const char *title;  /* in prose */
	bool from_driver;   /* its blocks are the driver's own */
	bool caches;	    /* it reports what it has reserved */
	bool nested;	    /* it lies inside another source's block, and adds to no total */
	bool is_fleeting;   /* its blocks live for one kernel */
	bool fills_ranges;  /* each block is a whole driver range, whatever size it is said to have
			     */
	bool has_no_ranges; /* the driver says how much it holds for it, but not where */
};

struct vendor_info {
	const char *prefix;	  /* "npu" */
	const char *driver_title; /* "HAL" */
	const char *alloc_call, *handle_call, *failure_name;
	const char *driver_library;
	const char *space_calls[SPACE_COUNT]; /* where another call than those asks for it */
	bool has_slices;
};

/* source is below SOURCE_COUNT. */
static inline const struct source_info *source_info(unsigned source)
{
	extern const struct source_info source_infos[SOURCE_COUNT];

	return &source_infos[source];
}

/* Whether its blocks are the driver's, and memory of the job's own. */
static inline bool source_is_physical(unsigned source)
{
	return source_info(source)->from_driver && !source_info(source)->nested;
}

/* Whether it is a pool inside another's block. */
static inline bool source_is_inner_pool(unsigned source)
{
	return source_info(source)->nested && !source_info(source)->from_driver;
}

/* Whether it is a pool whose bytes add to totals. */
static inline bool source_is_pool(unsigned source)
{
	return !source_info(source)->from_driver && !source_info(source)->nested;
}

/* For an accelerator. */
const struct vendor_info *vendor_info(unsigned device);

/* Pinned memory lies on the host, where only the module tells whose driver gave it. */
const struct vendor_info *vendor_of_memory(unsigned device, unsigned module);

/* The driver's function that asks for such memory. flags are of enum alloc_flag. */
const char *vendor_call(const struct vendor_info *vendor, unsigned space, unsigned flags);

bool device_is_valid(unsigned device);
struct figure device_name(unsigned device);

/* "npu:0", "NPU0", "npu 0", "0", "cuda:1", "gpu:1", "cuda:1.2" for a slice, "host", "cpu". */
bool device_parse(const char *text, uint16_t *device);

/* Such a name is parsed as an NPU's, but means whichever accelerator the job has. */
static inline bool device_is_bare_number(const char *text)
{
	return text[0] >= '0' && text[0] <= '9';
}

struct figure module_name(unsigned module);
bool module_communicates(unsigned module);

/* Whether what it takes is the job's own data, and no overhead of a helper such as HCCL. */
bool module_is_program(unsigned module);

/* NULL where that is not known. */
const char *space_name(unsigned space);
const char *pages_name(unsigned pages);

#endif
