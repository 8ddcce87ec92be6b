/* What <memtop.h> and the Python module call. */
#include <memtop.h>

#include "hook/driver.h"
#include "hook/ops/escapes.h"
#include "hook/ops/ops.h"
#include "hook/phase.h"

HOOK_EXPORT memtop_entry_fn memtop_entry;

/* Each event carries it, so a lost one spoils the labels no longer than its own lasts. */
static HOOK_THREAD_LOCAL uint32_t label_depth;

static void begin_label(const char *name)
{
	hook_report_text(&(struct wire_event){ .type = WIRE_LABEL, .aux = ++label_depth }, name, 0);
}

static void end_label(void)
{
	if (label_depth)
		hook_report(&(struct wire_event){ .type = WIRE_LABEL_END, .aux = --label_depth },
			    REPORT_IF_CONNECTED);
}

/* The collector finds the device by the address, as only it knows the driver's ranges. */
static void report_block(enum wire_type type, const char *text, uint64_t addr, uint64_t size)
{
	struct wire_event event = {
		.type = type, .device = DEVICE_UNKNOWN, .addr = addr, .size = size
	};

	if (!addr || (type != WIRE_LABEL_BLOCK && !hook_wants(FEATURE_POOLS)))
		return;
	if (type < WIRE_FIRST_WITH_TEXT)
		hook_report(&event, 0);
	else
		hook_report_text(&event, text, type == WIRE_CUSTOM_ALLOC ? REPORT_STACKS : 0);
}

uint64_t memtop_entry(int call, const char *text, uint64_t what, uint64_t size)
{
	if (!hook_has_job())
		return 0;
	switch (call) {
	case MEMTOP_CALL_STEP:
		phase_next_step();
		break;
	case MEMTOP_CALL_STEP_END:
		phase_end_step();
		break;
	case MEMTOP_CALL_SPAN_BEGIN:
		return phase_begin(text);
	case MEMTOP_CALL_SPAN_END:
		phase_end(what);
		break;
	case MEMTOP_CALL_MARK:
		phase_mark(MARK_TEXT, text);
		break;
	case MEMTOP_CALL_SNAPSHOT:
		driver_sample_all();
		phase_mark(MARK_SNAPSHOT, text);
		break;
	case MEMTOP_CALL_PAUSE:
	case MEMTOP_CALL_RESUME:
		phase_mark(call == MEMTOP_CALL_PAUSE ? MARK_PAUSE : MARK_RESUME, NULL);
		hook_set_paused(call == MEMTOP_CALL_PAUSE);
		ops_reconsider();
		break;
	case MEMTOP_CALL_LABEL_BEGIN:
		begin_label(text);
		break;
	case MEMTOP_CALL_LABEL_END:
		end_label();
		break;
	case MEMTOP_CALL_LABEL_BLOCK:
		report_block(WIRE_LABEL_BLOCK, text, what, 0);
		break;
	case MEMTOP_CALL_POOL_ALLOC:
		report_block(WIRE_CUSTOM_ALLOC, text, what, size);
		break;
	case MEMTOP_CALL_POOL_FREE:
		report_block(WIRE_CUSTOM_FREE, NULL, what, 0);
		break;
	case MEMTOP_CALL_POOL_RESERVE:
		report_block(WIRE_CUSTOM_RESERVE, NULL, what, size);
		break;
	case MEMTOP_CALL_POOL_RELEASE:
		report_block(WIRE_CUSTOM_RELEASE, NULL, what, 0);
		break;
	case MEMTOP_CALL_OVERLOOK:
		escapes_overlook(what);
		break;
	default:
		break;
	}
	return call == MEMTOP_CALL_IS_WATCHING;
}
