/* One device's ledger in the JSON report. */
#ifndef MEMTOP_EXPORT_JSON_DEVICE_H
#define MEMTOP_EXPORT_JSON_DEVICE_H

#include "analysis/ledger.h"
#include "export/json_value.h"

/* usage gives the peaks and the counts. */
json_t *json_device(const struct model *model, const struct ledger *ledger,
		    const struct usage *usage);

#endif
