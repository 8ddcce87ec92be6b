/*
 * libunwind is run on this process as if it were another. Every read and every search for a module
 * then comes back here, so it cannot fault, validates nothing through a pipe, and never calls
 * dl_iterate_phdr, whose lock the job may hold.
 */
#include "hook/capture/fallback.h"

#include <sched.h>
#include <stdatomic.h>

#include "hook/capture/eh_frame.h"
#include "hook/capture/libunwind_loader.h"
#include "hook/capture/memory.h"
#include "hook/capture/modules.h"

#define LOAD_STACK_BYTES (48 << 10)
#define STEP_STACK_BYTES (16 << 10)
#define MAX_YIELDS 256

/* One walk at a time, so that nobody waits without bound on libunwind's own locks. */
static atomic_flag busy = ATOMIC_FLAG_INIT;

/* All guarded by busy. */
static enum {
	UNTRIED,
	LOADED,
	MISSING
} status;
static struct libunwind library;
static struct {
	const struct registers *start;
	uint64_t generation;
	unsigned steps;
	struct window stack, last_read;
	struct image image; /* the last one searched in this walk */
	union {
		unw_cursor_t cursor;
		unw_word_t largest_of_any_version[4096];
	};
} current;

static int find_proc_info(unw_addr_space_t space, unw_word_t addr, unw_proc_info_t *info,
			  int need_unwind_info, void *arg)
{
	unw_dyn_info_t table = { .format = UNW_INFO_FORMAT_REMOTE_TABLE };
	struct module module;
	struct eh_index index;

	if (modules_find(addr, current.generation, &module) ||
	    !eh_frame_index(&module.image, &index))
		return -UNW_ENOINFO;
	current.image = module.image;
	table.start_ip = module.image.start;
	table.end_ip = module.image.end;
	table.u.rti.segbase = index.base;
	table.u.rti.table_data = (uintptr_t)index.pairs;
	table.u.rti.table_len = index.count; /* in words, and a pair is one */
	return library.search_table(space, addr, &table, info, need_unwind_info, arg);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *arg)
{
	(void)space, (void)info, (void)arg;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *addr, void *arg)
{
	(void)space, (void)addr, (void)arg;
	return -UNW_ENOINFO;
}

/* Unaligned reads are of code, which libunwind looks at to recognise signal frames. */
__attribute__((no_sanitize_address)) static int access_mem(unw_addr_space_t space, unw_word_t addr,
							   unw_word_t *value, int write, void *arg)
{
	struct unaligned {
		unw_word_t word;
	} __attribute__((packed));

	(void)space, (void)arg;
	if (write)
		return -UNW_EINVAL;
	if (image_readable_bytes(&current.image, addr) >= sizeof(*value) ||
	    (addr % sizeof(*value) && memory_readable(addr, sizeof(*value)))) {
		*value = ((const struct unaligned *)addr)->word;
		return 0;
	}
	if (!memory_read(&current.last_read, addr, value))
		return -UNW_EINVAL;
	/* On the stack it may be a signed return address. Elsewhere it is .eh_frame, or code. */
	if (addr - current.stack.start < current.stack.bytes)
		*value = machine_strip(*value);
	return 0;
}

/* libunwind numbers the integer registers as DWARF does. */
static int access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int write,
		      void *arg)
{
	(void)space, (void)arg;
	if (write || reg < 0 || reg > MACHINE_PC || !((uint64_t)MACHINE_SAVED_MASK >> reg & 1))
		return -UNW_EBADREG;
	*value = current.start->value[reg];
	return 0;
}

static int access_fpreg(unw_addr_space_t space, unw_regnum_t reg, unw_fpreg_t *value, int write,
			void *arg)
{
	(void)space, (void)reg, (void)value, (void)write, (void)arg;
	return -UNW_EBADREG;
}

static const unw_accessors_t accessors = {
	.find_proc_info = find_proc_info,
	.put_unwind_info = put_unwind_info,
	.get_dyn_info_list_addr = get_dyn_info_list_addr,
	.access_mem = access_mem,
	.access_reg = access_reg,
	.access_fpreg = access_fpreg,
};

static bool take_turn(void)
{
	for (unsigned i = 0; i < MAX_YIELDS; i++) {
		/* Acquire pairs with fallback_end(). */
		if (!atomic_flag_test_and_set_explicit(&busy, memory_order_acquire))
			return true;
		sched_yield();
	}
	return false;
}

void fallback_end(void)
{
	/* Release pairs with take_turn(). */
	atomic_flag_clear_explicit(&busy, memory_order_release);
}

static bool begin(struct fallback *fallback)
{
	uintptr_t sp = fallback->start->value[MACHINE_SP];

	if (!memory_stack_has_room(sp, STEP_STACK_BYTES) || !take_turn())
		return false;
	fallback->begun = true;
	if (status == UNTRIED && fallback->may_load && memory_stack_has_room(sp, LOAD_STACK_BYTES))
		status = libunwind_load(&library, &accessors) ? LOADED : MISSING;
	if (status != LOADED)
		return false;
	if (current.generation != fallback->generation)
		library.flush_cache(library.space, 0, 0);
	current.start = fallback->start;
	current.generation = fallback->generation;
	current.steps = 0;
	current.stack = current.last_read = memory_stack_window(sp);
	current.image = (struct image){ 0 };
	return library.init_remote(&current.cursor, library.space, NULL) == 0;
}

static bool get(unw_regnum_t reg, uintptr_t *value)
{
	return library.get_reg(&current.cursor, reg, value) == 0;
}

/*
 * The frame may depend on registers that rules do not follow, so libunwind has to come up from the
 * start. It passes only frames that have .eh_frame entries, and so never guesses.
 */
bool fallback_step(struct fallback *fallback, unsigned steps, uintptr_t sp,
		   struct fallback_frame *caller)
{
	uintptr_t its_sp;

	if (!fallback->begun && !begin(fallback))
		return false;
	for (; current.steps < steps; current.steps++)
		if (library.step(&current.cursor) <= 0)
			return false;
	if (!get(UNW_REG_SP, &its_sp) || its_sp != sp || library.step(&current.cursor) <= 0)
		return false;
	current.steps++;
	if (!get(UNW_REG_IP, &caller->addr) || !get(UNW_REG_SP, &caller->sp) || caller->sp == sp)
		return false;
	caller->addr = machine_strip(caller->addr) - 1;
	if (!get(MACHINE_FP, &caller->fp))
		caller->fp = 0;
	return true;
}
