#include "model/op_blocks.h"

#include "model/books.h"
#include "model/heap.h"
#include "model/names.h"
#include "model/op_sites.h"
#include "model/op_verdict.h"
#include "model/segment.h"

#define TOUCHES_DATA (ACCESS_READ | ACCESS_WRITE)

/* Workspaces and nested pools come and go with one operator, and the heap holds no tensors. */
static bool holds_tensors(unsigned source)
{
	return source_is_pool(source) && !source_info(source)->fills_ranges &&
	       !source_is_heap(source);
}

static bool is_sites_worst(const struct operators *operators, const struct life *life)
{
	const struct waste_site *site =
		life->verdicts && life->site ? table_find(&operators->sites, life->site) : NULL;

	for (int kind = 0; site && kind < WASTE_KIND_COUNT; kind++)
		if (site->kinds[kind].worst.life == life->serial)
			return true;
	return site && site->lingering.worst.life == life->serial;
}

struct ranked_life {
	int64_t worth;
	size_t index;
};

static int compare_worth(const void *left, const void *right)
{
	const struct ranked_life *a = left, *b = right;

	return a->worth != b->worth ? COMPARE(b->worth, a->worth) : COMPARE(b->index, a->index);
}

/* The newest quarter stay, and as many of the rest. */
static void thin_freed(struct operators *operators)
{
	size_t old = operators->freed.count - MAX_FREED_LIVES / 4, kept = 0;
	struct ranked_life *ranked = xcalloc(old, sizeof(*ranked));
	struct life *lives = operators->freed.items;

	for (size_t i = 0; i < old; i++)
		ranked[i] =
			(struct ranked_life){ lives[i].size + (is_sites_worst(operators, &lives[i])
								       ? MAX_BLOCK_BYTES
								       : 0),
					      i };
	qsort(ranked, old, sizeof(*ranked), compare_worth);
	for (size_t i = MAX_FREED_LIVES / 4; i < old; i++) {
		vec_free(&lives[ranked[i].index].touches);
		lives[ranked[i].index].addr = 0;
		operators->freed_dropped++;
	}
	free(ranked);
	vec_each(life, &operators->freed)
		if (life->addr)
			operators->freed.items[kept++] = *life;
	operators->freed.count = kept;
}

static void retire(struct operators *operators, struct watcher *watcher, struct life *life)
{
	if (operators->freed.count >= MAX_FREED_LIVES)
		thin_freed(operators);
	*vec_add(&operators->freed) = *life;
	lives_remove(&watcher->lives, life);
}

/* For a block whose free was missed, or that the end of its process takes away. */
static void lose(struct model *model, struct watcher *watcher, struct life *life)
{
	verdict_break_off(model, watcher, life, true);
	life->death.time_ns = model->time_ns;
	retire(model->operators, watcher, life);
}

static struct life *add_life(struct model *model, struct watcher *watcher,
			     const struct block *block)
{
	const struct process *process = model_process(model, watcher->process);
	const struct tally_key *key = &books_tally(model, block->tally)->key;
	struct life *life = table_find(&watcher->lives.by_start, block->addr);

	if (life)
		lose(model, watcher, life);
	life = lives_add(&watcher->lives, block->addr, block->size);
	life->serial = ++model->operators->serial;
	life->pid = process->info.pid;
	life->tid = block->tid;
	life->device = key->device;
	life->source = key->source;
	life->birth = (struct touch){ block->time_ns, .stack = key->stack };
	return life;
}

static void hold(struct model *model, struct op_thread *thread, struct life *life)
{
	if (thread->held.count >= MAX_HELD_BLOCKS) {
		verdict_withhold(model, life, DOUBT_PRIVATE);
		return;
	}
	*vec_add(&thread->held) = (struct held_block){ life->addr, life->serial };
	life->users++;
}

static struct life *life_held(const struct watcher *watcher, struct held_block held)
{
	struct life *life = held.addr ? table_find(&watcher->lives.by_start, held.addr) : NULL;

	return life && life->serial == held.serial ? life : NULL;
}

static void count_in_operators(struct op_thread *thread, int64_t bytes)
{
	vec_each(op, &thread->open) {
		op->allocated += MAX(bytes, 0);
		op->held += bytes;
		op->rise = MAX(op->rise, op->held);
	}
}

void op_block_alloc(struct model *model, struct watcher *watcher, struct op_thread *thread,
		    const struct event *event)
{
	const struct process *process = model_process(model, watcher->process);
	const struct block *block =
		event->addr ? table_find(&process->blocks[event->source], event->addr) : NULL;
	struct life *life;

	if (!block || source_is_heap(event->source) || (!watcher->is_on && !thread))
		return;
	watcher->allocated += source_is_pool(event->source) ? block->size : 0;
	if (!holds_tensors(event->source))
		return;
	life = add_life(model, watcher, block);
	life->step = process_step(process);
	life->state = watcher->is_on ? LIFE_STRAY : LIFE_UNJUDGED;
	life->doubt = watcher->is_on ? DOUBT_NONE : DOUBT_UNWATCHED;
	if (!thread)
		return;
	life->birth.name = thread->open.items[0].name;
	count_in_operators(thread, life->size);
	if (watcher->is_on)
		verdict_begin(model, life);
	hold(model, thread, life);
}

void op_block_free(struct model *model, struct watcher *watcher, struct op_thread *thread,
		   const struct event *event, bool is_drivers)
{
	struct life *life = event->addr ? table_find(&watcher->lives.by_start, event->addr) : NULL;

	if (!life ||
	    (is_drivers ? !source_info(life->source)->from_driver : life->source != event->source))
		return;
	life->is_freed = true;
	life->death = (struct touch){ model->time_ns, thread ? thread->open.items[0].name : 0,
				      event->stack };
	if (thread && !is_drivers)
		count_in_operators(thread, -life->size);
	if (thread && thread->held.count &&
	    thread->held.items[thread->held.count - 1].serial == life->serial)
		thread->held.count--;
	verdict_end(model, watcher, life);
	watcher->freed += life->size;
	retire(model->operators, watcher, life);
}

/* A block that the watch did not see coming gets its life when it is first touched. */
static struct life *adopt_touched(struct model *model, struct watcher *watcher, uint64_t addr)
{
	const struct process *process = model_process(model, watcher->process);
	const struct range *range = range_at(process, addr);
	const struct block *block = NULL;
	struct life *life;

	for (int source = 0; source < SOURCE_COUNT && !block && addr; source++)
		block = holds_tensors(source) ? table_find(&process->blocks[source], addr) : NULL;
	if (!block && range && range->start && range->owner == SOURCE_DRIVER && !range->handle)
		block = table_find(&process->segments, range->start);
	if (!block || table_find(&watcher->lives.by_start, block->addr))
		return NULL;
	life = add_life(model, watcher, block);
	life->doubt = source_info(life->source)->from_driver ? DOUBT_DRIVER : DOUBT_UNWATCHED;
	return life;
}

static void take(struct model *model, struct watcher *watcher, struct op_thread *thread,
		 struct life *life)
{
	const struct open_op *op = thread->open.items;

	verdict_take(model, watcher, life, &(struct touch){ op->start_ns, op->name, op->stack });
	hold(model, thread, life);
}

/* Whether the access may be one that only gives a blank block its values, as fill_ does. */
static bool may_fill(const struct op_thread *thread, const struct life *life, unsigned flags)
{
	return life && life->state == LIFE_BLANK && (flags & ACCESS_WRITE) &&
	       (!thread->has_worked || thread->filled.serial == life->serial);
}

/* Memory that no pool has told of is the host's, such as NumPy's. */
static enum side side_of(const struct life *life)
{
	return life && life->device != DEVICE_HOST ? SIDE_ACCELERATORS : SIDE_HOST;
}

static bool is_made_by(const struct life *life, const struct op_thread *thread)
{
	return life && thread && thread->open.items &&
	       life->serial > thread->open.items[0].serial && life->tid == thread->tid;
}

static void use(struct model *model, struct watcher *watcher, struct op_thread *thread,
		struct life *life, unsigned flags)
{
	struct life *filled = life_held(watcher, thread->filled);
	bool is_own = is_made_by(life, thread);

	if (may_fill(thread, life, flags)) {
		thread->filled = (struct held_block){ life->addr, life->serial };
	} else {
		thread->filled = (struct held_block){ 0 };
		thread->sides_read |= is_own ? 0 : 1u << side_of(life);
		if (filled)
			take(model, watcher, thread, filled);
		if (life && !is_own && life->state != LIFE_UNJUDGED)
			take(model, watcher, thread, life);
	}
	thread->has_worked = true;
	if (life && model->operators->watching)
		sample_level(model, watched_device_of(model->operators, life->device));
}

void op_block_access(struct model *model, struct watcher *watcher, struct op_thread *thread,
		     const struct event *event)
{
	const struct open_op *op = thread ? &thread->open.items[thread->open.count - 1] : NULL;
	struct touch touch = { model->time_ns, op ? op->name : 0, op ? op->stack : event->stack,
			       (uint32_t)event->aux, event->flags };
	struct life *life = lives_around(&watcher->lives, event->addr);

	if (!life)
		life = adopt_touched(model, watcher, event->addr);
	if (life) {
		life_add_touch(life, op ? op->serial : 0, &touch);
		life->is_output |= is_made_by(life, thread);
		life->birth.tensor = life->birth.tensor ? life->birth.tensor : touch.tensor;
		if ((touch.flags & ACCESS_ESCAPE) || (!op && (touch.flags & TOUCHES_DATA)))
			verdict_withhold(model, life, DOUBT_ESCAPED);
	}
	if (op && (touch.flags & TOUCHES_DATA))
		use(model, watcher, thread, life, touch.flags);
	else if (life && life->state == LIFE_STRAY)
		verdict_rest(model, watcher, life, LIFE_COMPUTED, &touch);
}

/* An operator that names no tensor, as `empty` does, has no work to need scratch memory for. */
static bool is_output(const struct life *life, const struct op_thread *thread)
{
	const struct open_op *op = thread->open.items;

	return life->is_output || (op->kind == OP_ATEN && !op->accesses);
}

/* Whether making it later would keep nothing else on its device: a copy from the host is so too. */
static bool is_blank(const struct life *life, const struct op_thread *thread)
{
	return !thread->sides_read ||
	       (side_of(life) == SIDE_ACCELERATORS && thread->sides_read == 1u << SIDE_HOST);
}

static size_t count_outputs(const struct watcher *watcher, const struct op_thread *thread)
{
	size_t count = 0;

	vec_each(held, &thread->held) {
		const struct life *life = life_held(watcher, *held);

		count += life && life->state == LIFE_NASCENT && is_output(life, thread);
	}
	return count;
}

void op_blocks_release(struct model *model, struct watcher *watcher, struct op_thread *thread)
{
	const struct open_op *op = thread->open.items;
	struct touch end = { model->time_ns, op->name, op->stack };
	struct life *filled = life_held(watcher, thread->filled);
	bool has_one_output = count_outputs(watcher, thread) == 1;

	watcher->calls += thread->has_worked;
	if (filled)
		filled->rest_calls++;
	vec_each(held, &thread->held) {
		struct life *life = life_held(watcher, *held);

		if (!life || !life->users || --life->users)
			continue;
		if (life->state != LIFE_NASCENT) {
			verdict_rest(model, watcher, life, LIFE_USED, &end);
		} else if (!is_output(life, thread)) {
			verdict_withhold(model, life, DOUBT_PRIVATE);
		} else if (has_one_output) {
			verdict_rest(model, watcher, life,
				     is_blank(life, thread) ? LIFE_BLANK : LIFE_COMPUTED, &end);
		} else {
			/* One result of several cannot be left out, only let go of at once. */
			verdict_drop_birth(model, life);
			verdict_rest(model, watcher, life, LIFE_USED, &end);
		}
	}
	thread->held.count = 0;
	thread->filled = (struct held_block){ 0 };
	thread->sides_read = thread->has_worked = false;
}

static int compare_births(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->addr, b->addr);
}

void op_blocks_adopt(struct model *model, struct watcher *watcher)
{
	const struct process *process = model_process(model, watcher->process);

	for (int source = 0; source < SOURCE_COUNT; source++) {
		VEC(struct block) found = { 0 };

		for (const struct block *block = NULL;
		     holds_tensors(source) &&
		     (block = table_next(&process->blocks[source], block));)
			*vec_add(&found) = *block;
		vec_sort(&found, compare_births);
		vec_each(block, &found) {
			unsigned device = books_tally(model, block->tally)->key.device;

			watched_device_of(model->operators, device)->has_doubts = true;
			if (!table_find(&watcher->lives.by_start, block->addr))
				add_life(model, watcher, block)->doubt = DOUBT_UNWATCHED;
		}
		vec_free(&found);
	}
}

void op_blocks_abandon(struct model *model, struct watcher *watcher)
{
	for (struct life *life = NULL; (life = table_next(&watcher->lives.by_start, life));) {
		verdict_break_off(model, watcher, life, false);
		verdict_withhold(model, life, DOUBT_UNWATCHED);
	}
}

void op_blocks_bury(struct model *model, struct watcher *watcher)
{
	uint64_t *addresses = lives_in_order(&watcher->lives);

	for (const uint64_t *addr = addresses; *addr; addr++)
		lose(model, watcher, table_find(&watcher->lives.by_start, *addr));
	free(addresses);
}
