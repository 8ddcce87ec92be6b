#include "addresses.h"

#include <stdbool.h>
#include <string.h>

#include "../common/basics.h"

#define FIRST_ADDRESS 0x124000000000ULL
#define ARENA_BYTES (16 * TIB)

struct hole {
	uintptr_t start, end;
};

/* Sorted by address. Holes never touch. */
struct holes {
	struct hole *at;
	size_t count, room;
};

static struct holes arenas[ARENA_COUNT];

static void insert_hole(struct holes *holes, size_t i, uintptr_t start, uintptr_t end)
{
	if (!holes->at || holes->count == holes->room) {
		holes->room = holes->room ? 2 * holes->room : 64;
		holes->at = sim_realloc(holes->at, holes->room * sizeof(struct hole));
	}
	memmove(&holes->at[i + 1], &holes->at[i], (holes->count++ - i) * sizeof(struct hole));
	holes->at[i] = (struct hole){ start, end };
}

static void remove_hole(struct holes *holes, size_t i)
{
	memmove(&holes->at[i], &holes->at[i + 1], (--holes->count - i) * sizeof(struct hole));
}

uintptr_t addresses_take(enum arena arena, uint64_t size, uint64_t alignment)
{
	struct holes *holes = &arenas[arena];
	uintptr_t base = FIRST_ADDRESS + arena * ARENA_BYTES;

	if (!holes->at)
		insert_hole(holes, 0, base, base + ARENA_BYTES);
	for (size_t i = 0; i < holes->count; i++) {
		struct hole hole = holes->at[i];
		uintptr_t start;

		if (hole.end - hole.start < size)
			continue;
		start = round_up(hole.start, alignment);
		if (start + size > hole.end)
			continue;
		if (start + size == hole.end)
			remove_hole(holes, i);
		else
			holes->at[i].start = start + size;
		if (start > hole.start)
			insert_hole(holes, i, hole.start, start);
		return start;
	}
	return 0;
}

static size_t first_hole_after(const struct holes *holes, uintptr_t address)
{
	size_t low = 0, high = holes->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (holes->at[middle].start < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void addresses_give(uintptr_t start, uint64_t size)
{
	struct holes *holes = &arenas[(start - FIRST_ADDRESS) / ARENA_BYTES];
	size_t i = first_hole_after(holes, start);
	bool joins_before = i > 0 && holes->at[i - 1].end == start;
	bool joins_after = i < holes->count && holes->at[i].start == start + size;

	if (joins_before && joins_after) {
		holes->at[i - 1].end = holes->at[i].end;
		remove_hole(holes, i);
	} else if (joins_before) {
		holes->at[i - 1].end += size;
	} else if (joins_after) {
		holes->at[i].start = start;
	} else {
		insert_hole(holes, i, start, start + size);
	}
}
