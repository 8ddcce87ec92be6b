#include "collector/journal.h"

#define MAX_NOTICES 16

void journal_init(struct journal *journal, struct event_base *base, uint64_t started_ns)
{
	*journal = (struct journal){ .model = model_new(), .started_ns = started_ns };
	journal->viewers = viewers_new(base, journal->model);
}

void journal_free(struct journal *journal)
{
	recorder_close(journal->recorder);
	viewers_free(journal->viewers);
	model_free(journal->model);
	for (int kind = 0; kind < DEF_KIND_COUNT; kind++)
		registry_free(&journal->registries[kind]);
	intern_free(&journal->notices);
}

void journal_put(struct journal *journal, const struct record *record)
{
	uint64_t before_ns = journal->model->time_ns;

	model_apply(journal->model, record);
	if (journal->recorder)
		recorder_add(journal->recorder, record, before_ns);
	viewers_record(journal->viewers, record, before_ns);
}

void journal_flush(struct journal *journal)
{
	uint64_t before_ns = journal->model->time_ns;
	size_t count = journal->queued;

	if (!count)
		return;
	journal->queued = 0;
	model_apply_all(journal->model, journal->queue, count);
	if (journal->recorder)
		recorder_add_events(journal->recorder, journal->queue, count, before_ns);
	viewers_record_events(journal->viewers, journal->queue, count, before_ns);
}

void journal_event(struct journal *journal, enum record_type type, struct event event)
{
	journal_flush(journal);
	event.time_ns = journal_time(journal, event.time_ns);
	journal->tidiness.processes_ended += type == RECORD_PROCESS_END;
	journal_put(journal, &(struct record){ type, .event = event });
}

static uint32_t define(struct journal *journal, enum def_kind kind, const void *key, size_t len,
		       struct record *record, bool *added)
{
	bool is_new;

	record->id = registry_add(&journal->registries[kind], key, len, &is_new);
	if (is_new)
		journal_put(journal, record);
	if (added)
		*added = is_new;
	return record->id;
}

uint32_t journal_bytes(struct journal *journal, const char *bytes, size_t len)
{
	struct record record = { RECORD_STRING, .string = { bytes, strnlen(bytes, len) } };

	if (!record.string.len)
		return 0;
	return define(journal, DEF_STRING, bytes, record.string.len, &record, NULL);
}

uint32_t journal_string(struct journal *journal, const char *text)
{
	/* An argument can be far longer than anyone reads, and a record must fit in a chunk. */
	return text ? journal_bytes(journal, text, 65536) : 0;
}

uint32_t journal_frame(struct journal *journal, const struct frame *frame, uint32_t build,
		       bool *added)
{
	struct record record = { RECORD_FRAME, .frame = *frame };
	struct frame key = *frame;

	key.kind += build * FRAME_KIND_COUNT;
	return define(journal, DEF_FRAME, &key, sizeof(key), &record, added);
}

uint32_t journal_trace(struct journal *journal, const uint32_t *frames, size_t depth)
{
	struct record record = { RECORD_TRACE, .trace = { frames, depth } };
	struct fingerprint print = fingerprint_of(frames, depth);

	return depth ? define(journal, DEF_TRACE, &print, sizeof(print), &record, NULL) : 0;
}

uint32_t journal_add_stack(struct journal *journal, struct stack stack)
{
	return define(journal, DEF_STACK, &stack, sizeof(stack),
		      &(struct record){ RECORD_STACK, .stack = stack }, NULL);
}

void journal_forget(struct journal *journal, struct reach *reach)
{
	for (int kind = 0; kind < DEF_KIND_COUNT; kind++) {
		struct registry *registry = &journal->registries[kind];
		const bool *needed;

		/* The model refuses a definition that makes no sense, and so may have fewer. */
		vec_resize(&reach->needed[kind], registry->last_id + 1);
		needed = reach->needed[kind].items;
		for (uint32_t first = 1, end; first <= registry->last_id; first = end + 1) {
			for (end = first; end <= registry->last_id && !needed[end];)
				end++;
			if (end > first)
				journal_event(journal, RECORD_FORGET,
					      (struct event){ .addr = first,
							      .size = end - first,
							      .module = kind });
		}
		registry_keep(registry, needed);
	}
}

void journal_notice(struct journal *journal, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;
	bool added;

	if (journal->model->notices.count >= MAX_NOTICES)
		return;
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	intern_add(&journal->notices, text.data, text.len, &added);
	if (added)
		journal_put(journal, &(struct record){ RECORD_NOTICE,
						       journal_string(journal, buf_text(&text)) });
	buf_free(&text);
}
