/* What devices, sources and a vendor's modules are called. A new vendor is a row in each table. */
#ifndef MEMTOP_MODEL_NAMES_H
#define MEMTOP_MODEL_NAMES_H

#include <stdbool.h>

#include "ipc/vocabulary.h"
#include "util/format.h"

struct source_info {
	const char *id;	   /* in JSON and in lists */
	const char *title; /* in prose */
	bool from_driver;  /* its blocks are the driver's own */
	bool caches;	   /* it reports what it has reserved */
	bool nested;	   /* it lies inside another source's block, and adds to no total */
	bool is_fleeting;  /* its blocks live for one kernel */
	bool fills_ranges; /* each block is a whole driver range, whatever size it is said to have
			    */
};

struct vendor_info {
	const char *prefix;	  /* "npu" */
	const char *driver_title; /* "HAL" */
	const char *alloc_call, *handle_call, *failure_name;
	const char *driver_library;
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

/* Pinned memory lies on the host, but is described by the accelerator's vendor. */
const struct vendor_info *vendor_info(unsigned device);

bool device_is_valid(unsigned device);
struct figure device_name(unsigned device);

/* "npu:0", "NPU0", "npu 0", "0", "host", "cpu". */
bool device_parse(const char *text, uint16_t *device);

struct figure module_name(unsigned module);
bool module_communicates(unsigned module);

/* NULL where that is not known. */
const char *space_name(unsigned space);
const char *pages_name(unsigned pages);

#endif
