#include "collector/operators.h"

#include "collector/translator.h"
#include "model/segment.h"

#define MAX_OPERATING_THREADS 4096 /* one that is cancelled inside an operator stays behind */
#define MAX_OPERATOR_DEPTH 64

static struct operating_thread *find(const struct operator_depths *operators, uint32_t tid)
{
	vec_each(thread, &operators->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

/* The hook says how deep the thread is, so that the stream stays balanced if an event is lost. */
static void end_down_to(struct operator_depths *operators, struct journal *journal,
			const struct event *event, uint64_t depth)
{
	struct operating_thread *thread = find(operators, event->tid);
	struct event end = { .time_ns = event->time_ns,
			     .process = event->process,
			     .tid = event->tid };

	for (; thread && thread->depth > depth; thread->depth--)
		journal_event(journal, RECORD_OP_END, end);
	if (thread && !thread->depth)
		vec_remove(&operators->threads, thread - operators->threads.items);
}

static bool begin(struct operator_depths *operators, struct journal *journal, struct event event,
		  uint64_t depth)
{
	struct operating_thread *thread;

	if (!depth || depth > MAX_OPERATOR_DEPTH || event.module >= OP_KIND_COUNT)
		return false;
	end_down_to(operators, journal, &event, depth - 1);
	thread = find(operators, event.tid);
	if (!thread && operators->threads.count >= MAX_OPERATING_THREADS)
		vec_remove(&operators->threads, 0);
	if (!thread)
		*(thread = vec_add(&operators->threads)) = (struct operating_thread){ event.tid };
	thread->depth++;
	journal_event(journal, RECORD_OP_BEGIN, event);
	return true;
}

static void tell_access(struct journal *journal, struct event event)
{
	const struct process *process = model_process(journal->model, event.process);
	const struct range *range =
		event.device == DEVICE_UNKNOWN ? range_at(process, event.addr) : NULL;

	if (range)
		event.device = range->device;
	journal_event(journal, RECORD_ACCESS, event);
}

static void tell_run(struct journal *journal, struct event event, uint64_t stream_number)
{
	event.addr = event.addr > journal->started_ns ? event.addr - journal->started_ns : 0;
	event.tid = (uint32_t)stream_number;
	journal_event(journal, RECORD_KERNEL_RUN, event);
}

bool operators_take(struct translator *translator, struct event event,
		    const struct wire_event *wire)
{
	struct operator_depths *operators = &translator->operators;
	struct journal *journal = translator->journal;
	uint32_t text = journal_bytes(journal, translator->caption, translator->caption_len);

	event.aux = text;
	switch (wire->type) {
	case WIRE_OP_BEGIN:
		return begin(operators, journal, event, wire->aux);
	case WIRE_OP_END:
		end_down_to(operators, journal, &event, wire->aux);
		return true;
	case WIRE_ACCESS:
		tell_access(journal, event);
		return true;
	case WIRE_KERNEL_LAUNCH:
		journal_event(journal, RECORD_KERNEL_LAUNCH, event);
		return true;
	case WIRE_KERNEL_RUN:
		tell_run(journal, event, wire->aux);
		return true;
	case WIRE_WATCH:
		journal_event(journal, RECORD_WATCH, event);
		return true;
	case WIRE_NOTICE:
		journal_notice(journal, "%s", model_string(journal->model, text));
		return true;
	default:
		return false;
	}
}
