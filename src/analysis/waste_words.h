/* What is said of waste and of a block's life. Each appends the job's raw text. */
#ifndef MEMTOP_ANALYSIS_WASTE_WORDS_H
#define MEMTOP_ANALYSIS_WASTE_WORDS_H

#include "analysis/waste.h"

struct wording {
	struct buf *out;
	const struct model *model;
	struct site_cache *sites;
};

/* "early", "late", "idle", "unused" */
const char *waste_kind_name(unsigned kind);

/* "early+late", from a mask. */
struct figure waste_kinds_name(unsigned kinds);

/* "38 us", "4.2 ms": operators are far briefer than anything else that is timed. */
struct figure format_span(uint64_t ns);

/* "aten::mm", or "(other)" for those past the cap. */
const char *op_name(const struct model *model, uint32_t name);

/* What follows the name of an operator that is not PyTorch's. */
const char *op_kind_suffix(unsigned kind);

/* "train.py:41 step > Linear.forward > aten::linear" */
void waste_put_where(struct wording wording, const struct waste *waste);

/* "A block of 64.0 MiB (int8[8192,8192]) waited 23 operators (1.2 s) for its first use." */
void waste_put_evidence(struct wording wording, const struct waste *waste);

/* "Make it just before aten::add at train.py:41." */
void waste_put_advice(struct wording wording, const struct waste *waste);

/* "peak", or "watched peak" if the run's own came at another time. Accepts NULL. */
const char *device_waste_peak_name(const struct device_waste *device);

/* "npu:0 peaks at 41.2 GiB. Mending every site saves..." */
void device_waste_put(struct buf *out, const struct device_waste *device);

/* "reads", "writes", "updates", "views", "hands out" */
const char *access_verb(unsigned flags);

/* Whether events of its process are missing, which voids its verdicts. */
bool life_lacks_events(const struct model *model, const struct life *life);

/* A sentence on what was found of the block, or on why nothing can be. */
void life_put_verdict(struct buf *out, const struct model *model, const struct life *life);

#endif
