/* The stacks of the JSON report. */
#ifndef MEMTOP_EXPORT_JSON_STACKS_H
#define MEMTOP_EXPORT_JSON_STACKS_H

#include "export/json_value.h"
#include "export/report.h"

/* Sets "site", "truncated", "thread_started_by", "python" and "native". */
void json_set_stack(json_t *object, const struct model *model, struct site_cache *sites,
		    uint32_t stack);

/* The frame that a stack is filed under, and the operator in its native frames. Or null. */
json_t *json_site_frame(const struct model *model, struct site_cache *sites, uint32_t stack);
json_t *json_stack_operator(const struct model *model, struct site_cache *sites,
			    const struct tally_key *key);

/* The report's "stacks", largest first. */
json_t *json_stacks(const struct report *report);

#endif
