#include "tui/diagnosis.h"

#define MAX_KEPT 128 /* more than a screen has rows */

struct diagnosis {
	uint32_t number;
	uint64_t stamp;
	struct cause cause;
};

/* All that can change about an incident, or about the names in its sentences. */
static uint64_t stamp_of(const struct model *model, const struct incident *incident)
{
	const uint64_t parts[] = { incident->verdict,
				   incident->failures,
				   incident->refuser,
				   incident->requested,
				   incident->evidence.studied_ns,
				   model->defs.renamings,
				   model->folds };

	return hash_bytes(parts, sizeof(parts)) | 1;
}

const struct cause *diagnoses_find(struct diagnoses *diagnoses, struct site_cache *sites,
				   const struct model *model, const struct incident *incident)
{
	struct diagnosis *found = NULL;

	vec_each(known, &diagnoses->all)
		found = (*known)->number == incident->number ? *known : found;
	if (!found) {
		if (diagnoses->all.count >= MAX_KEPT)
			diagnoses_free(diagnoses);
		found = *vec_add(&diagnoses->all) = xcalloc(1, sizeof(*found));
		found->number = incident->number;
	}
	if (found->stamp != stamp_of(model, incident)) {
		cause_free(&found->cause);
		cause_find(&found->cause, sites, model, incident);
		found->stamp = stamp_of(model, incident);
	}
	return &found->cause;
}

void diagnoses_free(struct diagnoses *diagnoses)
{
	vec_each(known, &diagnoses->all) {
		cause_free(&(*known)->cause);
		free(*known);
	}
	vec_free(&diagnoses->all);
}
