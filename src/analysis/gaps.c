#include "analysis/gaps.h"

#include "model/names.h"

void gaps_list_pools(struct pool_names *pools, const struct model *model, unsigned device,
		     uint32_t pid)
{
	pools->all.count = 0;
	for (uint32_t id = 1; id < model->processes.count; id++) {
		const struct process *process = model_process(model, id);
		struct outline outlines[SOURCE_COUNT];

		if (pid && process->info.pid != pid)
			continue;
		outlines_find(outlines, process, device);
		for (unsigned source = 0; source < SOURCE_COUNT; source++)
			if (outlines[source].used || outlines[source].cached)
				*vec_add(&pools->all) = (struct pool_name){ id, device, source };
	}
}

static int compare_pinners(const void *left, const void *right)
{
	const struct pinner *a = left, *b = right;

	return a->pinned != b->pinned ? COMPARE(b->pinned, a->pinned)
				      : COMPARE(a->holder.identity, b->holder.identity);
}

void pinners_find(struct pinners *pinners, struct site_cache *sites, const struct model *model,
		  const struct pins *pins)
{
	struct place {
		uint64_t identity;
		size_t index;
	};
	struct table places = TABLE_OF(struct place);

	pinners->all.count = 0;
	vec_each(pin, &pins->all) {
		const struct tally_key *key = &model->tallies.all.items[pin->tally].key;
		bool is_new;
		struct place *place =
			table_add(&places, site_identity(sites, &model->defs, key), &is_new);
		struct pinner *pinner;

		if (is_new) {
			place->index = pinners->all.count;
			vec_add(&pinners->all)->holder =
				(struct holder){ place->identity, *key,
						 site_of(sites, &model->defs, key->stack),
						 .largest = pin->bytes };
		}
		pinner = &pinners->all.items[place->index];
		pinner->holder.amount.blocks += pin->blocks;
		pinner->holder.amount.bytes += pin->bytes;
		pinner->segments += pin->segments;
		pinner->pinned += pin->pinned;
	}
	table_clear(&places);
	vec_sort(&pinners->all, compare_pinners);
	while (pinners->all.count && !pinners->all.items[pinners->all.count - 1].segments)
		pinners->all.count--;
}

void pinner_put_sentence(struct buf *out, const struct model *model, const struct pinner *pinner,
			 bool in_pieces)
{
	bool is_one = pinner->holder.amount.blocks == 1;

	buf_printf(out, "%s block%s (%s) from ", format_count(pinner->holder.amount.blocks).text,
		   is_one ? "" : "s", format_bytes(pinner->holder.amount.bytes).text);
	holder_put_line(out, model, &pinner->holder);
	buf_printf(out, " keep%s %s %s%s, with %s free, from being released.", is_one ? "s" : "",
		   format_count(pinner->segments).text, in_pieces ? "piece" : "segment",
		   pinner->segments == 1 ? "" : "s", format_bytes(pinner->pinned).text);
}

void gaps_find(struct gaps *gaps, struct site_cache *sites, const struct model *model,
	       struct pool_name pool)
{
	gaps->pool = pool;
	gaps->is_expandable = false;
	carving_find(&gaps->carving, model, pool, UINT64_MAX);
	pinners_find(&gaps->pinners, sites, model, &gaps->carving.pins);
	vec_each(segment, &gaps->carving.segments)
		gaps->is_expandable |= segment->pieces > 0;
}

void gaps_free(struct gaps *gaps)
{
	carving_free(&gaps->carving);
	vec_free(&gaps->pinners.all);
}

bool gaps_next(const struct gaps *gaps, const struct pool_segment *segment, struct stretch *stretch)
{
	uint64_t at = stretch->size ? stretch->start + stretch->size : segment->start;
	uint64_t end = segment->start + segment->size;
	const struct block *block = NULL;

	if (at >= end)
		return false;
	/* After lost events, blocks may overlap. */
	for (; stretch->blocks_passed < segment->block_count; stretch->blocks_passed++) {
		block = &gaps->carving.blocks.items[segment->first_block + stretch->blocks_passed];
		if (block->size && block->addr + block->size > at)
			break;
		block = NULL;
	}
	stretch->start = at;
	stretch->block = block && block->addr <= at ? block : NULL;
	if (block)
		end = MIN(end, stretch->block ? block->addr + block->size : block->addr);
	stretch->size = (int64_t)(end - at);
	return true;
}
