#include "hook/phase.h"

#include <stdatomic.h>

#include "hook/ops/ops.h"
#include "hook/settings.h"

/* A step's id is its number and this bit, so its end needs no table. */
#define STEP_BIT (UINT64_C(1) << 62)

/* All relaxed: they hand out numbers, and publish nothing. */
static _Atomic uint64_t last_phase;
static _Atomic uint64_t open_step; /* the id of the one that phase_next_step() began */
static _Atomic uint32_t last_step;
static _Atomic uint32_t chosen_step; /* the latest that --steps lists, until it ends */

void phase_mark(enum mark_kind kind, const char *text)
{
	hook_report_text(&(struct wire_event){ .type = WIRE_MARK, .module = kind }, text, 0);
}

uint64_t phase_begin(const char *text)
{
	uint64_t id = atomic_fetch_add_explicit(&last_phase, 1, memory_order_relaxed) + 1;

	hook_report_text(&(struct wire_event){ .type = WIRE_PHASE_BEGIN, .addr = id }, text, 0);
	return id;
}

static bool is_chosen(uint32_t step)
{
	const struct settings *settings = settings_get();

	for (unsigned i = 0; i < settings->step_range_count; i++)
		if (step >= settings->steps[i].first && step <= settings->steps[i].last)
			return true;
	return false;
}

uint64_t phase_begin_step(void)
{
	uint32_t step = atomic_fetch_add_explicit(&last_step, 1, memory_order_relaxed) + 1;
	struct wire_event event = { .type = WIRE_PHASE_BEGIN,
				    .addr = STEP_BIT | step,
				    .aux = step };

	atomic_store_explicit(&chosen_step, is_chosen(step) ? step : 0, memory_order_relaxed);
	hook_report(&event, 0);
	ops_reconsider();
	return event.addr;
}

static void end(uint64_t id)
{
	uint32_t step = (uint32_t)id;

	if (id & STEP_BIT)
		atomic_compare_exchange_strong_explicit(&chosen_step, &step, 0,
							memory_order_relaxed, memory_order_relaxed);
	if (id)
		hook_report(&(struct wire_event){ .type = WIRE_PHASE_END, .addr = id },
			    REPORT_IF_CONNECTED);
}

void phase_end(uint64_t id)
{
	end(id);
	if (id & STEP_BIT)
		ops_reconsider();
}

void phase_end_step(void)
{
	phase_end(atomic_exchange_explicit(&open_step, 0, memory_order_relaxed));
}

void phase_next_step(void)
{
	/* Operators stay watched from one chosen step into the next. */
	end(atomic_exchange_explicit(&open_step, 0, memory_order_relaxed));
	end(atomic_exchange_explicit(&open_step, phase_begin_step(), memory_order_relaxed));
}

bool phase_wants_stacks(void)
{
	return !settings_get()->step_range_count ||
	       atomic_load_explicit(&chosen_step, memory_order_relaxed);
}
