/* The parts of what --ops adds, and finding them. op_apply.c changes them. */
#include "model/operators.h"

#include "model/reach.h"

#define vec_bytes(vec) ((vec)->count * vec_item_size(vec))

struct operators *operators_of(struct model *model)
{
	if (!model->operators) {
		model->operators = xcalloc(1, sizeof(*model->operators));
		model->operators->watchers = TABLE_OF(struct watcher_place);
		model->operators->stats = TABLE_OF(struct op_stats);
		model->operators->kernels = TABLE_OF(struct kernel_stats);
		model->operators->sites = TABLE_OF(struct waste_site);
	}
	return model->operators;
}

struct watcher *watcher_find(const struct operators *operators, uint32_t process)
{
	const struct watcher_place *place =
		process ? table_find(&operators->watchers, process) : NULL;

	return place ? place->watcher : NULL;
}

struct watcher *watcher_of(struct operators *operators, uint32_t process)
{
	struct watcher_place *place = table_add(&operators->watchers, process, NULL);

	if (!place->watcher) {
		place->watcher = xcalloc(1, sizeof(*place->watcher));
		place->watcher->process = process;
		lives_init(&place->watcher->lives);
	}
	return place->watcher;
}

static void watcher_free(struct watcher *watcher)
{
	vec_each(thread, &watcher->threads) {
		vec_free(&thread->open);
		vec_free(&thread->held);
	}
	vec_free(&watcher->threads);
	lives_free(&watcher->lives);
	free(watcher);
}

void watcher_remove(struct operators *operators, struct watcher *watcher)
{
	table_remove(&operators->watchers, table_find(&operators->watchers, watcher->process));
	watcher_free(watcher);
}

struct watched_device *watched_device(const struct operators *operators, unsigned device)
{
	vec_each(watched, &operators->devices)
		if (watched->device == device)
			return watched;
	return NULL;
}

void operators_each_life(const struct operators *operators,
			 void (*visit)(const struct life *life, void *context), void *context)
{
	each_watcher(watcher, operators) for (const struct life *life = NULL;
					      (life = table_next(&watcher->lives.by_start, life));)
		visit(life, context);
	vec_each(life, &operators->freed)
		visit(life, context);
}

static bool is_life_of(const struct life *life, uint32_t pid, const struct block *block)
{
	return life->pid == pid && life->addr == block->addr &&
	       life->birth.time_ns == block->time_ns && life->size == block->size;
}

const struct life *life_of_block(const struct model *model, uint32_t pid, const struct block *block)
{
	if (!model->operators || !block->addr)
		return NULL;
	each_watcher(watcher, model->operators)
	{
		const struct life *life = table_find(&watcher->lives.by_start, block->addr);

		if (life && is_life_of(life, pid, block))
			return life;
	}
	vec_each(life, &model->operators->freed)
		if (is_life_of(life, pid, block))
			return life;
	return NULL;
}

static void need_call(struct reach *reach, uint32_t name, uint32_t stack)
{
	reach_add(reach, DEF_STRING, name);
	reach_add(reach, DEF_STACK, stack);
}

static void need_touch(struct reach *reach, const struct touch *touch)
{
	need_call(reach, touch->name, touch->stack);
	reach_add(reach, DEF_STRING, touch->tensor);
}

static void need_life(const struct life *life, void *reach)
{
	need_touch(reach, &life->birth);
	need_touch(reach, &life->death);
	need_touch(reach, &life->rest);
	vec_each(touch, &life->touches)
		need_touch(reach, touch);
}

static void need_count(struct reach *reach, const struct waste_count *count)
{
	need_touch(reach, &count->worst.from);
	need_touch(reach, &count->worst.to);
}

void operators_reach(const struct operators *operators, struct reach *reach)
{
	if (!operators)
		return;
	operators_each_life(operators, need_life, reach);
	each_watcher(watcher, operators) vec_each(thread, &watcher->threads)
		vec_each(op, &thread->open) need_call(reach, op->name, op->stack);
	for (const struct op_stats *stats = NULL; (stats = table_next(&operators->stats, stats));)
		need_call(reach, stats->name, stats->stack);
	for (const struct kernel_stats *kernel = NULL;
	     (kernel = table_next(&operators->kernels, kernel));) {
		reach_add(reach, DEF_STRING, kernel->name);
		reach_add(reach, DEF_STRING, kernel->launcher);
	}
	for (const struct waste_site *site = NULL; (site = table_next(&operators->sites, site));) {
		need_call(reach, site->name, site->stack);
		need_count(reach, &site->lingering);
		for (int kind = 0; kind < WASTE_KIND_COUNT; kind++)
			need_count(reach, &site->kinds[kind]);
	}
	vec_each(sequence, &operators->sequences.all)
		vec_each(entry, &sequence->entries)
			need_call(reach, entry->name, entry->stack);
}

/* It is asked often while a keyframe loads, so it visits no block: each is taken to be busy. */
size_t operators_bytes(const struct operators *operators)
{
	size_t life_bytes = 2 * sizeof(struct life) + MAX_TOUCHES * sizeof(struct touch), bytes;

	if (!operators)
		return 0;
	bytes = operators->freed.count * life_bytes +
		operators->sites.slot_count * sizeof(struct waste_site) +
		vec_bytes(&operators->sequences.all) +
		operators->sequences.entry_count * sizeof(struct op_entry);
	each_watcher(watcher, operators) bytes += sizeof(*watcher) +
						  watcher->lives.by_start.count * life_bytes +
						  vec_bytes(&watcher->threads);
	vec_each(watched, &operators->devices)
		bytes += 2 * vec_bytes(&watched->relief.pieces); /* the sites have as many */
	return bytes;
}

void operators_note_gap(struct operators *operators)
{
	if (operators)
		operators->has_gap = true;
}

void operators_free(struct operators *operators)
{
	if (!operators)
		return;
	each_watcher(watcher, operators) watcher_free(watcher);
	for (struct waste_site *site = NULL; (site = table_next(&operators->sites, site));)
		vec_free(&site->relief.pieces);
	vec_each(watched, &operators->devices) {
		vec_free(&watched->skyline.crests);
		vec_free(&watched->relief.pieces);
	}
	vec_each(life, &operators->freed)
		vec_free(&life->touches);
	table_clear(&operators->watchers);
	table_clear(&operators->stats);
	table_clear(&operators->kernels);
	table_clear(&operators->sites);
	table_clear(&operators->lines);
	vec_free(&operators->devices);
	vec_free(&operators->freed);
	sequences_free(&operators->sequences);
	free(operators);
}
