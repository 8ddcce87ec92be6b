#include "collector/contexts.h"

#define FEW_BELONGINGS 1024

struct belonging {
	uint64_t addr;
	uint64_t context;
	enum record_type end;
};

struct belongings {
	VEC(struct belonging) all;
};

static bool is_live(const struct process *process, const struct belonging *belonging)
{
	return table_find(belonging->end == RECORD_DRIVER_FREE	    ? &process->segments
			  : belonging->end == RECORD_HANDLE_RELEASE ? &process->handles
								    : &process->registered,
			  belonging->addr);
}

/* Removes those that were freed, and hands over those of the context. */
static struct belongings sweep(struct contexts *contexts, const struct process *process,
			       uint64_t context)
{
	struct table *table = &contexts->belongings;
	struct belongings ended = { 0 };
	VEC(uint64_t) gone = { 0 };

	for (const struct belonging *each = NULL; (each = table_next(table, each));) {
		if (each->context == context || !is_live(process, each))
			*vec_add(&gone) = each->addr;
		if (each->context == context && is_live(process, each))
			*vec_add(&ended.all) = *each;
	}
	vec_each(addr, &gone)
		table_remove(table, table_find(table, *addr));
	vec_free(&gone);
	contexts->count_at_sweep = table->count;
	return ended;
}

void contexts_add(struct contexts *contexts, struct journal *journal, enum record_type type,
		  struct event event)
{
	struct table *table = &contexts->belongings;
	struct belonging added = { event.addr, event.aux, RECORD_HOST_UNREGISTER };
	struct belonging *before = table_find(table, event.addr);

	if (type == RECORD_DRIVER_ALLOC)
		added.end = event.flags & ALLOC_HANDLE ? RECORD_HANDLE_RELEASE : RECORD_DRIVER_FREE;
	if (before)
		table_remove(table, before);
	if (table->count > 2 * contexts->count_at_sweep + FEW_BELONGINGS)
		sweep(contexts, model_process(journal->model, event.process), 0);
	table->item_bytes = sizeof(added);
	if (added.addr && added.context)
		*(struct belonging *)table_add(table, added.addr, NULL) = added;
	event.aux = 0;
	journal_event(journal, type, event);
}

void contexts_end(struct contexts *contexts, struct journal *journal, struct event event)
{
	struct belongings ended =
		sweep(contexts, model_process(journal->model, event.process), event.addr);

	vec_each(belonging, &ended.all) {
		event.addr = belonging->addr;
		journal_event(journal, belonging->end, event);
	}
	vec_free(&ended.all);
}
