/*
 * Myers's search for the fewest edits. When it has tried ALIGN_EXACT_EDITS without reaching the
 * end, it keeps the path that got furthest and starts again from there.
 */
#include "analysis/align.h"

#include "util/number.h"
#include "util/table.h"
#include "util/vec.h"

struct item {
	uint64_t key;
	uint32_t index;
};

struct items {
	const struct item *at;
	int count;
};

struct search {
	struct items a, b;
	VEC(int) reach; /* for each count of edits and each diagonal: how far into a, or -1 */
};

struct point {
	int edits, diagonal; /* items of a less items of b */
};

static int *reach_at(const struct search *search, struct point point)
{
	return &search->reach.items[point.edits * (point.edits + 1) / 2 +
				    (point.diagonal + point.edits) / 2];
}

/* How far into a one more edit gets on that diagonal, or -1; and the diagonal that it comes from.
 */
static int after_edit(const struct search *search, struct point point, int *from)
{
	struct point left = { point.edits - 1, point.diagonal - 1 };
	struct point above = { point.edits - 1, point.diagonal + 1 };
	int by_a = point.diagonal > -point.edits ? *reach_at(search, left) : -1;
	int by_b = point.diagonal < point.edits ? *reach_at(search, above) : -1;

	by_a = by_a >= 0 && by_a < search->a.count ? by_a + 1 : -1;
	by_b = by_b - point.diagonal <= search->b.count ? by_b : -1;
	*from = by_a > by_b ? left.diagonal : above.diagonal;
	return point.edits ? MAX(by_a, by_b) : 0;
}

static struct point go_furthest(struct search *search)
{
	const struct items a = search->a, b = search->b;
	struct point best = { 0 };
	int best_sum = -1, from;

	search->reach.count = 0;
	for (int edits = 0; edits <= ALIGN_EXACT_EDITS && best_sum < a.count + b.count; edits++) {
		vec_resize(&search->reach, search->reach.count + edits + 1);
		for (struct point at = { edits, -edits }; at.diagonal <= edits; at.diagonal += 2) {
			int x = after_edit(search, at, &from);

			while (x >= 0 && x < a.count && x - at.diagonal < b.count &&
			       a.at[x].key == b.at[x - at.diagonal].key)
				x++;
			*reach_at(search, at) = x;
			if (x >= 0 && 2 * x - at.diagonal > best_sum) {
				best_sum = 2 * x - at.diagonal;
				best = at;
			}
		}
	}
	return best;
}

static void pair_furthest(struct search *search, uint32_t *partners)
{
	struct point end = go_furthest(search);
	int a_done = *reach_at(search, end), b_done = a_done - end.diagonal;

	for (struct point at = end; at.edits >= 0; at.edits--) {
		int from;

		for (int x = after_edit(search, at, &from); x < *reach_at(search, at); x++)
			partners[search->a.at[x].index] = search->b.at[x - at.diagonal].index;
		at.diagonal = from;
	}
	search->a = (struct items){ search->a.at + a_done, search->a.count - a_done };
	search->b = (struct items){ search->b.at + b_done, search->b.count - b_done };
}

/* An item that the other side lacks altogether costs no search. The caller frees the items. */
static struct items shared_items(struct run_of_keys run, struct run_of_keys other)
{
	struct item *items = xcalloc(run.to - run.from + 1, sizeof(*items));
	struct table keys = TABLE_OF(uint64_t);
	int count = 0;

	for (uint32_t i = other.from; i < other.to; i++)
		table_add(&keys, other.keys[i], NULL);
	for (uint32_t i = run.from; i < run.to; i++)
		if (table_find(&keys, run.keys[i]))
			items[count++] = (struct item){ run.keys[i], i };
	table_clear(&keys);
	return (struct items){ items, count };
}

void align(struct run_of_keys a, struct run_of_keys b, uint32_t *partners)
{
	struct items left, right;
	struct search search;

	while (a.from < a.to && b.from < b.to && a.keys[a.from] == b.keys[b.from])
		partners[a.from++] = b.from++;
	while (a.from < a.to && b.from < b.to && a.keys[a.to - 1] == b.keys[b.to - 1])
		partners[--a.to] = --b.to;
	if (a.from == a.to || b.from == b.to)
		return;
	left = shared_items(a, b);
	right = shared_items(b, a);
	search = (struct search){ left, right };
	while (search.a.count && search.b.count)
		pair_furthest(&search, partners);
	vec_free(&search.reach);
	free((void *)left.at);
	free((void *)right.at);
}
