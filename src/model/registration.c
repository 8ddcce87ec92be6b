#include "model/registration.h"

#include "model/books.h"
#include "model/heap.h"
#include "model/segment.h"

/* A sample's block that stands for others does not say where they are. */
static bool is_plain(const struct model *model, const struct block *block, unsigned source)
{
	const struct tally_key *key = &books_tally(model, block->tally)->key;

	return key->source == source && tally_weight(key) == 1;
}

/* How many of the event's bytes lie in the table's blocks of that source. */
static int64_t bytes_within(const struct model *model, const struct table *table, unsigned source,
			    const struct event *event)
{
	const struct block *block = table_find(table, event->addr);
	int64_t bytes = 0;

	if (block && block->size >= event->size && is_plain(model, block, source))
		return event->size;
	for (block = NULL; (block = table_next(table, block));)
		if (is_plain(model, block, source))
			bytes += block_overlap(block, event->addr, event->size);
	return MIN(bytes, event->size);
}

/* The source that counts the bytes already, or 0. They are whole pages, so they may reach past it.
 */
static unsigned find_parent(const struct model *model, const struct process *process,
			    const struct event *event, int64_t size)
{
	static const uint8_t sources[] = { SOURCE_TORCH, SOURCE_MMAP, SOURCE_HEAP };

	for (size_t i = 0; i < ARRAY_LEN(sources); i++)
		if (bytes_within(model, &process->blocks[sources[i]], sources[i], event) > size / 2)
			return sources[i];
	return 0;
}

static void change(struct model *model, const struct segment *registered, int by)
{
	struct tally *tally = books_tally(model, registered->block.tally);
	int64_t bytes = by * registered->block.size;

	books_add(model, tally, (struct tally_value){ bytes, by, tally->key.parent ? bytes : 0 });
	books_count(model, tally, by > 0, by < 0);
	books_close(model, tally);
}

void registration_begin(struct model *model, struct process *process, const struct event *event)
{
	struct segment *registered = table_find(&process->registered, event->addr);
	struct event pinned = { .process = event->process,
				.stack = event->stack,
				.source = SOURCE_PINNED,
				.module = event->module,
				.space = SPACE_REGISTERED };
	int64_t size;
	struct tally *tally;

	if (registered) { /* with one more device */
		registered->references++;
		return;
	}
	size = event->size - bytes_within(model, &process->segments, SOURCE_PINNED, event);
	if (!event->addr || !size ||
	    !(tally = books_block_tally(model, &pinned, find_parent(model, process, event, size))))
		return;
	registered = table_add(&process->registered, event->addr, NULL);
	registered->block = (struct block){ event->addr, size, model->time_ns,
					    books_tally_id(model, tally), event->tid };
	registered->references = 1;
	change(model, registered, 1);
}

void registration_end(struct model *model, struct process *process, const struct event *event)
{
	struct segment *registered = table_find(&process->registered, event->addr);

	if (!registered)
		return;
	if (registered->references > 1) {
		registered->references--;
		return;
	}
	change(model, registered, -1);
	table_remove(&process->registered, registered);
}
