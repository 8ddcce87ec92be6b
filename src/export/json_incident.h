/* One OOM in the JSON report. */
#ifndef MEMTOP_EXPORT_JSON_INCIDENT_H
#define MEMTOP_EXPORT_JSON_INCIDENT_H

#include "analysis/site.h"
#include "export/json_value.h"

json_t *json_incident(const struct model *model, struct site_cache *sites,
		      const struct incident *incident);

#endif
