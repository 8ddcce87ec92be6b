#include "hook/capture/walk.h"

#include "hook/capture/fallback.h"
#include "hook/capture/hash.h"
#include "hook/capture/memory.h"
#include "hook/capture/rules.h"
#include "ipc/wire.h"

/* Only a corrupt stack, going round through signal frames, gets this far. */
#define MAX_STEPS (1u << 20)

#define WORD ((int64_t)sizeof(uintptr_t))

#define inline_always __attribute__((always_inline)) inline

struct frame {
	uintptr_t addr; /* inside the running instruction */
	uintptr_t sp, fp;
	uintptr_t lr; /* known only where the thread was interrupted; else 0 */
	/* Where fp was read, until it is in the trail. It is often no pointer, and never used. */
	uintptr_t fp_from;
};

static inline_always bool read_fp(struct frame *frame, struct window *window, uintptr_t from)
{
	frame->fp_from = from;
	return memory_read(window, from, &frame->fp);
}

/* libffi's call on aarch64 keeps its return address above the CFA, and may take no stack at all. */
static inline_always bool goes_outward(union rule rule, uintptr_t cfa, uintptr_t sp)
{
	return cfa > sp || (MACHINE_HAS_LR && rule.ra > 0 && cfa == sp);
}

static inline_always bool step_by_rule(struct frame *frame, union rule rule, struct window *window,
				       struct trail *trail)
{
	uintptr_t base = (rule.kind == RULE_FROM_SP ? frame->sp : frame->fp) + rule.cfa * WORD;
	uintptr_t cfa = base, ra = frame->lr;

	if (trail && rule.kind != RULE_FROM_SP && frame->fp_from) {
		trail_add_pointer(trail, frame->fp_from, frame->fp);
		frame->fp_from = 0;
	}
	if (__builtin_expect(rule.kind == RULE_REALIGNED, 0)) {
		if (!memory_read(window, base, &cfa) || !read_fp(frame, window, frame->fp))
			return false;
		if (trail)
			trail_add_pointer(trail, base, cfa);
	} else if (rule.saves_fp && !read_fp(frame, window, cfa + rule.fp * WORD)) {
		return false;
	}
	if (MACHINE_HAS_LR && !rule.ra) {
		if (!ra || cfa < frame->sp)
			return false;
	} else if (!goes_outward(rule, cfa, frame->sp) ||
		   !memory_read(window, cfa + rule.ra * WORD, &ra)) {
		return false;
	} else if (trail) {
		trail_add_code(trail, cfa + rule.ra * WORD, ra);
	}
	frame->addr = machine_strip(ra) - 1;
	frame->sp = cfa;
	frame->lr = 0;
	return true;
}

static inline_always bool step_over_signal(struct frame *frame, struct window *window)
{
	uintptr_t saved = frame->sp;

	return memory_read(window, saved + MACHINE_SIGNAL_PC, &frame->addr) &&
	       memory_read(window, saved + MACHINE_SIGNAL_SP, &frame->sp) &&
	       memory_read(window, saved + MACHINE_SIGNAL_FP, &frame->fp) &&
	       memory_read(window, saved + MACHINE_SIGNAL_LR, &frame->lr);
}

static inline_always bool step_by_libunwind(struct frame *frame, struct fallback *fallback,
					    unsigned steps)
{
	struct fallback_frame caller;

	if (!fallback_step(fallback, steps, frame->sp, &caller))
		return false;
	*frame = (struct frame){ caller.addr, caller.sp, caller.fp };
	return true;
}

/* Inlined twice, so that the pass that only hashes keeps its state in registers. */
static inline_always uint64_t follow(struct walk *walk, struct cut *cut, struct trail *trail,
				     struct fallback *fallback)
{
	const uintptr_t *start = walk->start.value;
	struct frame frame = { start[MACHINE_PC], start[MACHINE_SP], start[MACHINE_FP] };
	struct window window = memory_stack_window(frame.sp);
	uint64_t generation = walk->generation;
	uint64_t hash = HASH_SEED;
	union rule met = { .word = 0 };
	bool going = true;

	for (unsigned steps = 0; going && steps < MAX_STEPS; steps++) {
		union rule rule = rules_get(frame.addr, generation);

		met.word |= rule.word;
		if (steps && !rule.hidden) {
			hash = hash_word(hash, frame.addr);
			if (cut)
				cut_add(cut, frame.addr);
		}
		if (__builtin_expect(rule.kind <= RULE_REALIGNED, 1)) {
			going = step_by_rule(&frame, rule, &window, trail);
			walk->is_repeatable &= going;
		} else if (rule.kind == RULE_OUTERMOST) {
			return hash;
		} else if (rule.kind == RULE_SIGNAL) {
			fallback->may_load = walk->is_repeatable = false;
			going = step_over_signal(&frame, &window);
		} else if (rule.kind == RULE_COMPLEX && walk->may_fall_back) {
			fallback->may_load &= !met.in_libc;
			walk->is_repeatable = false;
			going = step_by_libunwind(&frame, fallback, steps);
		} else {
			walk->is_repeatable &= rules_known(frame.addr, generation).word != 0;
			going = false;
		}
	}
	if (cut)
		cut_add(cut, WIRE_GAP);
	return hash_word(hash, WIRE_GAP);
}

uint64_t walk_stack(struct walk *walk, struct cut *cut, struct trail *trail)
{
	struct fallback fallback = { &walk->start, walk->generation, .may_load = true };
	uint64_t hash;

	walk->is_repeatable = true;
	hash = cut ? follow(walk, cut, NULL, &fallback) : follow(walk, NULL, trail, &fallback);
	walk->fell_back = fallback.begun;
	if (fallback.begun)
		fallback_end();
	return hash;
}
