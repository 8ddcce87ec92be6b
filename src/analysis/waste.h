/* Memory that is held for nothing, by site, and how far the peak would fall without it. */
#ifndef MEMTOP_ANALYSIS_WASTE_H
#define MEMTOP_ANALYSIS_WASTE_H

#include "analysis/holders.h"
#include "model/operators.h"

struct waste {
	struct holder holder; /* only where it is; it has no amount */
	uint64_t site;	      /* the key of its struct waste_site */
	uint32_t name;	      /* a string: the operator that makes its blocks */
	enum waste_kind kind; /* the weightiest of... */
	unsigned kinds;	      /* ...those that the saving needs mended, a mask */
	int64_t saving;
	int64_t savings[WASTE_KIND_COUNT]; /* with one kind mended alone */
	struct waste_count counts[WASTE_KIND_COUNT];
	bool is_minor;	/* it saves under a thousandth of the peak, in blocks under a hundredth */
	bool is_repeat; /* one before it has the same code and kind, on another device */
	uint32_t repeats;
};

struct device_waste {
	uint16_t device;
	int64_t peak;	  /* while operators were watched, which is what savings are of */
	int64_t run_peak; /* higher, if the run's came at another time */
	int64_t saving, saving_but_idle; /* with every site mended */
	bool has_doubts;		 /* some blocks got no verdict, so savings may be larger */
};

/* All zero is empty. */
struct wastes {
	const char *why_not;   /* a sentence, if there is no verdict at all */
	uint32_t withheld;     /* devices on which events were lost */
	VEC(struct waste) all; /* largest saving first */
	VEC(struct device_waste) devices;
};

/* Of the whole run so far. With a pid, it keeps to that process's devices. Replaces the lists. */
void wastes_find(struct wastes *wastes, struct site_cache *sites, const struct model *model,
		 uint32_t pid);
void wastes_free(struct wastes *wastes);

const struct device_waste *wastes_on_device(const struct wastes *wastes, unsigned device);

/* Whether the job was started with --ops, or has sent operators anyhow. */
bool model_has_ops(const struct model *model);

#endif
