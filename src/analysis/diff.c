#include "analysis/diff.h"

#include <stdio.h>

#include "analysis/diff_match.h"

/* Sites that hold nothing are there too: they show which line of one run is which of the other. */
static void list_sites(struct holders *holders, struct diff_side side, struct scope scope)
{
	const struct model *model = side.model;
	struct site_cache sites = { 0 };
	struct shares shares = { 0 };

	shares_find(&shares, model, side.moment, NULL, scope);
	vec_each(tally, &model->tallies.all)
		if (tally->key.kind == TALLY_BLOCKS && scope_holds(model, scope, &tally->key))
			*vec_add(&shares.all) =
				(struct share){ tally - model->tallies.all.items, tally->key };
	holders_sum(holders, &sites, &model->defs, &shares, site_identity);
	vec_free(&shares.all);
	site_cache_free(&sites);
}

static void add_to_sum(struct diff_sums *sums, unsigned device, const char *name,
		       const struct diff_site *site)
{
	struct diff_sum wanted = { device }, *found = NULL;

	snprintf(wanted.name, sizeof(wanted.name), "%s", name);
	vec_each(sum, &sums->all)
		if (sum->device == device && strcmp(sum->name, wanted.name) == 0)
			found = sum;
	if (!found)
		*(found = vec_add(&sums->all)) = wanted;
	for (int side = 0; side < DIFF_SIDES; side++)
		found->bytes[side] += site->sides[side].amount.bytes;
}

static void add_site(struct diff *diff, const struct match_side sides[DIFF_SIDES],
		     const struct diff_site *site)
{
	int side = diff_named_side(site);
	const struct holder *holder = &site->sides[side];
	const struct defs *defs = &sides[side].model->defs;
	unsigned device = holder->key.device;
	struct buf name = { 0 };

	if (!site->sides[DIFF_BEFORE].amount.bytes && !site->sides[DIFF_AFTER].amount.bytes)
		return;
	add_to_sum(&diff->pools, device, holder_pool(holder).text, site);
	frame_put_operator(&name, defs, defs_frame(defs, site_operator(holder->site)));
	if (name.len)
		add_to_sum(&diff->operators, device, buf_text(&name), site);
	buf_free(&name);
	if (diff_change(site))
		*vec_add(&diff->sites) = *site;
}

/* By size, and of two equal ones the growth first. */
static int compare_changes(int64_t a, int64_t b)
{
	return llabs(a) != llabs(b) ? COMPARE(llabs(b), llabs(a)) : COMPARE(b, a);
}

static int compare_sites(const void *left, const void *right)
{
	const struct diff_site *a = left, *b = right;
	int order = compare_changes(diff_change(a), diff_change(b));

	return order ? order
		     : COMPARE(a->sides[diff_named_side(a)].identity,
			       b->sides[diff_named_side(b)].identity);
}

static int compare_sums(const void *left, const void *right)
{
	const struct diff_sum *a = left, *b = right;
	int order = compare_changes(diff_sum_change(a), diff_sum_change(b));

	if (order)
		return order;
	return a->device != b->device ? COMPARE(a->device, b->device) : strcmp(a->name, b->name);
}

void diff_find(struct diff *diff, const struct diff_side sides[DIFF_SIDES], struct scope scope)
{
	struct match_side lists[DIFF_SIDES] = { { sides[DIFF_BEFORE].model },
						{ sides[DIFF_AFTER].model } };
	struct diff_sums *operators = &diff->operators;

	diff->sites.count = diff->pools.all.count = operators->all.count = 0;
	for (int side = 0; side < DIFF_SIDES; side++)
		list_sites(&lists[side].holders, sides[side], scope);
	diff_match(lists);
	for (int side = 0; side < DIFF_SIDES; side++) {
		for (size_t i = 0; i < lists[side].holders.all.count; i++) {
			size_t partner = lists[side].partners[i];
			struct diff_site site = { 0 };

			if (side == DIFF_BEFORE && partner != NO_MATCH)
				continue;
			site.sides[side] = lists[side].holders.all.items[i];
			if (partner != NO_MATCH)
				site.sides[DIFF_BEFORE] =
					lists[DIFF_BEFORE].holders.all.items[partner];
			add_site(diff, lists, &site);
		}
	}
	vec_sort(&diff->sites, compare_sites);
	vec_sort(&diff->pools.all, compare_sums);
	vec_sort(&operators->all, compare_sums);
	while (operators->all.count &&
	       !diff_sum_change(&operators->all.items[operators->all.count - 1]))
		operators->all.count--;
	for (int side = 0; side < DIFF_SIDES; side++) {
		vec_free(&lists[side].holders.all);
		free(lists[side].partners);
	}
}

void diff_free(struct diff *diff)
{
	vec_free(&diff->sites);
	vec_free(&diff->pools.all);
	vec_free(&diff->operators.all);
}
