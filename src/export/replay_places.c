#include "export/replay_places.h"

#include <search.h>

#include "export/replay_blocks.h"
#include "model/names.h"

enum {
	LAYER_NESTED,
	LAYER_POOL,
	LAYER_DRIVER,
	LAYER_COUNT
};

static int layer_of(const struct replayed_life *life)
{
	const struct source_info *source = source_info(life->key.source);

	return source->from_driver ? LAYER_DRIVER : source->nested ? LAYER_NESTED : LAYER_POOL;
}

struct place {
	uint32_t process;
	int layer;
	struct replayed_life life;
};

/* Blocks that overlap are equal. */
static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (a->process != b->process || a->layer != b->layer)
		return a->process != b->process ? COMPARE(a->process, b->process)
						: a->layer - b->layer;
	if (a->life.addr < b->life.addr)
		return b->life.addr - a->life.addr < (uint64_t)a->life.size ? 0 : -1;
	return a->life.addr - b->life.addr < (uint64_t)b->life.size ? 0 : 1;
}

/* Tensors are what is accessed. A handle has no address. */
static bool has_place(const struct replay_places *places, const struct replayed_life *life)
{
	return places->is_kept && life->size && !life->is_handle &&
	       life->key.source != SOURCE_HEAP && life->key.source != SOURCE_MMAP;
}

void replay_places_add(struct replay_places *places, const struct replayed_life *life)
{
	struct place *place;

	if (!has_place(places, life))
		return;
	place = xcalloc(1, sizeof(*place));
	*place = (struct place){ life->key.process, layer_of(life), *life };
	if (*(struct place **)xcheck(tsearch(place, &places->root, compare_places)) != place)
		free(place);
}

void replay_places_remove(struct replay_places *places, const struct replayed_life *life)
{
	struct place wanted, **found, *place;

	if (!has_place(places, life))
		return;
	wanted = (struct place){ life->key.process, layer_of(life), *life };
	found = tfind(&wanted, &places->root, compare_places);
	place = found ? *found : NULL;
	if (!place || place->life.addr != life->addr || place->life.key.source != life->key.source)
		return;
	tdelete(place, &places->root, compare_places);
	free(place);
}

static void add_visited(const struct replayed_life *life, void *places)
{
	replay_places_add(places, life);
}

const struct replayed_life *replay_places_find(struct replay_places *places, struct replay *replay,
					       uint32_t process, uint64_t addr)
{
	struct place wanted = { process, .life = { addr, 1 } }, **found;

	if (!places->is_kept) {
		places->is_kept = true;
		replay_each_life(replay, add_visited, places);
	}
	for (; wanted.layer < LAYER_COUNT; wanted.layer++)
		if ((found = tfind(&wanted, &places->root, compare_places)))
			return &(*found)->life;
	return NULL;
}
