/* The conditions of `memtop check`, and a line on each. */
#ifndef MEMTOP_EXPORT_TEXT_CHECK_H
#define MEMTOP_EXPORT_TEXT_CHECK_H

#include "export/report.h"

struct peak_limit {
	int device;	  /* ANY_DEVICE: each accelerator, or the host if the job used none */
	double amount;	  /* bytes */
	bool is_percent;  /* of the capacity */
	bool is_any_kind; /* the device was named by its number alone */
};

struct conditions {
	VEC(struct peak_limit) peaks;
	bool no_leaks, no_oom;
};

/* Appends text that is safe for a terminal. Returns whether all passed. shortfall may be NULL. */
bool check_put_text(struct buf *out, const struct conditions *conditions, const struct model *model,
		    const char *shortfall);

#endif
