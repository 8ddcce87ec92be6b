#include "util/sort.h"

#include <stdbool.h>

#include "util/number.h"
#include "util/vec.h"

#define FEW 24
#define MAX_DIGIT_BITS 11

struct entry {
	uint64_t keys[SORT_KEYS];
	size_t index;
};

/* Entries that are in their place as a whole, but not among themselves. */
struct stretch {
	size_t first, count;
};

struct sorter {
	struct entry *entries, *spare;
	VEC(struct stretch) waiting;
};

static bool precedes(const struct entry *a, const struct entry *b)
{
	for (int i = 0; i < SORT_KEYS; i++)
		if (a->keys[i] != b->keys[i])
			return a->keys[i] < b->keys[i];
	return false;
}

static void sort_few(struct entry *entries, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct entry entry = entries[i];
		size_t at = i;

		for (; at && precedes(&entry, &entries[at - 1]); at--)
			entries[at] = entries[at - 1];
		entries[at] = entry;
	}
}

static int bits_of(uint64_t value)
{
	return 64 - __builtin_clzll(value);
}

/* Deals the entries into piles, by the leading bits in which they differ. */
static void deal(struct sorter *sorter, struct stretch stretch)
{
	struct entry *entries = sorter->entries + stretch.first;
	int bits = MIN(bits_of(stretch.count) - 2, MAX_DIGIT_BITS), key = -1, shift;
	size_t ends[(1 << MAX_DIGIT_BITS) + 1], piles = (size_t)1 << bits;
	uint64_t low = 0, high = 0;

	while (low == high) {
		if (++key == SORT_KEYS)
			return;
		low = high = entries->keys[key];
		for (size_t i = 1; i < stretch.count; i++) {
			low = MIN(low, entries[i].keys[key]);
			high = MAX(high, entries[i].keys[key]);
		}
	}
	shift = MAX(bits_of(high - low) - bits, 0);
	memset(ends, 0, (piles + 1) * sizeof(*ends));
	for (size_t i = 0; i < stretch.count; i++)
		ends[((entries[i].keys[key] - low) >> shift) + 1]++;
	for (size_t pile = 1; pile < piles; pile++)
		ends[pile] += ends[pile - 1];
	for (size_t i = 0; i < stretch.count; i++)
		sorter->spare[ends[(entries[i].keys[key] - low) >> shift]++] = entries[i];
	memcpy(entries, sorter->spare, stretch.count * sizeof(*entries));
	for (size_t pile = 0, start = 0; pile < piles; start = ends[pile++]) {
		if (ends[pile] - start > FEW)
			*vec_add(&sorter->waiting) =
				(struct stretch){ stretch.first + start, ends[pile] - start };
		else
			sort_few(entries + start, ends[pile] - start);
	}
}

/* Small items go by way of the spare entries, and large ones round each cycle, in place. */
static void rearrange(char *items, size_t count, size_t item_bytes, const struct sorter *sorter)
{
	char *spare = (char *)sorter->spare, *held;
	size_t *sources = (size_t *)sorter->spare;

	if (item_bytes <= sizeof(struct entry)) {
		for (size_t i = 0; i < count; i++)
			memcpy(spare + i * item_bytes,
			       items + sorter->entries[i].index * item_bytes, item_bytes);
		memcpy(items, spare, count * item_bytes);
		return;
	}
	held = xcalloc(1, item_bytes);
	for (size_t i = 0; i < count; i++)
		sources[i] = sorter->entries[i].index;
	for (size_t first = 0; first < count; first++) {
		if (sources[first] == first)
			continue;
		memcpy(held, items + first * item_bytes, item_bytes);
		for (size_t to = first, from; sources[to] != to; to = from) {
			from = sources[to];
			sources[to] = to;
			__builtin_prefetch(items + sources[sources[from]] * item_bytes);
			memcpy(items + to * item_bytes,
			       from == first ? held : items + from * item_bytes, item_bytes);
		}
	}
	free(held);
}

void sort_by_keys(void *items, size_t count, size_t item_bytes,
		  struct sort_keys (*keys_of)(const void *item, void *context), void *context)
{
	struct sorter sorter = { 0 };

	if (count < 2)
		return;
	sorter.entries = xrealloc(NULL, count, 2 * sizeof(struct entry));
	sorter.spare = sorter.entries + count;
	for (size_t i = 0; i < count; i++) {
		struct sort_keys keys = keys_of((char *)items + i * item_bytes, context);

		memcpy(sorter.entries[i].keys, keys.keys, sizeof(keys.keys));
		sorter.entries[i].index = i;
	}
	if (count > FEW)
		deal(&sorter, (struct stretch){ 0, count });
	else
		sort_few(sorter.entries, count);
	while (sorter.waiting.count)
		deal(&sorter, sorter.waiting.items[--sorter.waiting.count]);
	rearrange(items, count, item_bytes, &sorter);
	vec_free(&sorter.waiting);
	free(sorter.entries);
}
