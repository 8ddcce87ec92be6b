#include "model/share.h"

#include "model/books.h"

static bool is_import(const struct model *model, const struct segment *segment)
{
	return books_tally(model, segment->block.tally)->key.source == SOURCE_IMPORTED;
}

/* A process can own a token and import it too. Two imports of it are each other's heirs. */
static uint64_t key_of(uint64_t token, bool imported, unsigned nth)
{
	uint64_t parts[] = { token, imported, nth };

	return hash_bytes(parts, sizeof(parts)) | 1;
}

static struct segment *find_nth(const struct process *process, uint64_t token, bool imported,
				unsigned nth)
{
	const struct shared *shared = table_find(&process->shares, key_of(token, imported, nth));

	return shared ? table_find(&process->handles, shared->handle) : NULL;
}

void share_list(const struct model *model, struct process *process, const struct segment *segment)
{
	bool imported = is_import(model, segment);
	unsigned nth = 0;

	while (nth < MAX_DEVICES && find_nth(process, segment->token, imported, nth))
		nth++;
	((struct shared *)table_add(&process->shares, key_of(segment->token, imported, nth), NULL))
		->handle = segment->block.addr;
}

/* The last of the token's entries fills the hole, so that a search can stop at the first gap. */
static void unlist(const struct model *model, struct process *process,
		   const struct segment *segment)
{
	bool imported = is_import(model, segment);
	struct shared *own = NULL, *last = NULL, *shared;

	for (unsigned nth = 0;
	     (shared = table_find(&process->shares, key_of(segment->token, imported, nth)));
	     nth++) {
		if (shared->handle == segment->block.addr)
			own = shared;
		last = shared;
	}
	if (!own)
		return;
	own->handle = last->handle;
	table_remove(&process->shares, last);
}

/* Of the first process that has one, the handle that is oldest: a keyframe must not change which.
 */
static struct segment *find(const struct model *model, uint64_t token, bool imported,
			    struct process **holder)
{
	struct segment *found = NULL, *next;

	for (uint32_t id = 1; id < model->processes.count && !found; id++) {
		*holder = &model->processes.items[id];
		for (unsigned nth = 0;
		     !(*holder)->ended && (next = find_nth(*holder, token, imported, nth)); nth++)
			if (!found || next->block.addr < found->block.addr)
				found = next;
	}
	return found;
}

bool share_has_owner(const struct model *model, uint64_t token)
{
	struct process *holder;

	return find(model, token, false, &holder);
}

void share_export(struct model *model, struct process *process, const struct event *event)
{
	struct segment *segment = table_find(&process->handles, event->addr);

	if (!segment || segment->token || !event->aux)
		return;
	segment->token = event->aux;
	share_list(model, process, segment);
}

void share_import(struct model *model, struct process *process, const struct event *event)
{
	struct segment *segment = table_find(&process->handles, event->addr);
	struct event import = { .process = event->process,
				.stack = event->stack,
				.device = event->device,
				.source = SOURCE_IMPORTED };
	struct process *holder;
	const struct segment *owned = find(model, event->aux, false, &holder);
	int64_t size = owned ? owned->block.size : event->size; /* if 0, a mapping will tell */
	struct tally *tally;

	if (segment) {
		segment->references++;
		return;
	}
	if (owned)
		import.device = books_tally(model, owned->block.tally)->key.device;
	if (!event->addr || !(tally = books_block_tally(model, &import, 0)))
		return;
	segment = table_add(&process->handles, event->addr, NULL);
	*segment = (struct segment){
		{ event->addr, size, model->time_ns, books_tally_id(model, tally), event->tid },
		.references = 1,
		.token = event->aux,
	};
	if (segment->token)
		share_list(model, process, segment);
	books_add(model, tally, (struct tally_value){ size, 1, 0 });
	books_count(model, tally, 1, 0);
	books_close(model, tally);
}

/* It keeps the stack that made it, which says more than that of the import. */
static bool inherit(struct model *model, struct process *process, struct segment *heir,
		    const struct segment *owned)
{
	struct tally_key key = books_tally(model, owned->block.tally)->key;
	struct tally *tally, *imported;

	key.process = process - model->processes.items;
	tally = model_add_tally(model, &key);
	if (!tally)
		return false;
	imported = books_tally(model, heir->block.tally);
	books_add(model, imported, (struct tally_value){ -heir->block.size, -1, 0 });
	books_count(model, imported, 0, 1);
	unlist(model, process, heir);
	heir->block.tally = books_tally_id(model, tally);
	heir->block.size = owned->block.size;
	share_list(model, process, heir);
	books_add(model, tally, (struct tally_value){ heir->block.size, 1, 0 });
	return true;
}

bool share_hand_on(struct model *model, struct process *process, const struct segment *segment)
{
	struct process *holder;
	struct segment *heir;

	unlist(model, process, segment);
	heir = is_import(model, segment) ? NULL : find(model, segment->token, true, &holder);
	if (!heir || !inherit(model, holder, heir, segment))
		return false;
	books_follow_heir(model, books_tally(model, heir->block.tally));
	return true;
}

static int compare_segments(const void *left, const void *right)
{
	return COMPARE(((const struct segment *)left)->block.addr,
		       ((const struct segment *)right)->block.addr);
}

void share_hand_on_all(struct model *model, struct process *process)
{
	VEC(struct segment) shared = { 0 };

	for (const struct segment *segment = NULL;
	     process->shares.count && (segment = table_next(&process->handles, segment));)
		if (segment->token)
			*vec_add(&shared) = *segment;
	/* A table's order depends on its history, which a keyframe does not keep. */
	vec_sort(&shared, compare_segments);
	vec_each(segment, &shared)
		share_hand_on(model, process, segment);
	vec_free(&shared);
}
