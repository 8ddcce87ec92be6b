#include "util/sort.h"

#include <endian.h>
#include <stdbool.h>

#include "util/buf.h"
#include "util/number.h"
#include "util/vec.h"

#define FEW 24
#define MAX_DIGIT_BITS 11
#define MOVES_AHEAD 8
#define CACHE_LINE_BYTES 64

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

/* Moves the items of one cycle, each to the place that wants it. */
static void go_round(char *items, size_t item_bytes, uint32_t *sources, size_t first, char *held)
{
	size_t ahead = first;

	memcpy(held, items + first * item_bytes, item_bytes);
	for (int i = 0; i < MOVES_AHEAD && sources[ahead] != first; i++)
		ahead = sources[ahead];
	for (size_t to = first, from; sources[to] != to; to = from) {
		ahead = sources[ahead];
		for (size_t at = 0; at < item_bytes; at += CACHE_LINE_BYTES)
			__builtin_prefetch(items + ahead * item_bytes + at);
		from = sources[to];
		sources[to] = to;
		memcpy(items + to * item_bytes, from == first ? held : items + from * item_bytes,
		       item_bytes);
	}
}

/* Small items go by way of the spare entries, and large ones round each cycle, in place. */
static void rearrange(char *items, size_t count, size_t item_bytes, const struct sorter *sorter)
{
	char *spare = (char *)sorter->spare, *held;
	uint32_t *sources = (uint32_t *)sorter->spare;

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
	for (size_t first = 0; first < count; first++)
		if (sources[first] != first)
			go_round(items, item_bytes, sources, first, held);
	free(held);
}

static struct sorter sorter_for(size_t count)
{
	struct entry *entries = xrealloc(NULL, count, 2 * sizeof(struct entry));

	return (struct sorter){ entries, entries + count };
}

static void sort_stretch(struct sorter *sorter, struct stretch stretch)
{
	if (stretch.count > FEW)
		deal(sorter, stretch);
	else
		sort_few(sorter->entries + stretch.first, stretch.count);
	while (sorter->waiting.count)
		deal(sorter, sorter->waiting.items[--sorter->waiting.count]);
}

static void sorter_free(struct sorter *sorter)
{
	vec_free(&sorter->waiting);
	free(sorter->entries);
}

void sort_by_keys(void *items, size_t count, size_t item_bytes,
		  struct sort_keys (*keys_of)(const void *item, void *context), void *context)
{
	struct sorter sorter;

	if (count < 2)
		return;
	sorter = sorter_for(count);
	for (size_t i = 0; i < count; i++) {
		struct sort_keys keys = keys_of((char *)items + i * item_bytes, context);

		memcpy(sorter.entries[i].keys, keys.keys, sizeof(keys.keys));
		sorter.entries[i].index = i;
	}
	sort_stretch(&sorter, (struct stretch){ 0, count });
	rearrange(items, count, item_bytes, &sorter);
	sorter_free(&sorter);
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

/* A number is led by its length, so that bytes compare as texts should. No byte is 0. */
static const char *put_comparable(struct buf *out, const char *text)
{
	char *to = buf_reserve(out, 3 * strlen(text));

	while (*text) {
		size_t digits = 0;

		while (is_digit(text[digits]))
			digits++;
		if (digits) {
			*to++ = '0';
			*to++ = (char)(*text == '0' ? 1 : MIN(digits + 1, INT8_MAX));
		}
		for (size_t i = 0; i < MAX(digits, 1); i++)
			*to++ = *text++;
	}
	out->len = to - out->data;
	return text + 1;
}

/* Entries whose texts are the same for so many bytes. */
struct tie {
	struct stretch stretch;
	size_t bytes;
};

static void load_keys(struct entry *entry, const char *bytes, size_t from, size_t end)
{
	memset(entry->keys, 0, sizeof(entry->keys));
	if (from < end)
		memcpy(entry->keys, bytes + from, MIN(end - from, sizeof(entry->keys)));
	for (int i = 0; i < SORT_KEYS; i++)
		entry->keys[i] = be64toh(entry->keys[i]);
}

void rank_texts(const char *texts, size_t count, size_t *ranks)
{
	size_t *starts = xcalloc(count + 1, sizeof(*starts));
	struct sorter sorter = sorter_for(count);
	struct entry *entries = sorter.entries;
	VEC(struct tie) ties = { 0 };
	struct buf bytes = { 0 };

	for (size_t i = 0; i < count; i++) {
		texts = put_comparable(&bytes, texts);
		starts[i + 1] = bytes.len;
		entries[i].index = i;
	}
	*vec_add(&ties) = (struct tie){ { 0, count } };
	while (ties.count) {
		struct tie tie = ties.items[--ties.count];
		size_t end = tie.stretch.first + tie.stretch.count;

		for (size_t i = tie.stretch.first; i < end; i++)
			load_keys(&entries[i], bytes.data, starts[entries[i].index] + tie.bytes,
				  starts[entries[i].index + 1]);
		sort_stretch(&sorter, tie.stretch);
		for (size_t first = tie.stretch.first, i = first; i < end; first = i) {
			bool goes_on = entries[first].keys[SORT_KEYS - 1] & UINT8_MAX;

			for (; i < end && !precedes(&entries[first], &entries[i]); i++)
				ranks[entries[i].index] = first;
			if (goes_on && i - first > 1)
				*vec_add(&ties) = (struct tie){ { first, i - first },
								tie.bytes + sizeof(entries->keys) };
		}
	}
	vec_free(&ties);
	buf_free(&bytes);
	sorter_free(&sorter);
	free(starts);
}
