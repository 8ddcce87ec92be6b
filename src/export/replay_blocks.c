#include "export/replay_blocks.h"

#include "model/books.h"

enum {
	TABLE_SEGMENTS = SOURCE_COUNT,
	TABLE_HANDLES,
	TABLE_REGISTERED,
	TABLE_COUNT
};

struct arrival {
	struct block block;
	uint32_t process;
	int table;
};

struct arrivals {
	VEC(struct arrival) all;
};

struct replayed_process *replay_process(struct replay *replay, uint32_t process)
{
	while (replay->processes.count <= process) {
		struct replayed_process *added = vec_add(&replay->processes);

		for (int table = 0; table < TABLE_COUNT; table++)
			added->lives[table] = TABLE_OF(struct replayed_life);
	}
	return &replay->processes.items[process];
}

static const struct table *blocks_of(const struct replay *replay, uint32_t id, int table)
{
	const struct process *process = model_process(replay->model, id);

	if (table < SOURCE_COUNT)
		return &process->blocks[table];
	if (table == TABLE_SEGMENTS)
		return &process->segments;
	return table == TABLE_HANDLES ? &process->handles : &process->registered;
}

static struct table *lives_of(struct replay *replay, uint32_t process, int table)
{
	return &replay_process(replay, process)->lives[table];
}

static void arrive(struct replay *replay, const struct arrival *arrival)
{
	const struct block *block = &arrival->block;
	struct replayed_life *life =
		table_add(lives_of(replay, arrival->process, arrival->table), block->addr, NULL);

	*life = (struct replayed_life){ block->addr,
					block->size,
					block->time_ns,
					books_tally(replay->model, block->tally)->key,
					block->tid,
					.is_handle = arrival->table == TABLE_HANDLES,
					.is_restated = !replay->event };
	if (export_wants_device(replay->job, life->key.device))
		replay->listener->arrive(replay, life);
}

static void depart(struct replay *replay, struct replayed_life *life, enum departure why)
{
	if (export_wants_device(replay->job, life->key.device))
		replay->listener->depart(replay, life, why);
}

/* is_new: the event has made a block there, so one in the copy is an earlier one. */
static void compare_at(struct replay *replay, uint32_t process, int table, uint64_t addr,
		       bool is_new)
{
	const struct block *block = table_find(blocks_of(replay, process, table), addr);
	struct replayed_life *life = table_find(lives_of(replay, process, table), addr);
	const struct tally_key *key = block ? &books_tally(replay->model, block->tally)->key : NULL;

	if (life && key && !is_new && life->size == block->size &&
	    life->time_ns == block->time_ns && life->key.source == key->source) {
		bool is_relabelled = life->key.stack != key->stack;

		life->key = *key;
		if (is_relabelled && replay->listener->relabel &&
		    export_wants_device(replay->job, key->device))
			replay->listener->relabel(replay, life);
		return;
	}
	if (life) {
		depart(replay, life, DEPARTURE_FREED);
		table_remove(lives_of(replay, process, table), life);
	}
	if (block)
		arrive(replay, &(struct arrival){ *block, process, table });
}

static void compare_table(struct replay *replay, uint32_t process, int table)
{
	const struct table *both[] = { lives_of(replay, process, table),
				       blocks_of(replay, process, table) };
	VEC(uint64_t) addresses = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(both); i++)
		for (const uint64_t *addr = NULL; (addr = table_next(both[i], addr));)
			*vec_add(&addresses) = *addr;
	vec_each(addr, &addresses)
		compare_at(replay, process, table, *addr, false);
	vec_free(&addresses);
}

static bool is_followed(const struct replay *replay, uint32_t process)
{
	return replay->listener->arrive && process && model_process(replay->model, process) &&
	       replay_wants_process(replay, process);
}

void replay_blocks_follow(struct replay *replay, enum record_type type, bool was_sharing)
{
	const struct event *event = replay->event;

	for (int table = 0; table < TABLE_COUNT && is_followed(replay, event->process); table++) {
		const struct table *blocks = blocks_of(replay, event->process, table);
		const struct table *lives = lives_of(replay, event->process, table);

		if (!blocks->count && !lives->count)
			continue;
		if (event->addr)
			compare_at(replay, event->process, table, event->addr,
				   type == RECORD_BLOCK_ALLOC && table == event->source);
		/* An event may end blocks that it does not name, as an arena's end does. */
		if (blocks->count != lives->count)
			compare_table(replay, event->process, table);
	}
	if (!was_sharing ||
	    (type != RECORD_HANDLE_RELEASE && type != RECORD_UNMAP && type != RECORD_PROCESS_END))
		return;
	/* Another process may have inherited a handle. */
	for (uint32_t id = 1; id < replay->model->processes.count; id++)
		if (is_followed(replay, id) && model_process(replay->model, id)->shares.count)
			compare_table(replay, id, TABLE_HANDLES);
}

/* By time, and the driver's before the pool's that lies in it. */
static int compare_arrivals(const void *left, const void *right)
{
	const struct arrival *a = left, *b = right;

	if (a->block.time_ns != b->block.time_ns)
		return COMPARE(a->block.time_ns, b->block.time_ns);
	return a->table != b->table ? b->table - a->table : COMPARE(a->block.addr, b->block.addr);
}

void replay_blocks_restate(struct replay *replay)
{
	struct arrivals arrivals = { 0 };

	for (uint32_t id = 1; id < replay->model->processes.count; id++)
		for (int table = 0; table < TABLE_COUNT && is_followed(replay, id); table++)
			for (const struct block *block = NULL;
			     (block = table_next(blocks_of(replay, id, table), block));)
				*vec_add(&arrivals.all) = (struct arrival){ *block, id, table };
	vec_sort(&arrivals.all, compare_arrivals);
	vec_each(arrival, &arrivals.all)
		arrive(replay, arrival);
	vec_free(&arrivals.all);
}

void replay_blocks_release(struct replay *replay, uint32_t process, enum departure why)
{
	for (int table = 0; table < TABLE_COUNT; table++) {
		struct table *lives = lives_of(replay, process, table);

		for (struct replayed_life *life = NULL; (life = table_next(lives, life));)
			depart(replay, life, why);
		table_clear(lives);
	}
}

void replay_each_life(const struct replay *replay,
		      void (*visit)(const struct replayed_life *, void *), void *context)
{
	vec_each(process, &replay->processes)
		for (int table = 0; table < TABLE_COUNT; table++)
			for (struct replayed_life *life = NULL;
			     (life = table_next(&process->lives[table], life));)
				if (export_wants_device(replay->job, life->key.device))
					visit(life, context);
}
