#include "model/backing.h"

#include "model/books.h"
#include "model/names.h"
#include "model/request.h"

/* It is filed under the stack that first made it grow. */
static struct segment *open_backing(struct model *model, struct process *process,
				    const struct event *event)
{
	struct event memory = *event;
	struct segment *segment;
	struct tally *tally;

	memory.source = SOURCE_DRIVER;
	memory.space = SPACE_STREAM_ORDERED;
	tally = books_block_tally(model, &memory, 0);
	if (!tally)
		return NULL;
	segment = table_add(&process->handles, event->addr, NULL);
	segment->block = (struct block){ event->addr, 0, model->time_ns,
					 books_tally_id(model, tally), event->tid };
	segment->references = 1;
	segment->claims = source_info(event->source)->has_no_ranges;
	books_add(model, tally, (struct tally_value){ .blocks = 1 });
	books_count(model, tally, 1, 0);
	return segment;
}

void backing_resize(struct model *model, struct process *process, const struct event *event)
{
	struct segment *segment = table_find(&process->handles, event->addr);
	struct tally *tally, *reserved;
	int64_t change;
	uint32_t id;

	if (!segment && event->addr && event->size)
		segment = open_backing(model, process, event);
	if (!segment || segment->state != SEGMENT_SETTLED || segment->token ||
	    books_tally(model, segment->block.tally)->key.space != SPACE_STREAM_ORDERED)
		return;
	request_driver_release(model, process, event, NULL); /* a sign of life */
	id = segment->block.tally;
	tally = books_tally(model, id);
	change = event->size - segment->block.size;
	segment->block.size = event->size;
	books_add(model, tally,
		  (struct tally_value){ change, -!event->size, segment->claims ? change : 0 });
	books_count(model, tally, 0, !event->size);
	if (segment->claims && (reserved = books_reserved(model, event->process, tally->key.device,
							  SOURCE_STREAM_ORDERED, 0)))
		books_add_reserved(model, reserved, change);
	if (!event->size)
		table_remove(&process->handles, segment);
	books_close(model, books_tally(model, id));
}
