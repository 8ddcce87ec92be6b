#include "model/life.h"

#include "util/number.h"

/*
 * A block of class k has at least 2^k bytes and under twice that. So no two of them start in one
 * cell of 2^k bytes, and one that holds an address starts in that cell or in the two before it.
 */
struct cell {
	uint64_t key, start;
};

static unsigned class_of(int64_t size)
{
	return 63 - __builtin_clzll((uint64_t)size | 1);
}

static uint64_t cell_key(unsigned size_class, uint64_t index)
{
	return index << 6 | (size_class + 1);
}

void lives_init(struct lives *lives)
{
	*lives = (struct lives){ TABLE_OF(struct life), TABLE_OF(struct cell) };
}

void lives_free(struct lives *lives)
{
	for (struct life *life = NULL; (life = table_next(&lives->by_start, life));)
		vec_free(&life->touches);
	table_clear(&lives->by_start);
	table_clear(&lives->cells);
}

struct life *lives_add(struct lives *lives, uint64_t addr, int64_t size)
{
	unsigned size_class = class_of(size);
	struct cell *cell =
		table_add(&lives->cells, cell_key(size_class, addr >> size_class), NULL);
	struct life *life = table_add(&lives->by_start, addr, NULL);

	cell->start = addr;
	lives->size_classes |= UINT64_C(1) << size_class;
	life->size = size;
	return life;
}

void lives_remove(struct lives *lives, struct life *life)
{
	unsigned size_class = class_of(life->size);
	struct cell *cell =
		table_find(&lives->cells, cell_key(size_class, life->addr >> size_class));

	if (cell && cell->start == life->addr)
		table_remove(&lives->cells, cell);
	table_remove(&lives->by_start, life);
}

struct life *lives_around(const struct lives *lives, uint64_t addr)
{
	struct life *life = addr ? table_find(&lives->by_start, addr) : NULL;

	for (uint64_t left = lives->size_classes; left && !life; left &= left - 1) {
		unsigned size_class = __builtin_ctzll(left);

		for (uint64_t back = 0; back <= 2 && !life; back++) {
			const struct cell *cell = table_find(
				&lives->cells, cell_key(size_class, (addr >> size_class) - back));

			life = cell ? table_find(&lives->by_start, cell->start) : NULL;
			if (life && addr - life->addr >= (uint64_t)life->size)
				life = NULL;
		}
	}
	return life;
}

static int compare_ages(const void *left, const void *right, void *table)
{
	const struct life *a = table_find(table, *(const uint64_t *)left);
	const struct life *b = table_find(table, *(const uint64_t *)right);

	return COMPARE(a->serial, b->serial);
}

uint64_t *lives_in_order(const struct lives *lives)
{
	uint64_t *addresses = xcalloc(lives->by_start.count + 1, sizeof(*addresses));
	size_t count = 0;

	for (const struct life *life = NULL; (life = table_next(&lives->by_start, life));)
		addresses[count++] = life->addr;
	qsort_r(addresses, count, sizeof(*addresses), compare_ages, (void *)&lives->by_start);
	return addresses;
}

void life_add_touch(struct life *life, uint64_t call, const struct touch *touch)
{
	if (call && call == life->last_call && life->touches.count) {
		life->touches.items[life->touches.count - 1].flags |= touch->flags;
		return;
	}
	if (life->touches.count >= MAX_TOUCHES)
		vec_remove(&life->touches, FIRST_TOUCHES_KEPT);
	*vec_add(&life->touches) = *touch;
	life->touch_count++;
	life->last_call = call;
}
